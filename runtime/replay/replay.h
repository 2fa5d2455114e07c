// Runs one launch with several versions of its kernel, each from the same memory.
//
//     replay = replay_new(gpu, launch, original_cubin, &error);
//     replay_compare(replay, rewritten_cubin, NULL, &difference, &error);
#pragma once

#include "runtime/launch/launch.h"
#include "runtime/replay/compare.h"
#include "runtime/replay/gpu.h"

typedef struct Replay Replay;

// Runs `original`, a cubin, and keeps the memory that it leaves. `launch` must outlive the result.
Replay *replay_new(Gpu *gpu, const Launch *launch, GBytes *original, GError **error);
// Makes another cubin the original; the launch's memory stays on the device. After a failure the
// replay is only to be freed.
bool replay_set_original(Replay *replay, GBytes *original, GError **error);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

// How long the original took when it first ran.
double replay_microseconds(const Replay *replay);
// What the original left in a buffer or a module variable.
GBytes *replay_result(Replay *replay, const char *name, GError **error);
// The names of the buffers and variables that the original changed; the array alone is to be freed.
GPtrArray *replay_outputs(const Replay *replay);

// Runs `cubin` and compares all memory with the original's: bit for bit if `tolerance` is NULL.
// `*difference` receives the first difference, or NULL. False if the kernel could not be run.
bool replay_compare(Replay *replay, GBytes *cubin, const Tolerance *tolerance,
                    Difference **difference, GError **error);

typedef struct {
    unsigned least, most;
    double seconds; // rounds are added while they fit in this
    bool cold;      // empty L2 before each timed launch
    bool wanders;   // the kernel may write elsewhere than in its first run
    bool alone;     // the original is not run: its latest time stands for it
} Rounds;

// Times the original and `cubin` in turns. Appends a double to each array a round: microseconds.
bool replay_time(Replay *replay, GBytes *cubin, const Rounds *wanted, GArray *original_times,
                 GArray *times, GError **error);
