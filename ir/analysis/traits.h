// What an instruction may do that shows beyond its thread. A call has the traits of all that it
// may run.
#pragma once

#include "ir/ir.h"

typedef enum {
    TRAIT_POLLS = 1 << 0,        // reads what another thread may be about to write
    TRAIT_POLLS_GLOBAL = 1 << 1, // and that thread may be in another block
    TRAIT_FENCES = 1 << 2,       // makes plain loads see such writes too
    TRAIT_READS_GRID = 1 << 3,   // the grid's size
    TRAIT_ROUNDS = 1 << 4,       // float arithmetic whose result depends on its order
    // Only of callees.
    TRAIT_MINDS_CALLER = 1 << 5, // it could behave otherwise if a call of it were copied
    TRAIT_IS_LINKED = 1 << 6,    // other files may supply it or call it
    // It is called through a pointer. For a kernel's call, the other traits may be only those of
    // the file's own functions, which are too few unless the file is the whole program.
    TRAIT_IS_ANONYMOUS = 1 << 7,
} Trait;

unsigned traits_of_instr(Module *module, const Instr *instr);
unsigned traits_of_function(const Function *function);
const char *traits_callee_name(const Instr *call); // NULL for a call through a pointer
// Whether it is a brace, a declaration or an access of the kind that stands round a call.
bool traits_passes_parameters(const Instr *instr);
// Whether it is a call that may be copied like arithmetic, or belongs with a call's parameters.
bool traits_is_plain_call(Module *module, const Instr *instr);
// Whether it goes to printf or to a failed assert, which the driver supplies.
bool traits_call_reports(Module *module, const Instr *call);
