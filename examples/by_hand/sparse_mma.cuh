// The rewritten forms of step() that sparse_mma.cu lists.

__device__ __forceinline__ int pinned_load(const int *pointer) {
    int value;
    asm volatile("ld.shared.s32 %0,[%1];" : "=r"(value) : "r"(shared_address(pointer)));
    return value;
}

__device__ __forceinline__ void ldmatrix_if(int live, uint32_t (&r)[4], uint32_t address) {
    asm volatile("{.reg .pred p; setp.ne.s32 p,%5,0; @p ldmatrix.sync.aligned.m8n8.x4.shared.b16 "
                 "{%0,%1,%2,%3},[%4];}"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address), "r"(live));
}

template <int FLAGS>
__device__ __forceinline__ void pattern(Accumulators &acc, const int *rows, int (&row)[4],
                                        uint32_t pool, int half, const Weights &b) {
    uint32_t a[4][4];
#pragma unroll
    for (int j = 0; j < 4; j++)
        if (BY_HAND == 1 && FLAGS >> j & 1)
            row[j] = rows[j * 16];
#pragma unroll
    for (int j = 0; j < 4; j++)
        if (FLAGS >> j & 1)
            ldmatrix(a[j], swizzled(pool, row[j], half));
#pragma unroll
    for (int j = 0; j < 4; j++)
        if (FLAGS >> j & 1)
            tile_product(acc[j], a[j], b);
}

__device__ __forceinline__ void step(Accumulators &acc, int flags, const int *rows, uint32_t pool,
                                     int half, const Weights &b) {
    int row[4];
#pragma unroll
    for (int j = 0; j < 4; j++)
        if (BY_HAND != 1)
            row[j] = pinned_load(rows + j * 16);
#if BY_HAND == 1 || BY_HAND == 4
#define CASE(n)                                                                                    \
    case n:                                                                                        \
        pattern<n>(acc, rows, row, pool, half, b);                                                 \
        break
    switch (flags) {
        CASE(1);
        CASE(2);
        CASE(3);
        CASE(4);
        CASE(5);
        CASE(6);
        CASE(7);
        CASE(8);
        CASE(9);
        CASE(10);
        CASE(11);
        CASE(12);
        CASE(13);
        CASE(14);
        CASE(15);
    }
#else
    uint32_t a[4][4];
#pragma unroll
    for (int j = 0; j < 4; j++) {
        if (BY_HAND == 3)
            ldmatrix_if(flags >> j & 1, a[j], swizzled(pool, row[j], half));
        else
            ldmatrix(a[j], swizzled(pool, row[j], half));
    }
#pragma unroll
    for (int j = 0; j < 4; j++)
        if (flags >> j & 1)
            tile_product(acc[j], a[j], b);
#endif
}
