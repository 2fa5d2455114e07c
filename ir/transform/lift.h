// Computes, at the start of a region, what the region would compute later.
//
// Asked for a value, the lifter copies the instructions behind it into fresh registers. Arithmetic
// runs unguarded, a merge becomes a selp, and a load runs under its path predicate unless it is
// proved to be in bounds. In a loop it can look any number of trips ahead. Equal work is shared.
// The function is untouched until lifter_emit, so a pass can try, price and walk away.
#pragma once

#include "ir/transform/region.h"
#include "ir/transform/slice.h"

typedef enum {
    LIFT_NO_LOADS,    // but from parameters
    LIFT_FIRST_LOADS, // those that lift_instr names, if they depend on no other
    LIFT_ALL_LOADS,
} LoadPolicy;

typedef struct Lifter Lifter;
Lifter *lifter_new(Analyses *analyses, const Region *region, LoadPolicy policy);
void lifter_free(Lifter *lifter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lifter, lifter_free)
// Lets a load cross the region's fences if `check` finds that they do not order it.
typedef Reason (*FenceCheck)(Analyses *analyses, const Region *region, const Instr *load);
void lifter_cross_fences(Lifter *lifter, FenceCheck check);

// `operand` belongs to an instruction of the region, or is a guard there.
Reason lift_operand(Lifter *lifter, const Operand *operand, unsigned trip, Operand *early);
// `copy` has the early results as its written operands.
Reason lift_instr(Lifter *lifter, Instr *instr, unsigned trip, const Instr **copy);
// Lifts a load even over stores that may alias it. Its result is good only where `*safe`, which
// is narrowed to say so, holds; nothing that is lifted later can depend on it.
Reason lift_load_checked(Lifter *lifter, Instr *load, const Instr **copy, Operand *safe);

// The lifted code. Only what is kept there is priced and emitted.
Slice *lifter_slice(const Lifter *lifter);

// Inserts the code before the region's start.
void lifter_emit(Lifter *lifter, const Region *region);
// Replaces each instruction whose copy for the first trip is kept. Keeps `region->start` valid.
void lifter_replace_originals(Lifter *lifter, Region *region);
// Both of the above.
void lifter_commit(Lifter *lifter, Region *region);
// Replaces `original` by movs from the results of `copy`; returns what now stands in its place.
Instr *lift_replace(Function *function, Instr *original, const Instr *copy);
