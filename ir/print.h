// IR to text.
#pragma once

#include "ir/ir.h"

// The module's own text, with each function of `replacements` (copies of the module's functions,
// in the module's order; may be NULL) printed in place of its original.
void ir_print_module(GString *out, const Module *module, const GPtrArray *replacements);
// As above, but prints every function from the IR and drops what lies between statements.
void ir_reprint_module(GString *out, const Module *module, const GPtrArray *replacements);

typedef enum { PRINT_ALL, PRINT_WITHOUT_DEBUG_INFO } PrintDetail;
void ir_print_function(GString *out, const Function *function, PrintDetail detail);
// Where an instruction starts in a text.
typedef struct {
    const Instr *instr;
    size_t position;
} Placement;
// Prints all, and appends a Placement for each instruction.
void ir_print_placing(GString *out, const Function *function, GArray *placements);
// One line's worth, with no indentation and no newline.
void ir_print_instr(GString *out, const Function *function, const Instr *instr);
void ir_print_label(GString *out, const Function *function, const Block *block);
