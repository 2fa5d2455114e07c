// IEEE divisions, reciprocals and square roots as straight code, with one check for any number of
// them. They are exact wherever it passes; tests/gpu/exact_fast_paths.cu shows it.
#pragma once

#include "ir/build.h"

bool has_fast_path(const Instr *instr);

// Makes `least`, the register in which the check is gathered.
Operand fast_paths_begin(const Builder *builder);
// Replaces the instruction. A large divisor is an f32 of at least 2^-40.
void fast_paths_take(Function *function, Instr *instr, bool has_large_divisor, Operand least);
Operand fast_paths_were_exact(const Builder *builder, Operand least);
