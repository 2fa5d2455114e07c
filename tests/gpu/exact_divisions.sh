#!/bin/sh
# The divisions of prepare-divisions give the bits of ptxas's own on a real GPU.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/../runtime/common.sh"
requires nvcc
requires_gpu

for variant in -arch=native '-arch=compute_75 -code=sm_75,compute_75'; do
    # shellcheck disable=SC2086
    exits 0 ptxopt --force --passes=prepare-divisions --remarks \
        nvcc $variant "$top/tests/gpu/exact_divisions.cu" -o exact
    [ "$(grep -c 'prepare-divisions applied' err)" -ge 8 ] || fail "not every form was rewritten"
    ./exact
done
