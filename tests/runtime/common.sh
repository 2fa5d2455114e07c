# shellcheck shell=sh
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/../integration/common.sh"
here=$top/tests/runtime
cp "$here/count.ptx" "$here/count.json" .
requires ptxas
mkdir tmp
export TMPDIR="$PWD/tmp"

requires_gpu() {
    if ptxopt check count.ptx count.ptx --launch count.json 2>&1 | grep -E 'needs an NVIDIA|higher than default'; then
        echo "skipped: there is no GPU of sm_90 or later"
        exit 77
    fi
}

# Sets $sm.
requires_clusters() {
    requires_gpu
    sm=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -n 1 | tr -d .)
    if [ "$sm" -lt 90 ] || [ "$sm" -ge 110 ]; then
        echo "skipped: this needs a data-centre GPU with clusters"
        exit 77
    fi
}

uses_mock_driver() {
    mock=$build/tests/runtime/.libs/libmock.so
    if [ ! -f "$mock" ]; then
        echo "skipped: the mock driver needs CMocka and CUPTI's headers"
        exit 77
    fi
    mkdir mock
    ln -s "$mock" mock/libcuda.so.1
    ln -s "$mock" mock/libcupti.so.13
    export LD_LIBRARY_PATH="$PWD/mock" PTXAS="--ptxas=$here/mock-ptxas"
}

# Writes NAME.ptx: count.ptx with some instructions before its store.
variant() {
    sed "s|// BEFORE THE STORE|$2|" count.ptx >"$1.ptx"
}

# The same for the real driver and the mock one. $PTXAS is an option, or unset.
check_reports_bad_kernels() {
    variant wrong 'setp.eq.u32 %p1, %r2, 3; @%p1 add.s32 %r12, %r12, 7;'
    exits 1 ptxopt check count.ptx wrong.ptx --launch count.json ${PTXAS:+"$PTXAS"}
    has out '^count, launch 0: results differ: buffer out, offset 12: 0x00000003 \(3\) against 0x0000000a \(10\); 1 element differs$'

    variant scribbling 'st.global.u32 [%rd1+8], %r1;'
    exits 1 ptxopt check count.ptx scribbling.ptx --launch count.json ${PTXAS:+"$PTXAS"}
    has out 'buffer in, offset 8: 0x00000002 \(2\) against 0x00000014 \(20\)'

    variant faulting 'st.global.u32 [%rd3+64], %r1;'
    exits 1 ptxopt check count.ptx faulting.ptx --launch count.json ${PTXAS:+"$PTXAS"}
    has out 'failed: faulting.ptx: the kernel faulted: .*CUDA error 700'
    exits 1 ptxopt check faulting.ptx count.ptx --launch count.json ${PTXAS:+"$PTXAS"}
    has out 'failed: faulting.ptx: the kernel faulted'

    # The second launch does not hang, and is checked although the first did.
    variant hanging 'spin: ld.volatile.global.u32 %r13, [%rd1+80]; setp.eq.u32 %p1, %r13, %r1; @%p1 bra spin;'
    awk '/^    \{/ { on = 1 } on { launch = launch $0 "\n" }
         /^    \}/ { on = 0; sub(/20/, "21", launch); $0 = $0 ",\n" launch } 1' count.json >two.json
    status=0
    ptxopt check count.ptx hanging.ptx --launch two.json --timeout 0.5 ${PTXAS:+"$PTXAS"} >out ||
        status=$?
    [ "$status" = 1 ] || fail "a hang gives status $status"
    has out 'launch 0: failed: hanging.ptx: the kernel hangs: it did not finish in 0.5 s'
    has out 'launch 1: same results'
}

leaves_no_litter() {
    [ -z "$(ls -A tmp)" ] || fail "left behind: $(ls -A tmp)"
}
