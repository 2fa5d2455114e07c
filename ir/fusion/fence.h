// The float fence: what makes a function's floats safe to rewrite, before any pass sees it.
//
// ptxas fuses and folds by block structure, so a copy of a path could give other bits. The fence
//  - pins each product and sum as ptxas would have had it (webs.h, pins.h);
//  - hides the operands that a copy could turn into constants, wherever ptxas would then compute
//    otherwise than the hardware (veil.h);
//  - marks what cannot be pinned INSTR_FRAGILE, from the product to its last use. Passes leave
//    such a stretch in its shape.
//
// All of this rests on a model of ptxas, so the engine compares the machine code of every float
// instruction before and after (engine/assay.h). Where it cannot, nothing that reaches a sum is
// pinned, and a stretch that distant code could sway is the whole function.
#pragma once

#include <stdbool.h>

typedef struct Analyses Analyses;

typedef struct {
    bool rests_on_model; // ptxas had a choice, and may make another for another GPU
    bool hides_operands; // which is right only if ptxas folded none of them in the original
    bool is_uncheckable; // the machine code would not show a change, so nothing may be rewritten
} Fence;

Fence fence_raise(Analyses *analyses, bool will_be_vetted);
