// Checks what every pass must keep true of a function.
#pragma once

#include "ir/ir.h"

// NULL if all is well; otherwise what is wrong and where, to be freed.
char *ir_verify(const Function *function);
bool ir_has_legal_operand_count(const Instr *instr);
