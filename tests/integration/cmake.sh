#!/bin/sh
# The CMake example, with an option for ptxopt.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc cmake

exits 0 cmake -S cmake -B 'out of tree' -DCMAKE_CUDA_COMPILER_LAUNCHER='ptxopt;--remarks' \
    -DCMAKE_CUDA_FLAGS=-Xfatbin=-compress=false
exits 0 cmake --build 'out of tree'
has err 'remark: selp-to-guard applied'
is_rewritten 'out of tree/count'
