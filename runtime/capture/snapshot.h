// Copies all the memory that a launch can reach: what its arguments and its module's variables
// point to, what that points to, and so on.
#pragma once

#include "engine/formats/stored.h"
#include "runtime/replay/driver.h"

// Where buffers' contents go, and which addresses have ever been allocated. Threads may share one.
typedef struct Store Store;
Store *store_new(const char *folder, uint64_t max_bytes);
void store_see_memory(Store *store, uint64_t address, uint64_t bytes);

typedef struct {
    const Driver *driver;
    void *stream, *module;
    const GPtrArray *variables; // the module's; may be NULL
    const GPtrArray *arguments; // GBytes
} Subject;

// Sets "buffers" and "arguments" in `launch`, and adds static sentences on what a replay will do
// differently to `notes`.
bool snapshot_take(Store *store, const Subject *subject, json_t *launch, GPtrArray *notes,
                   GError **error);
