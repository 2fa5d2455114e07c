// Eight times: load a slot's owner, branch (block-uniformly) on whether it is ours, load the slot's
// row and add it.
// BY_HAND 1: the eight owners are loaded first, then the eight rows under predicates, then the sums
// are made.
#include "../harness.cuh"

constexpr int SLOTS = 8;

__device__ __forceinline__ void add_scaled(float (&sum)[8], float w, uint4 v) {
    uint32_t words[] = {v.x, v.y, v.z, v.w}; // eight bfloat16 values
#pragma unroll
    for (int i = 0; i < 8; i++)
        sum[i] = fmaf(w, __uint_as_float(i % 2 ? words[i / 2] & 0xffff0000 : words[i / 2] << 16),
                      sum[i]);
}

extern "C" __global__ void
#if BY_HAND == 1
__launch_bounds__(128, 4) // or ptxas sinks the loads again to stay at 32 registers
#endif
    sum_owned_rows(const int *__restrict__ owner, const float *__restrict__ weight,
                   const uint4 *__restrict__ rows, float4 *__restrict__ out, int items, int width,
                   int first, int count, int row_mask, int passes) {
    for (int column = threadIdx.x; column < width; column += blockDim.x) {
        float sum[8] = {};
        // Stands for a run of launches, each too short to time.
#pragma unroll 1
        for (int pass = 0; pass < passes; pass++) {
            int slot0 = (pass * items + blockIdx.x) * SLOTS;
#if BY_HAND == 1
            bool ours[SLOTS];
            uint4 v[SLOTS];
            float w[SLOTS];
#pragma unroll
            for (int s = 0; s < SLOTS; s++)
                ours[s] = unsigned(owner[slot0 + s] - first) < unsigned(count),
                w[s] = weight[slot0 + s];
#pragma unroll
            for (int s = 0; s < SLOTS; s++) {
                v[s] = {};
                asm("{.reg .pred p; setp.ne.u32 p,%5,0; @p ld.global.nc.v4.u32 {%0,%1,%2,%3},[%4];}"
                    : "+r"(v[s].x), "+r"(v[s].y), "+r"(v[s].z), "+r"(v[s].w)
                    : "l"(rows + (slot0 + s & row_mask) * width + column), "r"(int(ours[s])));
            }
#pragma unroll
            for (int s = 0; s < SLOTS; s++)
                add_scaled(sum, w[s], v[s]); // adding a zero changes nothing: no sum is -0
#else
#pragma unroll
            for (int s = 0; s < SLOTS; s++)
                if (unsigned(owner[slot0 + s] - first) < unsigned(count))
                    add_scaled(sum, weight[slot0 + s],
                               rows[(slot0 + s & row_mask) * width + column]);
#endif
        }
        out[(blockIdx.x * width + column) * 2] = {sum[0], sum[1], sum[2], sum[3]};
        out[(blockIdx.x * width + column) * 2 + 1] = {sum[4], sum[5], sum[6], sum[7]};
    }
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    constexpr int width = 128, rows = 2048, slots = 2048 * 32 * SLOTS;
    Twister random;
    std::vector<int> owners(slots);
    for (int &o : owners)
        o = random.bits() % 128;
    Buffer<int> owner(owners);
    Buffer<float> weight(random.signed_units<float>(slots));
    std::vector<uint32_t> values(rows * width * 4);
    for (auto &pair : values)
        pair = (random.bits() & 0x80ff80ff) | 0x3f003f00;
    Buffer<uint32_t> table(values);
    Buffer<float4> out(2048 * width * 2);
    auto run = [&](const char *name, int items, int count, int passes) {
        cases.run(name, out, [&] {
            sum_owned_rows<<<items, 128>>>(owner.data, weight.data, (uint4 *)table.data, out.data,
                                           items, width, 0, count, rows - 1, passes);
        });
    };
    run("small_grid_quarter", 256, 32, 96);
    run("small_grid_all", 256, 128, 64);
    run("full_grid_quarter", 2048, 32, 32);
}
