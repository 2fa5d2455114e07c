#!/bin/sh
# The fast paths of merge-slow-paths give the IEEE instructions' bits on a real GPU.
# shellcheck source=tests/runtime/common.sh
. "$(dirname "$0")/../runtime/common.sh"
requires nvcc
requires_gpu

for ftz in false true; do
    for variant in -arch=native '-arch=compute_75 -code=sm_75,compute_75'; do
        # shellcheck disable=SC2086
        exits 0 ptxopt --force --passes=merge-slow-paths --remarks \
            nvcc $variant -ftz=$ftz "$top/tests/gpu/exact_fast_paths.cu" -o exact
        [ "$(grep -c 'merge-slow-paths applied' err)" -ge 8 ] || fail "not every form was merged"
        ./exact
    done
done
