// What a register count means for a launch.
#pragma once

#include "passes/remark.h"

enum { MOST_REGISTERS = 255 };

typedef struct {
    unsigned registers; // 0: ptxas was not asked
    unsigned spill_bytes;
    unsigned shared_bytes;
} Resources;

// The largest block that can be launched.
unsigned occupancy_max_threads(const Function *kernel, unsigned registers);
// Resident warps per multiprocessor of `sm`, for the kernel's own block size or a typical one.
unsigned occupancy_warps(const Function *kernel, unsigned sm, Resources resources);

unsigned occupancy_max_warps(unsigned sm);
// Whether it may be launched cooperatively, with all its blocks resident at once.
bool occupancy_is_cooperative(const Function *kernel);
// The most registers with which every launch works that works with `registers`.
unsigned occupancy_register_limit(const Function *kernel, unsigned registers);
// Whether every launch that worked with `before` works with `after`.
Reason occupancy_keeps_launches(const Function *kernel, Resources before, Resources after);
