#!/bin/sh
# Each GPU that the toolkit knows assembles the rewritten examples.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc

for arch in sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120; do
    if ! nvcc --list-gpu-code | grep -qx "$arch"; then
        echo "this toolkit has no $arch"
        continue
    fi
    # Turing lacks the other programs' mma shape.
    for program in apps/pair_forces "core/$([ $arch = sm_75 ] && echo exp_sum || echo sparse_mma)"; do
        nvcc -O3 -arch="$arch" -ptx "$top/examples/$program.cu" -o plain.ptx
        grep -E '^\.(version|target)' plain.ptx >expected
        for mode in --verify-each --force; do
            succeeds_silently ptxopt "$mode" plain.ptx -o out.ptx
            grep -E '^\.(version|target)' out.ptx | same - expected
            succeeds_silently ptxas -arch="$arch" out.ptx -o out.cubin
        done
        differ out.ptx plain.ptx
    done
done
