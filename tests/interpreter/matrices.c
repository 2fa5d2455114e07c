// ldmatrix, mma.sync and wmma.
#include "tests/interpreter/machine.h"

enum { MAX_ROWS = 16, MAX_DEPTH = 32, TILE = 8 };

// Integer elements and their sums are exact in double too.
typedef struct {
    double at[MAX_ROWS][MAX_DEPTH];
    bool is_set;
} Matrix;

static bool whole_warp(Warp *warp, const Op *op, LaneMask lanes) {
    if (lanes != ALL_LANES)
        warp_fail(warp, op, FAULT_DIVERGENT, "only lanes 0x%08x take part", lanes);
    return lanes == ALL_LANES;
}

static void load_matrices(Warp *warp, const Op *op, LaneMask lanes) {
    if (!whole_warp(warp, op, lanes))
        return;
    Cell rows[LANES] = {0};
    for (unsigned row = 0; row < TILE * op->out_count; row++)
        rows[row] = memory_locate(warp, op, row, 0, TILE * 2);
    bool transposes = op->form->flags & FLAG_TRANSPOSE;
    for (unsigned matrix = 0; matrix < op->out_count; matrix++)
        for (unsigned lane = 0; lane < LANES; lane++) {
            const Cell *tile = &rows[(size_t)matrix * TILE];
            unsigned major = lane / 4, minor = lane % 4 * 2;
            uint64_t low = 0, high = 0;
            bool is_set = transposes ? cell_read(tile[minor], major * 2, 2, &low) &&
                                           cell_read(tile[minor + 1], major * 2, 2, &high)
                                     : cell_read(tile[major], minor * 2, 4, &low);
            warp_write(warp, op->out[matrix], lane, high << 16 | low, is_set);
        }
}

static double element(Scalar type, uint64_t bits) {
    return type.kind >= KIND_FLOAT ? float_from_bits(type, bits)
                                   : (double)(int64_t)extend(type, bits);
}

// Registers go down the `bands` of eight rows first, and then along the depth.
static void gather(const Warp *warp, const Source *sources, unsigned count, unsigned bands,
                   Scalar type, Matrix *matrix) {
    unsigned packed = 32U / type.bits;
    matrix->is_set = true;
    for (unsigned i = 0; i < count; i++) {
        matrix->is_set = matrix->is_set && !source_unset(warp, &sources[i]);
        for (unsigned lane = 0; lane < LANES; lane++)
            for (unsigned e = 0; e < packed; e++)
                matrix->at[i % bands * TILE + lane / 4][(i / bands * 4 + lane % 4) * packed + e] =
                    element(type, warp->rows[sources[i].row][lane] >> e * type.bits);
    }
}

// D = A * B + C, with B held by columns. Each sum rounds once, unlike a GPU's.
static void accumulate(Warp *warp, const Op *op, const Matrix *a, const Matrix *b, unsigned depth) {
    Scalar type = op->form->types[0];
    const Source *addends = op->in + op->in_count - op->out_count;
    Row results[TILE];
    LaneMask unset[TILE];
    for (unsigned i = 0; i < op->out_count; i++) {
        unset[i] = a->is_set && b->is_set ? source_unset(warp, &addends[i]) : ALL_LANES;
        for (unsigned lane = 0; lane < LANES; lane++) {
            const double *row = a->at[i / 2 % 2 * TILE + lane / 4];
            const double *column = b->at[i / 4 * TILE + lane % 4 * 2 + i % 2];
            double sum = element(type, warp->rows[addends[i].row][lane]);
            for (unsigned k = 0; k < depth; k++)
                sum += row[k] * column[k];
            results[i][lane] =
                type.kind == KIND_FLOAT ? float_to_bits(type, sum) : (uint64_t)(int64_t)sum;
        }
    }
    for (unsigned i = 0; i < op->out_count; i++)
        for (unsigned lane = 0; lane < LANES; lane++)
            warp_write(warp, op->out[i], lane, results[i][lane], !(unset[i] & lane_bit(lane)));
}

