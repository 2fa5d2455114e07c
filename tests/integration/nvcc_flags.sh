#!/bin/sh
# Flags in nvcc's environment and options files act once, as on the command line.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc ptxas g++
make_spy

# These give nvcc the flags in $1, and then the other arguments.
in_prepend() {
    flags=$1 && shift
    NVCC_PREPEND_FLAGS=" $flags" ptxopt --ptxas ./spy nvcc "$@"
}
in_append() {
    flags=$1 && shift
    NVCC_APPEND_FLAGS=$flags ptxopt --ptxas ./spy nvcc "$@"
}
in_nested_file() {
    echo "$1" >inner && echo '--options-file inner' >outer && shift
    NVCC_PREPEND_FLAGS=-optf=outer ptxopt --ptxas ./spy nvcc "$@"
}
in_pipe() {
    flags=$1 && shift
    echo "$flags" | ptxopt --ptxas ./spy nvcc -optf /dev/stdin "$@"
}

nvcc -arch=sm_90 -G -ptx count.cu -o debug.ptx
libdevice=$(nvcc --dryrun -ptx count.cu 2>&1 | sed -n 's/^#\$ NVVMIR_LIBRARY_DIR=//p')
for way in in_prepend in_append in_nested_file in_pipe; do
    # A flag that came twice, or a -v that was taken for nvcc's, would show on standard error.
    succeeds_silently "$way" "-ccbin=$(command -v g++) -arch=sm_90 -maxrregcount 40 --time times.csv \
        -Xptxas -O2 -Xlinker -v -Xfatbin=-compress=false ${libdevice:+-ldir $libdevice/.}" -c count.cu
    is_rewritten count.o
    was_vetted_with -maxrregcount=40 -O2 '--gpu-name sm_90'
    [ "$(grep -c cicc times.csv)" = 1 ] || fail "the dry run was timed too"
    rm times.csv

    exits 0 "$way" '-v -G' -arch=sm_90 -ptx count.cu
    same count.ptx debug.ptx
    [ "$(grep -c '^#\$ TOP=' err)" = 1 ] || fail "-v does not show the toolkit once"
    [ "$(grep -c '^#\$ NVCC_.*_FLAGS=' err)" -le 1 ] || fail "-v shows the flags twice"

    exits 0 "$way" --dryrun -ptx count.cu -o never.ptx
    lacks err lib/ptxopt
done

printf '#!/bin/sh\ntouch "%s/used"\nexec g++ "$@"\n' "$PWD" >my-g++
chmod +x my-g++
succeeds_silently env NVCC_CCBIN="$PWD/my-g++" NVCC_APPEND_FLAGS= ptxopt nvcc -ptx count.cu
is_rewritten count.ptx
[ -e used ] || fail "NVCC_CCBIN was ignored"
