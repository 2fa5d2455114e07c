#!/bin/sh
# Kernels from Python are rewritten, tuned and replayed with the same bits, with caches cold and warm.
# shellcheck source=tests/jit/common.sh
. "$(dirname "$0")/common.sh"
requires python3
requires_gpu

# step NAME COMMAND...: runs the framework's kernel under a command, and leaves its hash in NAME.hash.
step() {
    name=$1
    shift
    start=$(date +%s)
    status=0
    timeout 240 "$@" python3 "$here/kernels.py" "$framework" >"$name.hash" 2>"$name.err" || status=$?
    echo "$name: status $status after $(($(date +%s) - start)) s: $(head -c 300 "$name.hash")"
    [ $status = 0 ] || fail "$(tail -n 12 "$name.err" | cut -c 1-250)"
    lacks "$name.err" 'warning: (code from|the code of|.* may hold code)'
}

rewriting() {
    step plain env
    step cold ptxopt run --force --log cold.log --
    has cold.log "$REWRITTEN"
    same plain.hash cold.hash
    step warm ptxopt run --force --log warm.log --
    lacks warm.log "$REWRITTEN"
    same plain.hash warm.hash
}

tuning() {
    step tune ptxopt tune --budget=1 -o x.tune --
    has x.tune '"code"'
    step retune ptxopt tune --budget=1 -o again.tune -- &
    step tuned ptxopt run --tuning x.tune --log tuned.log --
    wait $! || fail "tuning fails with a warm cache"
    has again.tune '"code"'
    grep -E '"(name|speedup)"' x.tune | cut -c 1-100
    lacks tuned.log 'matches no kernel|the tuning of'
    # Where nothing was faster, the entry says to keep the original.
    if grep -q '"pass"' x.tune; then has tuned.log "$REWRITTEN"; else lacks tuned.log "$REWRITTEN"; fi
}

frameworks=
! has_modules cupy || frameworks=cupy
! has_modules torch triton || frameworks="$frameworks triton inductor"
! has_modules numba_cuda || frameworks="$frameworks numba"
if [ -z "$frameworks" ]; then
    echo "skipped: there is no CuPy, PyTorch or Numba"
    exit 77
fi

for framework in $frameworks; do
    mkdir "$framework"
    for part in rewriting tuning; do
        (
            cd "$framework"
            export CUPY_CACHE_DIR="$PWD/own" NUMBA_CACHE_DIR="$PWD/own" TRITON_CACHE_DIR="$PWD/own" \
                TORCHINDUCTOR_CACHE_DIR="$PWD/own" PTXOPT_CACHE_DIR="$PWD/cache"
            $part
            touch "$part.passed"
        ) >"$framework/$part.out" 2>&1 &
    done
done
wait

failed=
for framework in $frameworks; do
    echo "== $framework"
    cat "$framework/rewriting.out" "$framework/tuning.out"
    if grep -q '^plain: status [^0]' "$framework/rewriting.out" && [ "$framework" = numba ]; then
        echo "skipped: Numba does not work here even without ptxopt"
    elif [ ! -f "$framework/rewriting.passed" ] || [ ! -f "$framework/tuning.passed" ] ||
        ! cmp "$framework/plain.hash" "$framework/tuned.hash"; then
        tail -n 4 "$framework"/*.log "$framework/tune.err" | cut -c 1-200 || true
        failed="$failed $framework"
    fi
done
[ -z "$failed" ] || fail "$failed"
