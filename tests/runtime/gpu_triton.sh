#!/bin/sh
# A Triton kernel that PyTorch launches is captured and checked, under both of its allocators.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/common.sh"
requires python3
requires_gpu
if ! python3 -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, ["torch", "triton"])))'; then
    echo "skipped: there is no PyTorch with Triton"
    exit 77
fi
export TRITON_CACHE_DIR="$PWD/cache"

for expandable in False True; do
    export PYTORCH_CUDA_ALLOC_CONF="expandable_segments:$expandable"
    exits 0 ptxopt capture -o "$expandable" --kernel scaled_sum -- \
        python3 "$here/triton_program.py" kernel.ptx
    ptxopt --force kernel.ptx -o forced.ptx
    ptxopt check kernel.ptx forced.ptx --capture "$expandable" >out || [ $? = 3 ] || fail "$(cat out)"
    cat out
    has out '^scaled_sum, launch 0: same results'
    sed 's/0f40400000/0f40A00000/' kernel.ptx >tripled.ptx
    exits 1 ptxopt check kernel.ptx tripled.ptx --capture "$expandable"
    cat out
    has out 'results differ: .*; (89[0-9]{5}|900000[01]) elements differ'
done
