// Machine code for replays, where that is not simply what ptxas makes of the one kernel.
#pragma once

#include "ir/ir.h"
#include "toolchain/ptxas.h"

// Whether `test` holds for an instruction of the kernel or, if that calls, of any device function.
bool runnable_has(const Function *kernel, bool (*test)(const Instr *instr));

// ptxas numbers functions by all the kernels that it assembles, and the program's memory may hold
// those numbers.
bool runnable_needs_whole_module(const Function *kernel);
// Assembles `text`, a form of the kernel's module.
GBytes *runnable_assemble(const Ptxas *ptxas, const Function *kernel, const GString *text,
                          GError **error);
// `version` is a kernel or a rewrite of it. With `integer_sums`, it is as integer_sums_make leaves
// it.
GBytes *runnable_build(const Ptxas *ptxas, const Function *version, bool integer_sums,
                       GError **error);
