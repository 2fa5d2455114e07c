#!/bin/sh
# By default a kernel gets a version for aligned pointers, but only where that makes vectors.
# shellcheck source=tests/integration/common.sh
. "$(dirname "$0")/common.sh"
requires nvcc cuobjdump

build() {
    exits 0 ptxopt --remarks "$@" nvcc -O3 -arch=sm_90 -cubin records.cu -o records.cubin
    cuobjdump -sass records.cubin >sass
}

sed "s|\.\./harness|$top/examples/harness|" "$top/examples/launch/record_totals.cu" >records.cu
build
has err 'specialize-launch applied'
has sass 'LDG.E.128'
for option in --disable=specialize-launch --no-ptxas; do
    build "$option"
    lacks sass 'LDG.E.128'
done

# All lanes of a warp read the same record.
sed -i.kept 's/records\[i \*/records[blockIdx.x */' records.cu
build
lacks err 'specialize-launch'
mv records.cu.kept records.cu

# Records of 65 words are not aligned, wherever they begin.
sed -i 's/kWords = 64/kWords = 65/' records.cu
build
lacks err 'specialize-launch'
