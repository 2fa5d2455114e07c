#include <new>

#include "common.cuh"

static __global__ void step(float *out, const float *in, int rows, int period) {
    out[INDEX] = 2 * gather(in, rows, period);
}

template <int FACTOR> __device__ __noinline__ float scale(float x) {
    return FACTOR * x;
}
using Scale = float (*)(float);
__device__ Scale scales[] = {scale<3>, scale<5>};

struct Shape {
    __device__ virtual float area(float x) const = 0;
};
struct Square : Shape {
    __device__ float area(float x) const override {
        return x * x;
    }
};

__global__ void make_shape(void *room) {
    new (room) Square;
}

__global__ void indirect(float *out, const float *in, int rows, int period, Scale given,
                         const Shape *shape) {
    float sum = gather(in, rows, period);
    out[INDEX] = scales[threadIdx.x % 2](sum) + given(sum) + shape->area(sum);
}

void run_calls() {
    float *in = input(3), *out = input(4), *room = input(5);
    step<<<BLOCKS, THREADS>>>(out, in, ROWS, 1000);
    report("step", out);
    Scale given;
    check(cudaMemcpyFromSymbol(&given, scales, sizeof given, sizeof given));
    make_shape<<<1, 1>>>(room);
    indirect<<<BLOCKS, THREADS>>>(out, in, ROWS, 1000, given, (Shape *)room);
    report("indirect", out);
}
