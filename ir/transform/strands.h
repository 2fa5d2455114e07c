// One thread does the work of its like in several neighbouring blocks, one after another.
#pragma once

#include "ir/transform/region.h"

// Whether the threads of `kernel`, the whole or a version of it, never deal with each other, and
// can be told another number for their block.
Reason strands_legality(Analyses *analyses, const Region *kernel);
// `count` is a power of two. A grid of fewer than `least_blocks` runs the original, as do the
// blocks at the end of a row that do not fill a group.
void strands_make(Function *function, const Region *kernel, unsigned count, unsigned least_blocks);
