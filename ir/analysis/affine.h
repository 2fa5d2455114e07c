// Integers as sums of a few terms and a constant, modulo their width, however they are spelled:
//
//     ((i + 1) << 2) + base,  base - i * -4 + 4     =>     base + 4 * i + 4
//
// The latest term is always opened first, so what two sums share cancels before it is taken apart.
#pragma once

#include "ir/analysis/integers.h"
#include "ir/analysis/ranges.h"

enum { AFFINE_MOST_TERMS = 12 };

// The code in which operands are looked up.
typedef struct {
    const Function *function;
    const Ranges *ranges; // may be NULL; they prove bits disjoint and widenings exact
    // The instruction that writes a register operand, or NULL to keep it whole. Without this
    // function, it is that of the operand's value.
    const Instr *(*definition)(void *data, const Operand *operand);
    void *data;
    bool by_register; // there are no values: a register is written once, after those before it
} AffineScope;

// coefficient * (operand & mask)
typedef struct {
    Operand operand;            // a register, a symbol or a special register
    Type widened_from;          // how a narrower operand is extended first; else TYPE_NONE
    uint64_t mask, coefficient; // sign-extended from the sum's width
    bool is_final;              // it cannot be opened
} AffineTerm;

typedef struct {
    unsigned bits, count;
    int64_t constant; // sign-extended
    AffineTerm terms[AFFINE_MOST_TERMS];
} Affine;

static inline bool affine_is_masked(const AffineTerm *term) {
    return term->mask != UINT64_MAX;
}

// An [address] counts with its offset.
Affine affine_of(const AffineScope *scope, const Operand *operand, unsigned bits);
// The same by steps: the operand as one term, and then one instruction at a time. Opening returns
// that instruction, or NULL once there is none.
Affine affine_begin(const AffineScope *scope, const Operand *operand, unsigned bits);
const Instr *affine_open(const AffineScope *scope, Affine *sum);

// Adds `factor` times `other`. False, and `sum` is spoilt, if the terms are too many.
bool affine_add(Affine *sum, const Affine *other, int64_t factor);
// Whether `a` is `factor` times `b` plus a constant, which is then `*offset`.
bool affine_is_offset(const Affine *a, const Affine *b, int64_t factor, int64_t *offset);

// The least and the greatest that the sum would be if it did not wrap round; false if not known.
bool affine_bounds(const AffineScope *scope, const Affine *sum, int64_t *min, int64_t *max);

// Whether a - b is a constant. Values of a loop are taken to be those of one trip.
bool affine_distance(const AffineScope *scope, const Operand *a, const Operand *b, unsigned bits,
                     int64_t *distance);
// Likewise for two [addresses] in one state space, in bytes.
bool affine_address_distance(const AffineScope *scope, const Operand *a, const Operand *b,
                             int64_t *distance);

// A merge in a loop's header that is `start` plus one `step` for each trip before this one.
typedef struct {
    const Value *start;
    Affine step; // of what is known before the loop
} Recurrence;
// The loop must have one entry and one back edge.
bool affine_recurrence(const AffineScope *scope, const Value *merge, Recurrence *recurrence);
