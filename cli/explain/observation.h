// The launch by which a kernel is explained: the one that stands for most of its time.
#pragma once

#include "cli/shared/session.h"

typedef struct {
    const Launch *launch; // NULL if there is none
    Capacity gpu;
    double microseconds;    // of one such launch; 0 if it could not be timed
    bool is_replayed;       // that time is of a replay, and not from the program's own run
    double share;           // of the kernel's time
    KernelProfile *profile; // of this launch alone, if the kernel has others; may be NULL
} Observation;

Observation observation_make(const Session *session, const Subject *subject, bool wants_profile);
void observation_clear(Observation *observation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Observation, observation_clear)

enum { LANES = 32 };

static inline double launch_volume(const unsigned size[3]) {
    return (double)size[0] * size[1] * size[2];
}

static inline unsigned launch_warps_per_block(const Launch *launch) {
    return ((unsigned)launch_volume(launch->block) + LANES - 1) / LANES;
}

// In bytes a second; 0 if the driver does not tell. Data moves on both edges of the clock.
static inline double dram_bandwidth(const Capacity *gpu) {
    return 2e3 * gpu->memory_kilohertz * gpu->memory_bus_bits / 8;
}
