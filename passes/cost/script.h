// The loops and branches of a kernel as it was given. A scenario says which way each goes, so that
// the kernel and its rewrites can be taken along the same path.
#pragma once

#include "ir/analysis/analyses.h"

typedef enum {
    CUE_NONE,
    CUE_FLAG,       // it hangs on data
    CUE_BOUNDS,     // it is taken by all work that is clear of the edges
    CUE_PASSAGE,    // the rest of the work lies on one side
    CUE_FORK,       // there are loops on both sides
    CUE_END,        // it ends its loop
    CUE_EARLY_EXIT, // it may end its loop sooner
} CueKind;

// Of one of the source's instructions. Only branches have a kind.
typedef struct {
    CueKind kind;
    unsigned loop;     // the innermost round it
    unsigned key;      // branches on one condition share it
    bool enters_taken; // which way runs the guarded work, or stays in the loop
    bool is_opposite;  // it enters where the key's first branch does not
    bool is_invariant; // it goes the same way in every trip
    bool is_ordering;  // of integers, as a bounds test is
    bool is_rare;      // a hint says that few warps enter
    // Of a load.
    bool is_flagged;  // it lies just behind a CUE_FLAG
    bool streams;     // each lane has an address of its own, which no data decides
    bool sweeps;      // and so has each block
    bool reads_again; // a loop has been through the same array, before a barrier
} Cue;

// Loop 0 stands for the code that is in none.
typedef struct {
    unsigned parent;
    unsigned height;      // 0 for an innermost loop
    unsigned most_trips;  // 0 if unknown
    uint32_t end;         // the site of its CUE_END
    bool trips_are_fixed; // at `most_trips`
    bool has_early_exit;
    bool strides; // by the number of threads, so that it is often launched to make one trip
} ScriptLoop;

typedef struct {
    GArray *loops; // ScriptLoop; a parent comes before its children
    GArray *cues;  // Cue, by ordinal
    unsigned forks;
} Script;

// Also gives each loop's header its TripMark.
Script *script_new(Analyses *analyses);
void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)

static inline const ScriptLoop *script_loop(const Script *script, unsigned loop) {
    return &g_array_index(script->loops, ScriptLoop, loop);
}

static inline const Cue *script_cue(const Script *script, uint32_t site) {
    return &g_array_index(script->cues, Cue, MIN(site, script->cues->len - 1));
}
