// What the example programs share: seeded inputs, device buffers and timing.
// A program prints "CASE MICROSECONDS HASH" for each case, or only for the one that is named.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#ifndef BY_HAND
#define BY_HAND 0 // 0: the kernel as its author wrote it; 1, 2, ...: rewrites of the source
#endif

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (cudaError_t error = (call)) {                                                          \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(error));         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int ceil_div(int a, int b) {
    return (a + b - 1) / b;
}

// The Mersenne Twister, without <random>'s distributions, which differ between platforms.
struct Twister {
    std::mt19937 bits{1};

    float unit() {
        return (bits() >> 8) / 16777216.f;
    }
    template <class T> std::vector<T> signed_units(size_t count) {
        std::vector<T> values(count);
        for (auto &value : values)
            value = T(unit() * 2 - 1);
        return values;
    }
};

// SplitMix64, for larger inputs.
struct SplitMix {
    uint64_t state;

    uint64_t next() {
        uint64_t z = state += 0x9e3779b97f4a7c15ull;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
        z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
        return z ^ (z >> 31);
    }
    int below(int n) {
        return int((next() >> 32) * uint64_t(n) >> 32);
    }
    float uniform(float lo = 0.f, float hi = 1.f) {
        return lo + (hi - lo) * (int(next() >> 40) * 0x1p-24f);
    }
    // The sum of four uniforms: close to N(0, 1), and bounded by about 3.46.
    float normal() {
        const uint64_t z = next();
        const int sum = int((z & 0xffff) + (z >> 16 & 0xffff) + (z >> 32 & 0xffff) + (z >> 48));
        return (sum - 131070) * (1.7320508f / 65536.f);
    }
    std::vector<float> normals(size_t count, float sigma = 1.f) {
        std::vector<float> values(count);
        for (float &value : values)
            value = sigma * normal();
        return values;
    }
};

// Making inputs takes far longer than timing kernels, so bench.sh runs several programs at once
// and names a lock file in BENCH_LOCK. Every use of the GPU holds it, and timing holds it alone.
class GpuTurn {
    int file = -1;

  public:
    explicit GpuTurn(int mode = LOCK_SH) {
        const char *path = getenv("BENCH_LOCK");
        if (path && ((file = open(path, O_RDWR)) < 0 || flock(file, mode) != 0)) {
            perror(path);
            exit(1);
        }
    }
    GpuTurn(const GpuTurn &) = delete;
    ~GpuTurn() {
        if (file >= 0)
            close(file);
    }
};

template <class T> struct Buffer {
    T *data;
    size_t bytes;

    explicit Buffer(size_t count) : bytes(count * sizeof(T)) {
        GpuTurn turn;
        CHECK(cudaMalloc(&data, bytes));
    }
    explicit Buffer(const std::vector<T> &host) : Buffer(host.size()) {
        GpuTurn turn;
        CHECK(cudaMemcpy(data, host.data(), bytes, cudaMemcpyHostToDevice));
        CHECK(cudaDeviceSynchronize());
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() {
        GpuTurn turn;
        CHECK(cudaFree(data));
    }

    template <class U> U *as() const {
        return reinterpret_cast<U *>(data);
    }
    // FNV-1a.
    unsigned long long hash() const {
        std::vector<unsigned char> host(bytes);
        {
            GpuTurn turn;
            CHECK(cudaMemcpy(host.data(), data, bytes, cudaMemcpyDeviceToHost));
        }
        unsigned long long sum = 0xcbf29ce484222325ull;
        for (unsigned char byte : host)
            sum = (sum ^ byte) * 0x100000001b3ull;
        return sum;
    }
};

// What the GPU does just before each timed launch.
enum class After {
    launch,   // the same launch, so that there is no start-up gap
    clearing, // zeroing the output, as an application would
};

// Declare it first in main(), so that it outlives the buffers.
class Cases {
    static constexpr int kWarmUp = 3, kTimed = 21;
    const char *only;
    After after;
    bool has_run = false;

    template <class Launch> float median_microseconds(void *out, size_t bytes, Launch launch) {
        GpuTurn turn(LOCK_EX);
        CHECK(cudaMemset(out, 0xAB, bytes));
        cudaEvent_t start, stop;
        CHECK(cudaEventCreate(&start));
        CHECK(cudaEventCreate(&stop));
        std::vector<float> milliseconds(kWarmUp + kTimed);
        for (float &time : milliseconds) {
            if (after == After::launch)
                launch();
            else
                CHECK(cudaMemsetAsync(out, 0, bytes));
            CHECK(cudaEventRecord(start));
            launch();
            CHECK(cudaEventRecord(stop));
            CHECK(cudaEventSynchronize(stop));
            CHECK(cudaGetLastError());
            CHECK(cudaEventElapsedTime(&time, start, stop));
        }
        CHECK(cudaEventDestroy(start));
        CHECK(cudaEventDestroy(stop));
        std::sort(milliseconds.begin() + kWarmUp, milliseconds.end());
        return milliseconds[kWarmUp + kTimed / 2] * 1000;
    }

  public:
    Cases(int argc, char **argv, After after = After::launch)
        : only(argc > 1 ? argv[1] : nullptr), after(after) {
    }
    ~Cases() {
        // Left to exit(), the context would be torn down during another program's turn.
        GpuTurn turn;
        CHECK(cudaDeviceReset());
        if (only && !has_run) {
            fprintf(stderr, "there is no case named %s\n", only);
            exit(2);
        }
    }

    template <class T, class Launch>
    void run(const std::string &name, const Buffer<T> &out, Launch launch) {
        if (only && name != only)
            return;
        has_run = true;
        const float time = median_microseconds(out.data, out.bytes, launch);
        printf("%s %.2f %016llx\n", name.c_str(), time, out.hash());
    }
};
