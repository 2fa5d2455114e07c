// Sums exp(x), skipping arguments below -50. Each skip holds back the next load.
// BY_HAND 1, 2: 8, or 16, loads are issued before the first test.
#include "../harness.cuh"

template <class Real>
__global__ void __launch_bounds__(256)
    exp_sum(const float *__restrict__ x, Real *out, int per_thread) {
    size_t threads = gridDim.x * 256, t = blockIdx.x * 256 + threadIdx.x;
    Real sum = 0;
    int i = 0;
#if BY_HAND
    constexpr int BATCH = 8 * BY_HAND;
    for (; i + BATCH <= per_thread; i += BATCH) {
        float v[BATCH];
#pragma unroll
        for (int j = 0; j < BATCH; j++)
            v[j] = x[t + (i + j) * threads];
#pragma unroll
        for (int j = 0; j < BATCH; j++)
            if (v[j] >= -50.f)
                sum += exp(Real(v[j]));
    }
#endif
    for (; i < per_thread; i++) {
        float v = x[t + i * threads];
        if (v >= -50.f)
            sum += exp(Real(v));
    }
    out[t] = sum;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    for (int percent : {1, 50}) {
        std::vector<float> host(1 << 26);
        for (float &value : host)
            value = random.unit() * 100 < percent ? -5 * random.unit() : -100;
        Buffer<float> x(host);
        for (int per_thread : {1024, 256}) {
            int blocks = host.size() / per_thread / 256;
            std::string name =
                "-live" + std::to_string(percent) + "-run" + std::to_string(per_thread);
            Buffer<float> singles(blocks * 256);
            Buffer<double> doubles(blocks * 256);
            cases.run("f32" + name, singles,
                      [&] { exp_sum<<<blocks, 256>>>(x.data, singles.data, per_thread); });
            cases.run("f64" + name, doubles,
                      [&] { exp_sum<<<blocks, 256>>>(x.data, doubles.data, per_thread); });
        }
    }
}
