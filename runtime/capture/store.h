// Where captured memory goes, a page at a time. A page is written only if it has changed since it
// was last kept, and a whole page of zeros not at all. Threads may share a store.
#pragma once

#include "engine/formats/stored.h"
#include "runtime/replay/driver.h"

typedef struct Store Store;
// The processes of a program share the limit, through a uint64_t in this file of the folder.
#define STORE_COUNTER_FILE "written"
// `process` is as for journal_open.
Store *store_new(const char *folder, const char *process, uint64_t limit, GError **error);
uint64_t store_limit(const Store *store);
uint64_t store_room(Store *store);
// Always returns false.
bool store_overflows(const Store *store, GError **error);

// The file that one buffer's new pages go to; it is made when the first comes.
typedef struct {
    unsigned number; // 0 until then
    int descriptor;
    uint64_t length;
} StoreFile;
void store_file_close(StoreFile *file);

typedef struct {
    unsigned file; // 0: zeros
    uint32_t bytes;
    uint64_t position;
} Extent;

// `data` lies at `address` on the device, within one page.
bool store_keep(Store *store, StoreFile *file, uint64_t address, const void *data, size_t bytes,
                Extent *extent, GError **error);
// Sets the "count" and the "file" or "parts" of a buffer that is made of these extents.
void store_describe(const Store *store, const Extent *extents, size_t count, json_t *buffer);
