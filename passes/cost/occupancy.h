// What a register count means for a launch.
#pragma once

#include "passes/framework/remark.h"

enum { MOST_REGISTERS = 255 };

typedef struct {
    unsigned registers; // 0: ptxas was not asked
    unsigned spill_bytes;
    unsigned shared_bytes;
} Resources;

// Resident blocks of `threads` on a multiprocessor of `sm`; 0 if such a block cannot be launched.
unsigned occupancy_blocks(unsigned sm, unsigned threads, Resources resources);
// Resident warps, for the kernel's own block size or a typical one.
unsigned occupancy_warps(const Function *kernel, unsigned sm, Resources resources);
unsigned occupancy_max_warps(unsigned sm);

// Whether the largest block that the kernel's header allows can be launched.
bool occupancy_allows_any_launch(const Function *kernel, unsigned registers);
// Whether every launch that worked with `before` works with `after`. Where occupancy `shows`, as
// many blocks must fit as before, no more and no fewer.
Reason occupancy_keeps_launches(const Function *kernel, unsigned sm, Resources before,
                                Resources after, bool shows);
// The most registers with which that holds.
unsigned occupancy_register_limit(const Function *kernel, unsigned sm, Resources before,
                                  bool shows);
