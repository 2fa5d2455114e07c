// One computation that gives the kth of several lifted values, for a k that is known only when the
// kernel runs. It undoes what unrolling a loop has spelled out:
//
//     f(a[i]), f(a[i + 37]), f(a[i + 74])     =>     f(a[i + 37 * k])
#pragma once

#include "ir/transform/slice.h"

enum { LONGEST_SERIES = 128 };

typedef struct {
    Slice *members; // computes the values; it must be emitted before `code`
    Slice *code;    // it loads again what `members` did, so nothing between them may write that
    Operand index;  // k: a 32-bit register
    unsigned count;
    unsigned size;    // roughly, the instructions in `code`
    GHashTable *made; // `count` instructions of `members` -> the one of `code` for them
} Series;

Series *series_new(Slice *members, Operand index, unsigned count);
void series_free(Series *series);

// Whether two instructions differ in nothing but the registers and constants that they name.
bool series_are_alike(const Function *function, const Instr *a, const Instr *b);
// `operands` are what `count` instructions that are like `user` read in one place. False if they
// follow no rule. What `*kth` needs of both slices is kept.
bool series_operand(Series *series, const Instr *user, const Operand *operands, Operand *kth);
