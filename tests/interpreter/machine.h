// The state of a running launch, as the instructions see it.
#pragma once

#include "tests/interpreter/program.h"

typedef uint64_t Row[LANES];

// A variable or a buffer. Gaps lie between regions, so leaving one is a fault.
typedef struct {
    const char *name;
    Space space;
    uint64_t address, bytes; // the address is generic
    bool per_thread;
    uint8_t *data;
    uint8_t *unset; // a flag for each byte; NULL where unset values may not be stored
} Region;

typedef struct {
    const Program *program;
    const Trial *trial;
    GArray *regions; // Region; the buffers come first
    unsigned threads;
    unsigned block_index[3];
    uint64_t junk; // what unset registers and memory hold
    bool guessed;  // a branch has followed junk
    uint64_t steps;
    uint64_t ordered_traffic; // the digest so far
    uint64_t ordered_writes;  // how many there have been
    GHashTable *writers;      // word -> the thread of this block that made such a write to it
    GError *error;
} Machine;

// Lanes that run together.
typedef struct {
    LaneMask lanes;
    uint32_t pc;
    bool waiting; // for other lanes, at `pc`
} Group;

// One thread's volatile and atomic accesses. A poll is one that leaves memory as it is.
typedef struct {
    GArray *log;            // may be NULL
    unsigned polls;         // since its last write
    unsigned polls_in_vain; // since anyone's
    uint64_t writes_seen;   // Machine.ordered_writes at its last poll
} Traffic;

struct Warp {
    Machine *machine;
    unsigned index;
    Row *rows;
    LaneMask *unset;      // by row: the lanes whose value is not determined
    LaneMask unspecified; // lanes for which the present pure operation has no defined result
    LaneMask live;
    Group groups[LANES];
    unsigned group_count;
    const Op *barrier; // where the warp waits for the others; may be NULL
    bool yields;       // it may be polling, so another warp should run
    LaneMask dozing;   // lanes that have polled for a while, and let the others run first
    bool overtaken;    // some have done so, and the warp has not been whole since
    GArray *copies;    // of cp.async, under way
    unsigned recent_region;
    Traffic traffic[LANES];
};

// Only the first fault is kept.
void warp_fail(Warp *warp, const Op *op, Fault fault, const char *format, ...) G_GNUC_PRINTF(4, 5);
// Runs until every lane has exited or waits, or the warp yields. False if nothing could run.
bool warp_run(Warp *warp);
// Lets through the warps of a barrier at which all have arrived. False if there is none.
bool barrier_release(Warp *warps, unsigned count);

bool memory_open(Machine *machine, const Function *kernel);
void memory_start_block(Machine *machine);
void memory_start_warp(Warp *warp);
GPtrArray *memory_close(Machine *machine); // returns the buffers

// Bytes that an access may touch. Where `data` is NULL, reads are unset and writes are dropped.
typedef struct {
    uint8_t *data, *unset;
    uint32_t name; // of the place, for volatile and atomic accesses
} Cell;

// At `offset` from a lane's address, which is the operation's first source.
Cell memory_locate(Warp *warp, const Op *op, unsigned lane, uint64_t offset, unsigned bytes);
bool cell_read(Cell cell, unsigned offset, unsigned bytes, uint64_t *value); // false if unset
void cell_write(Warp *warp, const Op *op, Cell cell, unsigned offset, unsigned bytes,
                uint64_t value, bool is_set);

// Ignores an operation that is neither volatile nor atomic.
void traffic_record(Warp *warp, const Op *op, unsigned lane, Cell cell, bool is_poll);
// Whether all these lanes have long been polling words that nobody writes.
bool traffic_waits_in_vain(const Warp *warp, LaneMask lanes);
// At the end of a block, adds the warp's accesses to the machine's digest and forgets them.
void traffic_digest(Warp *warp);

