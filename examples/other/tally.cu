// Conditional updates in other spellings: signed, floating-point tests, subtraction, flags.
#include "../harness.cuh"

extern "C" __global__ void tally(const float *__restrict__ edges, int *out, int samples) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 0.1f + t * 1e-6f, low = edges[0], middle = edges[1], high = edges[2];
    int balance = 0, inside = 0, seen = 0, steps = 0;
    do {
        x = 3.9f * x * (1 - x);
        balance -= x > middle;
        inside += low <= x && x <= high ? 3 : 0;
        seen ^= x < low ? 0 : 5;
        if (x > high)
            steps += balance;
    } while (--samples > 0);
    out[t] = balance + inside * 7 + seen * 31 + steps;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Buffer<float> edges(std::vector<float>{0.2f, 0.5f, 0.9f});
    for (int blocks : {132, 2112}) {
        Buffer<int> out(blocks * 128);
        cases.run(blocks == 132 ? "small" : "large", out,
                  [&] { tally<<<blocks, 128>>>(edges.data, out.data, 2000); });
    }
}