static void multiply_m16n8(Warp *warp, const Op *op, LaneMask lanes) {
    if (!whole_warp(warp, op, lanes))
        return;
    const Scalar *types = op->form->types;
    unsigned b_count = (op->in_count - op->out_count) / 3U, a_count = 2 * b_count;
    Matrix a = {0}, b = {0};
    gather(warp, op->in, a_count, 2, types[1], &a);
    gather(warp, op->in + a_count, b_count, 1, types[2], &b);
    accumulate(warp, op, &a, &b, b_count * 128 / types[1].bits);
}

// PTX leaves the layout of wmma's fragments open; these are laid out as mma's. Of the eight
// registers of A and B, the second four repeat the first.
static void multiply_m16n16(Warp *warp, const Op *op, LaneMask lanes) {
    if (!whole_warp(warp, op, lanes))
        return;
    Scalar half = {16, KIND_FLOAT};
    Matrix a = {0}, b = {0};
    gather(warp, op->in, 4, 2, half, &a);
    gather(warp, op->in + TILE, 4, 2, half, &b);
    accumulate(warp, op, &a, &b, 16);
}

static void load_fragment(Warp *warp, const Op *op, LaneMask lanes) {
    if (!whole_warp(warp, op, lanes))
        return;
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint64_t stride = op->in_count > 1 ? source_value(warp, &op->in[1], lane) : 16;
        Cell cells[4];
        for (unsigned i = 0; i < 4; i++) {
            uint64_t row = i % 2 * TILE + lane / 4, column = i / 2 * TILE + lane % 4 * 2;
            cells[i] = memory_locate(warp, op, lane, (row * stride + column) * 2, 4);
        }
        for (unsigned i = 0; i < op->out_count; i++) {
            uint64_t value = 0;
            bool is_set = cell_read(cells[i % 4], 0, 4, &value);
            warp_write(warp, op->out[i], lane, value, is_set);
        }
    }
}

static void store_fragment(Warp *warp, const Op *op, LaneMask lanes) {
    if (!whole_warp(warp, op, lanes))
        return;
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint64_t stride =
            op->in_count > TILE + 1 ? source_value(warp, &op->in[TILE + 1], lane) : 16;
        for (unsigned i = 0; i < TILE; i++) {
            uint64_t row = i / 2 % 2 * TILE + lane / 4,
                     column = i / 4 * TILE + lane % 4 * 2 + i % 2;
            const Source *source = &op->in[i + 1];
            cell_write(warp, op, memory_locate(warp, op, lane, (row * stride + column) * 4, 4), 0,
                       4, source_value(warp, source, lane),
                       !(source_unset(warp, source) & lane_bit(lane)));
        }
    }
}

const Semantics matrix_semantics[] = {
    {"ldmatrix.m8n8.b16", ON_ANY, "=a", load_matrices, .flow = FLOW_ALIGNED},
    {"mma.m16n8k8.row.col.f32.f16", ON_ANY, "=uut", multiply_m16n8, .flow = FLOW_ALIGNED},
    {"mma.m16n8k16.row.col.f32", ON_ANY, "=uut", multiply_m16n8, .flow = FLOW_ALIGNED},
    {"mma.m16n8k16.row.col.s32", ON_ANY, "=uut", multiply_m16n8, .flow = FLOW_ALIGNED},
    {"mma.m16n8k32.row.col.s32.s8", ON_ANY, "=uut", multiply_m16n8, .flow = FLOW_ALIGNED},
    {"wmma.load.a.row.m16n16k16.f16", ON_ANY, "=au", load_fragment, .flow = FLOW_ALIGNED},
    {"wmma.load.b.col.m16n16k16.f16", ON_ANY, "=au", load_fragment, .flow = FLOW_ALIGNED},
    {"wmma.mma.row.col.m16n16k16.f32", ON_ANY, "=uut", multiply_m16n16, .flow = FLOW_ALIGNED},
    {"wmma.store.d.row.m16n16k16.f32", ON_ANY, "atu", store_fragment, .flow = FLOW_ALIGNED},
    {0},
};