double float_from_bits(Scalar type, uint64_t bits);
uint64_t float_to_bits(Scalar type, double value);
unsigned float_compare(const Op *op, uint64_t a, uint64_t b); // gives IS_LESS and so on
// Does with constants what ptxas would: marks the approximate operations that it computes itself
// and the factors that are 1, and drops decided guards.
void program_fold(Program *program);
// Makes the additions that ptxas would fuse with a multiplication round once.
void program_fuse(Program *program);
Execute float_multiply_keeping_factors, float_fused_sum;

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_LANE(lane, lanes)                                                                 \
    for (unsigned lane##_left = (lanes), lane = 0;                                                 \
         lane##_left && (lane = (unsigned)__builtin_ctz(lane##_left), true);                       \
         lane##_left &= lane##_left - 1)
// NOLINTEND(bugprone-macro-parentheses)

static inline LaneMask lane_bit(unsigned lane) {
    return 1U << lane;
}

static inline uint64_t low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

// A source made ready for a loop over lanes. Rows may hold junk above a value's width.
typedef struct {
    const uint64_t *row;
    uint64_t mask, flip, bias;
} Reader;

static inline Reader reader_of(const Warp *warp, const Source *source) {
    uint64_t sign = source->type.kind == KIND_SIGNED ? (uint64_t)1 << (source->type.bits - 1) : 0;
    return (Reader){warp->rows[source->row], low_bits(source->type.bits), sign | source->negated,
                    sign};
}

// Extended to 64 bits as its type says.
#define READ(reader, lane) ((((reader).row[lane] & (reader).mask) ^ (reader).flip) - (reader).bias)

static inline uint64_t source_value(const Warp *warp, const Source *source, unsigned lane) {
    Reader reader = reader_of(warp, source);
    return READ(reader, lane);
}

static inline uint64_t extend(Scalar type, uint64_t value) {
    uint64_t sign = type.kind == KIND_SIGNED ? (uint64_t)1 << (type.bits - 1) : 0;
    return ((value & low_bits(type.bits)) ^ sign) - sign;
}

static inline bool is_less(Scalar type, uint64_t a, uint64_t b) {
    return type.kind == KIND_SIGNED ? (int64_t)a < (int64_t)b : a < b;
}

// The lanes in which a source is not zero, whether or not it is set.
static inline LaneMask source_truth(const Warp *warp, const Source *source) {
    Reader reader = reader_of(warp, source);
    LaneMask truth = 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        truth |= (LaneMask)(READ(reader, lane) != 0) << lane;
    return truth;
}

static inline LaneMask source_unset(const Warp *warp, const Source *source) {
    return warp->unset[source->row];
}

static inline void warp_write(Warp *warp, uint32_t row, unsigned lane, uint64_t value,
                              bool is_set) {
    warp->rows[row][lane] = value;
    warp->unset[row] = (warp->unset[row] & ~lane_bit(lane)) | (is_set ? 0 : lane_bit(lane));
}

// Defines a pure operation whose one result is `expression` of the sources a, b and c. An absent
// source repeats the first.
#define LANEWISE(name, expression)                                                                 \
    static void name(Warp *warp, const Op *op, LaneMask lanes) {                                   \
        Reader first = reader_of(warp, &op->in[0]);                                                \
        Reader second = op->in_count > 1 ? reader_of(warp, &op->in[1]) : first;                    \
        Reader third = op->in_count > 2 ? reader_of(warp, &op->in[2]) : first;                     \
        uint64_t *result = warp->rows[op->out[0]];                                                 \
        G_GNUC_UNUSED const Form *form = op->form;                                                 \
        G_GNUC_UNUSED Scalar type = form->types[0];                                                \
        FOR_EACH_LANE (lane, lanes) {                                                              \
            G_GNUC_UNUSED uint64_t a = READ(first, lane), b = READ(second, lane),                  \
                                   c = READ(third, lane);                                          \
            result[lane] = (expression);                                                           \
        }                                                                                          \
    }
