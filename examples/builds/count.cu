// A kernel for the build examples. ptxopt turns its select and add into one predicated add.
namespace example {

__global__ void count(unsigned *out, unsigned limit, unsigned steps) {
    unsigned n = threadIdx.x;
#pragma unroll 1
    for (unsigned i = 0; i < steps; i++) {
        if (i < limit)
            n = n + 1;
    }
    out[threadIdx.x] = n;
}

} // namespace example
