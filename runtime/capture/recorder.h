// Inside the user's program: chooses launches and writes them down. Any thread may call.
#pragma once

#include "runtime/replay/driver.h"

typedef struct Recorder Recorder;

// A launch that the program is about to make. At most one of the last two is given.
typedef struct {
    const char *kernel;
    void *function; // a CUfunction or a CUkernel
    void *stream;
    unsigned grid[3], block[3], cluster[3], shared_bytes;
    bool cooperative;
    void **arguments;
    const char *packed_arguments;
} PendingLaunch;

// NULL if this process was not started by a capture.
Recorder *recorder_new(void);
const char *recorder_toolkit(const Recorder *recorder); // may be NULL

void recorder_see_module(Recorder *recorder, const void *cubin, size_t bytes);
void recorder_see_memory(Recorder *recorder, uint64_t address, uint64_t bytes);
void recorder_see_launch(Recorder *recorder, const PendingLaunch *launch);
void recorder_see_occupancy_query(Recorder *recorder);
// Each text is recorded once.
void recorder_note(Recorder *recorder, const char *text);
// Makes the whole capture fail.
void recorder_fail(Recorder *recorder, const char *cause);
