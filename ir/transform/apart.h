// Tests at run time that two accesses share no byte. Each function gives a predicate, perhaps
// constant, that implies it; or OPERAND_NONE if there is no telling.
#pragma once

#include "ir/transform/slice.h"

// For two [addresses] in one state space.
Operand apart_addresses(Slice *slice, Operand a, int64_t a_bytes, Operand b, int64_t b_bytes);
// Whether their kinds allow apart_accesses.
bool apart_is_testable(const Instr *load, const Instr *writer);
// `from` and `to` are their addresses as the slice has them; OPERAND_NONE where it does not.
Operand apart_accesses(Slice *slice, const Instr *load, Operand from, const Instr *writer,
                       Operand to);
