// A source rewrite of the kernel of apps/pair_forces.cu.
// Rewrite: 4 neighbours are gathered together with no remainder loop, the next group's indices are
// loaded a trip ahead under their guard, their reciprocals and square roots take exact fast paths
// under one range check, and the cut-off becomes a select; register budget for 9 blocks per SM.

// The fast paths that ptxas emits for rcp.rn and sqrt.rn. Both are exact on [2^-101, 2^126), which
// is where range_key(x) < kFastRange.
constexpr uint32_t kFastRange = 0x7e800000u - 0x0d000000u;

__device__ __forceinline__ uint32_t range_key(float x) {
    return __float_as_uint(x) - 0x0d000000u;
}

__device__ __forceinline__ float rcp_in_range(float x) {
    float r;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
    return fmaf(r, fmaf(-x, r, 1.f), r);
}

__device__ __forceinline__ float sqrt_in_range(float x) {
    float r;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
    const float s = __fmul_rn(x, r);
    return fmaf(fmaf(-s, s, x), __fmul_rn(r, 0.5f), s);
}

// Loads *p if guard holds, without a branch; gives `v` otherwise.
__device__ __forceinline__ int load_if(bool guard, const int *p, int v) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.nc.s32 %0, [%1]; }"
                 : "+r"(v)
                 : "l"(p), "r"(int(guard)));
    return v;
}

struct Pair {
    float dx, dy, dz, r2, charge;
};

// Roundings here and in add_pair are pinned to those of the original's machine code.
__device__ __forceinline__ Pair make_pair(float4 self, float4 other, const ForceField &ff) {
    auto wrap = [&](float d) { return fmaf(-ff.box, rintf(d * ff.inv_box), d); };
    const float dx = wrap(self.x - other.x), dy = wrap(self.y - other.y),
                dz = wrap(self.z - other.z);
    return {dx, dy, dz, fmaf(dz, dz, fmaf(dx, dx, __fmul_rn(dy, dy))), other.w};
}

// kFast: p.r2 is known to be in the fast paths' range.
template <bool kCoulomb, bool kFast>
__device__ __forceinline__ float4 add_pair(float4 sum, const Pair &p, float charge,
                                           const ForceField &ff) {
    const float inv2 = kFast ? rcp_in_range(p.r2) : 1.f / p.r2, inv6 = inv2 * inv2 * inv2;
    const float slope = fmaf(12.f * ff.lj12, inv6, -__fmul_rn(6.f, ff.lj6));
    float energy = fmaf(inv6, fmaf(ff.lj12, inv6, -ff.lj6), sum.w), virial = __fmul_rn(inv6, slope);
    if (kCoulomb) {
        const float r = kFast ? sqrt_in_range(p.r2) : sqrtf(p.r2), kr = __fmul_rn(ff.kappa, r);
        const float e = __fmul_rn(ff.coulomb * charge * p.charge * __expf(-kr) * r, inv2);
        virial = fmaf(inv6, slope, __fmul_rn(e, 1.f + kr));
        energy += e;
    }
    const float f = virial * inv2;
    return make_float4(fmaf(f, p.dx, sum.x), fmaf(f, p.dy, sum.y), fmaf(f, p.dz, sum.z), energy);
}

template <bool kCoulomb>
__device__ __forceinline__ float4 sum_pairs(const float4 *__restrict__ atoms,
                                            const int *__restrict__ list, int count, int n,
                                            float4 self, const ForceField &ff) {
    constexpr int kGroup = 4;
    float4 sum = make_float4(0.f, 0.f, 0.f, 0.f);
    // Slots past the end keep an earlier index, so they repeat a load that has already been made.
    int index[kGroup];
#pragma unroll
    for (int u = 0; u < kGroup; ++u)
        index[u] = load_if(count > u, list + ptrdiff_t(u) * n, u ? index[0] : 0);
#pragma unroll 1
    for (; count > 0; count -= kGroup) {
        float4 other[kGroup];
#pragma unroll
        for (int u = 0; u < kGroup; ++u)
            other[u] = atoms[index[u]];
        list += ptrdiff_t(kGroup) * n;
#pragma unroll
        for (int u = 0; u < kGroup; ++u)
            index[u] = load_if(count > kGroup + u, list + ptrdiff_t(u) * n, index[u]);
        Pair p[kGroup];
#pragma unroll
        for (int u = 0; u < kGroup; ++u)
            p[u] = make_pair(self, other[u], ff);
        uint32_t key = 0;
#pragma unroll
        for (int u = 0; u < kGroup; ++u)
            key = max(key, range_key(p[u].r2));
        if (key < kFastRange) {
#pragma unroll
            for (int u = 0; u < kGroup; ++u) {
                const float4 next = add_pair<kCoulomb, true>(sum, p[u], self.w, ff);
                const bool far = (p[u].r2 >= ff.cutoff2) | (u >= count);
                sum = make_float4(far ? sum.x : next.x, far ? sum.y : next.y, far ? sum.z : next.z,
                                  far ? sum.w : next.w);
            }
            continue;
        }
#pragma unroll
        for (int u = 0; u < kGroup; ++u)
            if (u < count && !(p[u].r2 >= ff.cutoff2))
                sum = add_pair<kCoulomb, false>(sum, p[u], self.w, ff);
    }
    return sum;
}

// atoms holds position and charge, neighbours is [slot][atom], force holds force and energy.
extern "C" __global__ void __launch_bounds__(128, 9)
    pair_forces(const float4 *__restrict__ atoms, const int *__restrict__ neighbours,
                const int *__restrict__ counts, float4 *__restrict__ force, int n, ForceField ff) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    const float4 self = atoms[i];
    const int count = counts[i];
    const float4 sum = ff.coulomb != 0.f
                           ? sum_pairs<true>(atoms, neighbours + i, count, n, self, ff)
                           : sum_pairs<false>(atoms, neighbours + i, count, n, self, ff);
    force[i] = make_float4(sum.x, sum.y, sum.z, 0.5f * sum.w);
}
