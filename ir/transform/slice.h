// Straight code that is not yet in the function. Each register in it is fresh and written by one
// instruction, so equal instructions are shared and unused ones are dropped.
#pragma once

#include "ir/analysis/affine.h"
#include "ir/build.h"

typedef struct Slice Slice;
// `origin` lends its source position to what is built; it may be NULL.
Slice *slice_new(Function *function, const Instr *origin);
void slice_free(Slice *slice);

const Builder *slice_builder(const Slice *slice);
// Gives `instr` fresh results and appends it, or returns an equal instruction that is there.
const Instr *slice_add(Slice *slice, Instr *instr);
// Like build_result, but shared with an equal instruction.
Operand slice_result(Slice *slice, Type type, const char *mnemonic, const Operand *sources,
                     unsigned count);
// The instruction that writes a register, or NULL if it comes from outside.
const Instr *slice_definition(Slice *slice, Operand operand);
// How many loads an instruction waits for, one after another.
unsigned slice_depth(Slice *slice, const Instr *instr);

// For reading its registers as sums of those that come from outside.
AffineScope slice_affine(Slice *slice);

// Keeping an instruction keeps all that it needs.
void slice_keep(Slice *slice, const Instr *instr);
void slice_keep_operand(Slice *slice, Operand operand);
bool slice_is_kept(Slice *slice, const Instr *instr);
// Inserts what has been kept since the last call, ordered by depth so that independent loads go out
// together.
void slice_emit(Slice *slice, const Builder *at);
