#!/bin/sh
# The code of the real NVRTC and nvJitLink is rewritten and recorded.
# shellcheck source=tests/jit/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc cc objcopy
cuda=$(dirname "$(command -v nvcc)")/..
if [ ! -f "$cuda/include/nvrtc.h" ] || [ ! -f "$cuda/include/nvJitLink.h" ]; then
    echo "skipped: the toolkit has no NVRTC or no nvJitLink"
    exit 77
fi
export LD_LIBRARY_PATH="$cuda/lib64"

build_as() {
    cc "$here/compile.c" -isystem "$cuda/include" -L"$cuda/lib64" -lnvrtc -lnvJitLink -o "$@"
}
build_as lazy -Wl,-z,lazy
build_as now -Wl,-z,now
build_as looking -DLOOK_UP

# Writes FILE.code.
extract_code() {
    objcopy -I elf64-little --dump-section ".text._ZN7example5countEPjjj=$1.code" "$1" /dev/null 2>/dev/null
}

# The command gives what ptxas makes of the rewrite of its recorded source, with these options.
is_served() {
    options=$1
    shift
    "$@" >plain
    succeeds_silently recording "$@"
    same plain out
    source_of plain
    is_original out
    has err "/ptxas $options\$"
    mv out source.ptx

    : >log
    succeeds_silently ptxopt run --log log -- "$@"
    mv out rewritten
    [ "$(grep -c "$REWRITTEN" log)" = 1 ] || fail "the log has $(cat log)"
    # shellcheck disable=SC2086 # several options
    ptxopt ptxas -arch=sm_90 $options source.ptx -o expected
    for file in plain rewritten expected; do extract_code $file; done
    differ plain.code rewritten.code
    same expected.code rewritten.code

    tuning_that_keeps source.ptx keep
    succeeds_silently ptxopt run --tuning keep.tune -- "$@"
    same plain out
}

for program in lazy now looking; do
    is_served '' ./$program cubin count.cu -arch=sm_90
done
is_served '-maxrregcount 24 -fmad false --generate-line-info' \
    ./now cubin count.cu -arch=sm_90 -ftz=true --fmad=false -lineinfo -maxrregcount=24
is_served -c ./now cubin count.cu -arch=sm_90 -dc

./now ptx count.cu -arch=compute_90 >plain.ptx
./now ltoir count.cu -arch=sm_90 -dlto >plain.ltoir
is_served -c ./now link-data plain.ptx -arch=sm_90
is_served '-maxrregcount 24 -c' ./lazy link-file plain.ptx -arch=sm_90 -maxrregcount=24
is_served '' ./now link-lto plain.ltoir -arch=sm_90 -lto

# PTX is rewritten once, however many libraries it passes through.
succeeds_silently ptxopt run --log once -- ./now ptx count.cu -arch=compute_90
is_rewritten out
has out '^// Through ptxopt-'
mv out marked.ptx
succeeds_silently ptxopt run --log once -- ./now link-data marked.ptx -arch=sm_90
lacks once nvJitLink

./now cubin count.cu -arch=sm_90 -G >plain
succeeds_silently ptxopt run -- ./now cubin count.cu -arch=sm_90 -G
same plain out
echo nonsense >bad.cu
exits 1 ptxopt run -- ./now cubin bad.cu -arch=sm_90
has err '^nvrtcCompileProgram.* gave 6$'

# A program that ignores its children's ends is served too.
succeeds_silently ptxopt run -- env --ignore-signal=CHLD ./now ptx count.cu -arch=compute_90
is_rewritten out

# A ptxas that makes other code than NVRTC is not trusted.
printf '#!/bin/sh\nexec ptxas -O1 "$@"\n' >other
chmod +x other
./now cubin count.cu -arch=sm_90 >plain
exits 0 ptxopt run --force --ptxas=./other -- ./now cubin count.cu -arch=sm_90
has err 'warning: code from NVRTC is left as it was: .*does not make the same code'
same plain out
