// Runs the kernel of count.cu, and prints 600.
#include <cstdio>

namespace example {
__global__ void count(unsigned *out, unsigned limit, unsigned steps);
}

int main() {
    unsigned *out = nullptr, result = 0;
    cudaMalloc(&out, sizeof result);
    example::count<<<1, 1>>>(out, 600, 1000);
    if (cudaError_t error = cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost)) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    printf("%u\n", result);
}
