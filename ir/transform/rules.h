// Rewrites single instructions by the rows of rules.def. Sources are compared by their registers,
// and keep their values.
#pragma once

#include "ir/build.h"

// Whether it is arithmetic on integers or predicates of a kind that the rules know. Any source of
// such an instruction may be made a constant, or a predicate negated, if the rules then run.
bool rules_cover(const Function *function, const Instr *instr);

enum { NO_RULE = -1 };
// Applies the first row that matches a covered instruction, and returns its index.
int rules_apply(Function *function, Instr *instr, bool in_copy);
int rules_count(void);

// Makes a covered instruction a mov of a register or a constant; it keeps its place and its guard.
void rules_make_move(Function *function, Instr *instr, Operand source);
// A constant as an operand of this width reads it: sign-extended, and -1 for true.
int64_t rules_constant(int64_t number, unsigned bits);
