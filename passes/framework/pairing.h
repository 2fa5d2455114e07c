// Which instructions of two straight blocks one instruction could stand for, if the operands in
// which they differ were selected first.
#pragma once

#include "ir/analysis/analyses.h"

enum { PAIRING_LONGEST_ARM = 160 };

// One of the two may be NULL.
typedef struct {
    Instr *sides[2];
} Pair;

typedef struct {
    Pair *pairs; // every instruction once, and those of each arm in their order
    unsigned count;
    unsigned matched, matched_loads;
} Pairing;

// Whether a selp, or logic on predicates, can give a register of this type.
bool pairing_can_select(Type type);
// The pairing that saves the most. An arm may be NULL; neither has a terminator, a guard or more
// than PAIRING_LONGEST_ARM instructions.
Pairing pairing_find(Analyses *analyses, Block *const arms[2], struct obstack *arena);
