// This file is built without PTX.
#include "common.cuh"

__global__ void sealed(float *out) {
    out[INDEX] += 1;
}

void run_sealed() {
    float *out = input(9);
    sealed<<<BLOCKS, THREADS>>>(out);
    report("sealed", out);
}
