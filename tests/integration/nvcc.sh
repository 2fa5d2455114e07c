#!/bin/sh
# ptxopt nvcc: the SASS and the embedded PTX are the rewritten ones, however nvcc is called.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc jq
readable=-Xfatbin=-compress=false

nvcc -arch=sm_90 -ptx count.cu -o plain.ptx
nvcc -arch=sm_90 -cubin plain.ptx -o plain.cubin
ptxopt plain.ptx -o expected.ptx
is_rewritten expected.ptx
nvcc -arch=sm_90 -cubin expected.ptx -o expected.cubin
differ expected.cubin plain.cubin

succeeds_silently ptxopt nvcc -arch=sm_90 -cubin count.cu
same count.cubin expected.cubin
succeeds_silently ptxopt "$(command -v nvcc)" -arch=sm_90 -ptx count.cu -o -
same out expected.ptx
succeeds_silently ptxopt -O0 nvcc -arch=sm_90 -ptx count.cu
same count.ptx plain.ptx
succeeds_silently ptxopt nvcc -arch=sm_90 -ptx -x cu - -o stdin.ptx <count.cu
is_rewritten stdin.ptx

mkdir kept
succeeds_silently ptxopt nvcc -c count.cu "$readable" --threads 2 --keep --keep-dir kept \
    -gencode 'arch=compute_80,code=[sm_80,sm_86]' -gencode 'arch=compute_90,code=[sm_90,compute_90]'
is_rewritten count.o
is_rewritten kept/count.compute_80.ptx
same kept/count.compute_90.sm_90.cubin expected.cubin

succeeds_silently ptxopt nvcc -arch=sm_90 -rdc=true "$readable" count.cu main.cu -o linked
is_rewritten linked

# Spaces, a response file, line information, and the dependencies that plain nvcc would list.
mkdir 'a b'
cp count.cu "a b/it's.cu"
echo "-arch=sm_90 -lineinfo $readable" >'a b/flags'
exits 0 ptxopt --remarks --kernel 'example::count' nvcc -optf '"a b/flags"' -MD -c "a b/it's.cu" -o 'a b/x.o'
has err "it's\\.cu:[0-9]+:[0-9]+: remark: selp-to-guard applied in example::count"
is_rewritten 'a b/x.o'
nvcc -optf '"a b/flags"' -M "a b/it's.cu" -MT 'a b/x.o' | tail -n +2 >expected.d
tail -n +2 'a b/x.d' | same - expected.d

nvcc -arch=sm_90 -G -ptx count.cu -o debug.ptx
succeeds_silently ptxopt --force nvcc -arch=sm_90 -G -ptx count.cu
same count.ptx debug.ptx

exits 0 ptxopt nvcc -arch=sm_90 -dlto -dc count.cu
has err 'warning: -dlto .* not rewritten'
exits 0 ptxopt nvcc -arch=sm_90 -cubin plain.ptx
has err 'warning: a \.ptx input is assembled as it is'

# The ptxas that vets the rewrite is given the build's own options.
make_spy
exits 0 ptxopt --ptxas ./spy --json nvcc -cubin count.cu -gencode arch=compute_80,code=sm_86 \
    -maxrregcount 40 --fmad=false -Xptxas -O2
was_vetted_with -maxrregcount=40 '--fmad false' -O2 '--gpu-name sm_86'
cp err out
json_is '[.file, .functions[0].changed]' '["count.compute_80.ptx",true]'

# A script round ptxopt serves as the compiler, even under the launcher.
printf '#!/bin/sh\nexec ptxopt "%s" "$@"\n' "$(command -v nvcc)" >wrapped-nvcc
chmod +x wrapped-nvcc
exits 0 ptxopt ./wrapped-nvcc -v -arch=sm_90 -ptx count.cu --time times.csv
same count.ptx expected.ptx
has err '^#\$ TOP='
[ "$(grep -c cicc times.csv)" = 1 ] || fail "the dry run was timed too"

# nvcc speaks for itself.
nvcc --version >expected
succeeds_silently ptxopt nvcc --version
same out expected
echo '__global__ void broken() { nonsense; }' >broken.cu
status=0
nvcc -ptx broken.cu 2>expected || status=$?
exits "$status" ptxopt nvcc -ptx broken.cu
same err expected
exits 1 ptxopt nvcc --no-such-option count.cu
has err 'Unknown option'
exits 2 ptxopt --passes=none nvcc -c count.cu
exits 1 ptxopt ./missing/nvcc -c count.cu
has err 'cannot run \./missing/nvcc'
