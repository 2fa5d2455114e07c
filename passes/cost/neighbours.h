// Finds accesses that lie at a constant distance from one of the last few.
#pragma once

#include "ir/analysis/analyses.h"

enum { RECENT_ACCESSES = 8, SECTOR_BYTES = 32 };

typedef struct {
    const Instr *accesses[RECENT_ACCESSES];
    unsigned count;
} RecentAccesses;

static inline void neighbours_add(RecentAccesses *recent, const Instr *access) {
    recent->accesses[recent->count++ % RECENT_ACCESSES] = access;
}

// The latest that comes before `access` in the same trip, and how far that lies from it; or NULL.
const Instr *neighbours_find(Analyses *analyses, const RecentAccesses *recent, const Instr *access,
                             int64_t *distance);

// Whether none of `served` lies in the sector of `access`, which then joins them.
bool neighbours_opens_sector(Analyses *analyses, RecentAccesses *served, const Instr *access);

// Most of the time, that is.
static inline bool neighbours_share_sector(int64_t distance) {
    return distance > -SECTOR_BYTES && distance < SECTOR_BYTES;
}
