#include "runtime/capture/pointers.h"

#include <string.h>

#include "runtime/replay/driver.h"

struct Pointers {
    GMutex lock;
    GHashTable *pages;
    uint64_t lowest, highest;
};

Pointers *pointers_new(void) {
    Pointers *pointers = g_new0(Pointers, 1);
    pointers->pages = g_hash_table_new(NULL, NULL);
    pointers->lowest = UINT64_MAX;
    return pointers;
}

void pointers_see_memory(Pointers *pointers, uint64_t address, uint64_t bytes) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pointers->lock);
    pointers->lowest = MIN(pointers->lowest, address);
    pointers->highest = MAX(pointers->highest, address + bytes);
    for (uint64_t at = address / DEVICE_PAGE_BYTES; at <= (address + bytes) / DEVICE_PAGE_BYTES;
         at++)
        g_hash_table_add(pointers->pages, GSIZE_TO_POINTER(at));
}

GArray *pointers_find(Pointers *pointers, const void *data, size_t bytes) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pointers->lock);
    uint64_t word = 0, lowest = pointers->lowest, span = pointers->highest - lowest;
    GArray *found = g_array_new(false, false, sizeof word);
    for (size_t at = 0; at + sizeof word <= bytes; at += sizeof word) {
        memcpy(&word, (const char *)data + at, sizeof word);
        if (word - lowest <= span &&
            g_hash_table_contains(pointers->pages, GSIZE_TO_POINTER(word / DEVICE_PAGE_BYTES)))
            g_array_append_vals(found, (const char *)data + at, 1);
    }
    return found;
}
