// What the two halves of a replay share: the launch's memory, and the versions that run on it.
#pragma once

#include "runtime/replay/loaded.h"
#include "runtime/replay/replay.h"

// A buffer of the launch, or else a variable of the module that the launch does not mention.
typedef struct {
    char *name;
    const Buffer *buffer; // may be NULL
    uint64_t bytes;
    uint64_t live;     // 0 for a variable, which each version has for itself
    uint64_t initial;  // 0 for a variable that starts from each version's own initialiser
    uint64_t expected; // 0 if the original changes nothing here
    ByteRange changes; // what the original changes
} Region;

// Where a version finds a region. `live` is 0 for a variable that it does not have.
typedef struct {
    uint64_t live, initial;
} Place;

typedef struct {
    Loaded *loaded;
    void *function;
    Place *places;        // by region
    GPtrArray *arguments; // their bytes, with pointers filled in
} Version;

struct Replay {
    Gpu *gpu;
    const Driver *driver;
    const Launch *launch;
    GArray *regions;               // Region; the launch's buffers come first
    GArray *allocations, *results; // addresses; the second are of this original
    Version *original;
    Version *latest; // stays loaded between its comparison and its timing; may be NULL
    double microseconds;
    double recent_microseconds; // of the original, when it was last timed; 0 before that
};

static inline Region *region_at(const Replay *replay, unsigned index) {
    return &g_array_index(replay->regions, Region, index);
}

// Always returns false.
bool replay_refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool replay_copy(Replay *replay, uint64_t to, uint64_t from, uint64_t bytes, GError **error);

Version *version_load(Replay *replay, GBytes *cubin, GError **error);
void version_free(Version *version);
// Other launches share the function, so this comes before each run of starts.
bool version_configure(Replay *replay, const Version *version, GError **error);
typedef enum { RESTORE_ALL, RESTORE_VARIABLES, RESTORE_CHANGES } Restore;
bool version_restore(Replay *replay, const Version *version, Restore what, GError **error);
bool version_start(Replay *replay, const Version *version, GError **error);
