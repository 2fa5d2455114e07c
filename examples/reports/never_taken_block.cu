// A complex special function in doubles, with a costly reflection for the lower half plane that the
// data never reach.
// BY_HAND 1: the reflection is cut to a sign change (the same results only because it never runs).
// BY_HAND 2: the reflection is kept, but in a function that is not inlined.
#include "../harness.cuh"

#if BY_HAND == 2
__noinline__
#else
__forceinline__
#endif
    __device__ double2
    reflect(double2 w, double x, double y) {
#if BY_HAND == 1
    return {-w.x, w.y};
#else
    double size = 2 * exp(fma(y, y, -__dmul_rn(x, x))), s, c;
    sincos(2 * x * y, &s, &c);
    return {fma(size, c, -w.x), fma(size, s, w.y)};
#endif
}

__device__ __forceinline__ double2 profile(double x, double y) {
    bool below = y < 0;
    y = fabs(y);
    double re = y + 3, scale = __drcp_rn(fma(re, re, __dmul_rn(x, x)));
    double2 z = {__dmul_rn(re, scale), __dmul_rn(x, scale)}, w = {0.125, 0};
#pragma unroll
    for (int n = 1; n <= 8; n++)
        w = {fma(w.x, z.x, fma(-w.y, z.y, 1. / n)), fma(w.x, z.y, __dmul_rn(w.y, z.x))};
    if (below)
        w = reflect(w, x, y);
    return w;
}

extern "C" __global__ void sum_profiles(const double2 *__restrict__ lines,
                                        double2 *__restrict__ out, int count) {
    int t = blockIdx.x * 256 + threadIdx.x;
    double2 sum = {};
#pragma unroll 4
    for (int i = 0; i < count; i++) {
        double2 line = lines[i], w = profile(fma(double(t), 1e-5, line.x), line.y);
        sum = {__dadd_rn(sum.x, w.x), __dadd_rn(sum.y, w.y)};
    }
    out[t] = sum;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    std::vector<double2> host(1024);
    for (auto &line : host)
        line = {random.unit() * 8. - 4, random.unit() + 0.01};
    Buffer<double2> lines(host), out(2112 * 256);
    cases.run("small_grid", out, [&] { sum_profiles<<<132, 256>>>(lines.data, out.data, 768); });
    cases.run("full_grid", out, [&] { sum_profiles<<<2112, 256>>>(lines.data, out.data, 96); });
}
