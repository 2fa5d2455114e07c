// Finds the regions of a function for a pass.
#pragma once

#include "ir/transform/region.h"
#include "passes/framework/pass.h"

// Calls `visit` on each chain, outer ones first. No chain holds a fence, a fallback block, a
// block of another loop, or a block that has been claimed.
void region_walk_chains(PassContext *context,
                        void (*visit)(PassContext *context, const Chain *chain));
// Keeps later chains of this pass off a region that will be rewritten.
void region_claim(PassContext *context, const Region *region);
bool region_is_claimed(const PassContext *context, const Region *region); // any part of it
// Calls `visit` on each innermost loop that is small enough and is no fallback.
void region_walk_loops(PassContext *context,
                       void (*visit)(PassContext *context, const Region *loop));
