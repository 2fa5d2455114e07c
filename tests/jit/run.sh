#!/bin/sh
# Under `ptxopt run` a program is its own, and its caches are kept apart.
# shellcheck source=tests/jit/common.sh
. "$(dirname "$0")/common.sh"

succeeds_silently recording true
[ ! -e "$PTXOPT_CACHE_DIR" ] || fail "recording made a cache with nothing compiled"

# shellcheck disable=SC2016 # for that shell to expand
echo given | exits 7 ptxopt run -- sh -c 'cat; echo "$1" >&2; exit 7' - "it's said"
has out '^given$'
[ "$(cat err)" = "it's said" ] || fail "standard error has $(cat err)"
exits 143 ptxopt run -- sh -c 'kill $$'
# It has no files, and no children, but its own.
ls /proc/self/fd >plain
succeeds_silently ptxopt run -- ls /proc/self/fd
same plain out
succeeds_silently ptxopt run -- cat /proc/thread-self/children
[ ! -s out ] || fail "the program has children: $(cat out)"
# Nothing of ours holds its streams open afterwards.
exits 0 timeout 10 sh -c 'ptxopt run -- sh -c "sleep 15 >/dev/null 2>&1 & echo \$!" 2>&1 | cat'
kill "$(cat out)"

exits 2 ptxopt run
exits 2 ptxopt run --arch=sm_90 -- true
exits 1 ptxopt run --tuning missing.tune -- true
exits 1 ptxopt run --log missing/log -- true
exits 1 ptxopt run -- ./missing
exits 1 env PTXOPT_CACHE_DIR=in.ptx ptxopt run -- true
has err PTXOPT_CACHE_DIR

tuning_that_keeps in.ptx some
for variable in CUPY_CACHE_DIR NUMBA_CACHE_DIR PYTORCH_KERNEL_CACHE_PATH TRITON_CACHE_DIR \
    TORCHINDUCTOR_CACHE_DIR TORCH_COMPILE_CACHE_KEY_TAG; do
    export "$variable=own"
    {
        printenv $variable
        recording printenv $variable
        ptxopt run -- printenv $variable
        ptxopt run --force -- printenv $variable
        PTXOPT_OPTIONS=-O0 ptxopt run -- printenv $variable
        ptxopt run --tuning some.tune -- printenv $variable
        sed -i 's/"speedup": /&1/' some.tune
        ptxopt run --tuning some.tune -- printenv $variable
    } >values
    [ "$(sort -u values | wc -l)" = 7 ] || fail "$variable is shared: $(cat values)"
done
ptxopt run --log a -- printenv CUPY_CACHE_DIR >first
ptxopt run --log=b -- printenv CUPY_CACHE_DIR >second
same first second
[ "$(stat -c %a "$(dirname "$(cat first)")")" = 700 ] || fail "the cache is not private"
