// Unrolled bounds checks. ptxas leaves the branches in geglu; it already predicates the other
// three, so those show whether a rewrite does harm. BY_HAND 1: a copy without checks for threads
// whose items are all in range (geglu, scale_add, stencil);
//            every index and nine rows loaded ahead (neighbour_sum).
#include "../harness.cuh"

template <class Op>
__device__ __forceinline__ void map8(const __half *__restrict__ a, const __half *__restrict__ b,
                                     __half *__restrict__ out, int n, Op op) {
    int first = blockIdx.x * 2048 + threadIdx.x;
    if (BY_HAND && first + 7 * 256 < n) {
#pragma unroll
        for (int k = 0; k < 8; k++)
            out[first + k * 256] = op(a[first + k * 256], b[first + k * 256]);
        return;
    }
#pragma unroll
    for (int k = 0; k < 8; k++) {
        int i = first + k * 256;
        if (i < n)
            out[i] = op(a[i], b[i]);
    }
}

extern "C" __global__ void __launch_bounds__(256)
    geglu(const __half *__restrict__ a, const __half *__restrict__ b, __half *__restrict__ out,
          int n) {
    map8(a, b, out, n, [](float x, float y) {
        return 0.5f * x * (1.f + tanhf(0.79788456f * (x + 0.044715f * x * x * x))) * y;
    });
}

extern "C" __global__ void __launch_bounds__(256)
    scale_add(const __half *__restrict__ a, const __half *__restrict__ b, __half *__restrict__ out,
              int n) {
    map8(a, b, out, n, [](float x, float y) { return x * y + x; });
}

extern "C" __global__ void __launch_bounds__(256)
    stencil(const float *__restrict__ in, const float *__restrict__ weights,
            float *__restrict__ out, int w, int h) {
    int x = blockIdx.x * 32 + threadIdx.x % 32, y = blockIdx.y * 8 + threadIdx.x / 32;
    if (x >= w || y >= h)
        return;
    float sum = 0;
    if (BY_HAND && x >= 2 && y >= 2 && x + 2 < w && y + 2 < h) {
#pragma unroll
        for (int k = 0; k < 25; k++)
            sum += in[(y + k / 5 - 2) * w + x + k % 5 - 2] * weights[k];
    } else {
#pragma unroll
        for (int k = 0; k < 25; k++) {
            int u = x + k % 5 - 2, v = y + k / 5 - 2;
            if (u >= 0 && u < w && v >= 0 && v < h)
                sum += in[v * w + u] * weights[k];
        }
    }
    out[y * w + x] = sum;
}

extern "C" __global__ void __launch_bounds__(256)
    neighbour_sum(const int *__restrict__ neighbours, const float4 *__restrict__ features,
                  const float *__restrict__ weights, float4 *out, int n) {
    int t = blockIdx.x * 256 + threadIdx.x, point = t / 4, part = t % 4;
    if (point >= n)
        return;
    float4 sum = {};
    auto add = [&](float4 v, float w) {
        sum.x += v.x * w, sum.y += v.y * w, sum.z += v.z * w, sum.w += v.w * w;
    };
#if BY_HAND
    int other[27];
#pragma unroll
    for (int k = 0; k < 27; k++)
        other[k] = neighbours[k * n + point];
#pragma unroll
    for (int first = 0; first < 27; first += 9) {
        float4 v[9];
#pragma unroll
        for (int k = 0; k < 9; k++)
            asm volatile(
                "{.reg .pred p; setp.ge.s32 p,%5,0; @p ld.global.nc.v4.f32 {%0,%1,%2,%3},[%4];}"
                : "=f"(v[k].x), "=f"(v[k].y), "=f"(v[k].z), "=f"(v[k].w)
                : "l"(features + other[first + k] * 4 + part), "r"(other[first + k]));
#pragma unroll
        for (int k = 0; k < 9; k++)
            if (other[first + k] >= 0)
                add(v[k], weights[first + k]);
    }
#else
#pragma unroll
    for (int k = 0; k < 27; k++) {
        int other = neighbours[k * n + point];
        if (other >= 0)
            add(features[other * 4 + part], weights[k]);
    }
#endif
    out[t] = sum;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    {
        constexpr int n = (1 << 26) - 100, blocks = (n + 2047) / 2048;
        auto host = random.signed_units<__half>(n);
        Buffer<__half> a(host), b(host), out(n);
        cases.run("geglu", out, [&] { geglu<<<blocks, 256>>>(a.data, b.data, out.data, n); });
        cases.run("scale-add", out,
                  [&] { scale_add<<<blocks, 256>>>(a.data, b.data, out.data, n); });
    }
    Buffer<float> weights(random.signed_units<float>(27));
    {
        constexpr int side = 4096;
        Buffer<float> in(random.signed_units<float>(side * side)), out(side * side);
        cases.run("stencil", out, [&] {
            stencil<<<dim3(side / 32, side / 8), 256>>>(in.data, weights.data, out.data, side,
                                                        side);
        });
    }
    constexpr int n = 1 << 19;
    std::vector<int> host(27 * n);
    for (int i = 0; i < 27 * n; i++)
        host[i] = random.unit() < 0.5f ? int((i + random.bits() % 4096) % n) : -1;
    Buffer<int> neighbours(host);
    Buffer<float> features(random.signed_units<float>(n * 16));
    Buffer<float4> out(n * 4);
    cases.run("neighbour-sum", out, [&] {
        neighbour_sum<<<n / 64, 256>>>(neighbours.data, (float4 *)features.data, weights.data,
                                       out.data, n);
    });
}
