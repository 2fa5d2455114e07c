// Copies the memory that a launch can reach: what its arguments and its module's variables point
// to, what that points to, and so on.
#pragma once

#include "runtime/capture/modules.h"
#include "runtime/capture/pointers.h"
#include "runtime/capture/store.h"
#include "runtime/capture/variables.h"

// What all snapshots of a process share.
typedef struct {
    const Driver *driver;
    Modules *modules;
    Variables *variables;
    Pointers *pointers;
    Store *store;
} Archive;

typedef struct Snapshot Snapshot;

// Asks the driver all that may make it load code, which it cannot do while a graph is held up.
// `arguments` holds GBytes.
Snapshot *snapshot_new(const Archive *archive, const LoadedKernel *kernel, GPtrArray *arguments,
                       uint64_t threads);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
// How much it is to copy, as far as is known.
uint64_t snapshot_bytes(const Snapshot *snapshot);

// Copies through `stream`, and sets "buffers" and "arguments" in `launch`.
bool snapshot_take(Snapshot *snapshot, void *stream, json_t *launch, GError **error);
// Static sentences on what a replay will do differently.
const GPtrArray *snapshot_notes(const Snapshot *snapshot);
