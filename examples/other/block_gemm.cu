// A block-sparse matrix product on wmma fragments. A byte for each tile says that it is empty.
// Six flags with the sense inverted, bfloat16, and no launch bounds.
#include "../harness.cuh"

#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda;

constexpr int kTiles = 6, kSteps = 12, kTile = 16 * 16;

extern "C" __global__ void block_gemm(const __nv_bfloat16 *a, const __nv_bfloat16 *b,
                                      const unsigned char *empty, float *out, int passes) {
    __shared__ __align__(32) __nv_bfloat16 a_tiles[kSteps][kTiles][kTile], b_tiles[kSteps][kTile];
    __shared__ unsigned char is_empty[4][kSteps][8];
    for (unsigned i = threadIdx.x; i < kSteps * kTiles * kTile; i += blockDim.x)
        (&a_tiles[0][0][0])[i] = a[i];
    for (unsigned i = threadIdx.x; i < kSteps * kTile; i += blockDim.x)
        (&b_tiles[0][0])[i] = b[i];
    for (unsigned i = threadIdx.x; i < sizeof is_empty; i += blockDim.x)
        (&is_empty[0][0][0])[i] = empty[blockIdx.x % 64 * sizeof is_empty + i];
    __syncthreads();

    const unsigned warp = threadIdx.x / warpSize;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum[kTiles];
    for (auto &fragment : sum)
        wmma::fill_fragment(fragment, 0.f);
    for (int step = 0; step < passes * kSteps; step++) {
        const int k = step % kSteps;
        wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, wmma::col_major> right;
        wmma::load_matrix_sync(right, b_tiles[k], 16);
#pragma unroll
        for (int tile = 0; tile < kTiles; tile++)
            if (!is_empty[warp][k][tile]) {
                wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, wmma::row_major> left;
                wmma::load_matrix_sync(left, a_tiles[k][tile], 16);
                wmma::mma_sync(sum[tile], left, right, sum[tile]);
            }
    }
#pragma unroll
    for (int tile = 0; tile < kTiles; tile++)
        wmma::store_matrix_sync(out + ((blockIdx.x * 4 + warp) * kTiles + tile) * kTile, sum[tile],
                                16, wmma::mem_row_major);
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Twister random;
    Buffer<__nv_bfloat16> a(random.signed_units<__nv_bfloat16>(kSteps * kTiles * kTile));
    Buffer<__nv_bfloat16> b(random.signed_units<__nv_bfloat16>(kSteps * kTile));
    for (int percent : {25, 80}) {
        std::vector<unsigned char> host(64 * 4 * kSteps * 8);
        for (auto &flag : host)
            flag = random.unit() * 100 >= percent;
        Buffer<unsigned char> empty(host);
        for (int blocks : {132, 1320}) {
            Buffer<float> out(blocks * 4 * kTiles * kTile);
            cases.run(
                "live" + std::to_string(percent) + (blocks == 132 ? "-small" : "-large"), out,
                [&] { block_gemm<<<blocks, 128>>>(a.data, b.data, empty.data, out.data, 40); });
        }
    }
}
