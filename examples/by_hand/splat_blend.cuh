// A source rewrite of the kernel of apps/splat_blend.cu.
// Rewrite: unrolled by 2 with the distance tests computed together and one running shared address
// as the counter; one branch per splat and one exit test per group; register budget for 8 blocks
// per SM.

// Pinned to the roundings of the original's machine code.
__device__ __forceinline__ float distance2(float px, float py, float4 c, float4 q) {
    const float dx = px - c.x, dy = py - c.y;
    return fmaf(dy, __fmul_rn(q.z, dy), __fmul_rn(dx, fmaf(q.x, dx, __fmul_rn(q.y + q.y, dy))));
}

template <int kOffset> __device__ __forceinline__ float4 load_shared(uint32_t at) {
    float4 v;
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4 + %5];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "r"(at), "n"(kOffset)
                 : "memory");
    return v;
}

extern "C" __global__ void __launch_bounds__(kBatch, 8)
    splat_blend(const Splat *__restrict__ splats, const int *__restrict__ tile_begin,
                const int *__restrict__ tile_splats, float4 *__restrict__ image, int width,
                int height) {
    // One symbol for the three arrays, at the offsets they had, so that one address serves all.
    __shared__ float4 staged[3 * kBatch];
    float4 *s_centre = staged, *s_conic = staged + kBatch, *s_colour = staged + 2 * kBatch;
    const int tid = threadIdx.y * kTile + threadIdx.x;
    const int x = blockIdx.x * kTile + threadIdx.x, y = blockIdx.y * kTile + threadIdx.y;
    const float px = x + 0.5f, py = y + 0.5f;
    const int tile = blockIdx.y * gridDim.x + blockIdx.x;
    const int end = tile_begin[tile + 1];
    const bool inside = x < width && y < height;

    bool live = inside;
    float transmit = 1.f, r = 0.f, g = 0.f, b = 0.f;
    for (int base = tile_begin[tile]; base < end; base += kBatch) {
        if (!__syncthreads_or(live))
            break;
        if (base + tid < end) {
            const Splat s = splats[tile_splats[base + tid]];
            s_centre[tid] = s.centre;
            s_conic[tid] = s.conic;
            s_colour[tid] = s.colour;
        }
        __syncthreads();
        const int count = live ? min(kBatch, end - base) : 0;
        constexpr int kGroup = 2;
        // Blends the splat at `at` if `hit` holds and it is opaque enough.
        auto blend = [&](uint32_t at, float opacity, float dist2, bool hit) {
            const float alpha = fminf(opacity * __expf(-0.5f * dist2), 0.99f);
            const float4 colour = load_shared<32 * kBatch>(at);
            const float w = __fmul_rn(alpha, transmit);
            asm("{ .reg .pred p; setp.ne.b32 p, %8, 0; @p fma.rn.f32 %0, %4, %5, %0; @p fma.rn.f32 "
                "%1, %4, %6, %1;"
                "  @p fma.rn.f32 %2, %4, %7, %2; @p sub.rn.f32 %3, %3, %4; }"
                : "+f"(r), "+f"(g), "+f"(b), "+f"(transmit)
                : "f"(w), "f"(colour.x), "f"(colour.y), "f"(colour.z),
                  "r"(int(hit & !(alpha < 1.f / 255.f))));
        };
        // The exit test is repeated on the unchanged `transmit` in place of leaving the loop.
        auto open = [&] { return !(transmit < 1e-4f); };
        uint32_t at = uint32_t(__cvta_generic_to_shared(s_centre));
        const uint32_t stop = at + 16 * count, whole = at + 16 * (count / kGroup * kGroup);
#pragma unroll 1
        for (; at != whole && open(); at += 16 * kGroup) {
            float dist2[kGroup], opacity[kGroup];
            bool near[kGroup];
#pragma unroll
            for (int u = 0; u < kGroup; ++u) {
                const float4 c = load_shared<0>(at + 16 * u),
                             q = load_shared<16 * kBatch>(at + 16 * u);
                dist2[u] = distance2(px, py, c, q);
                opacity[u] = c.z;
                near[u] = !(dist2[u] > q.w);
            }
#pragma unroll
            for (int u = 0; u < kGroup; ++u)
                if (near[u])
                    blend(at + 16 * u, opacity[u], dist2[u], open());
        }
#pragma unroll 1
        for (; at != stop && open(); at += 16) {
            const float4 c = load_shared<0>(at), q = load_shared<16 * kBatch>(at);
            const float dist2 = distance2(px, py, c, q);
            if (!(dist2 > q.w))
                blend(at, c.z, dist2, true);
        }
        live &= open();
    }
    if (inside)
        image[y * width + x] = make_float4(r, g, b, 1.f - transmit);
}
