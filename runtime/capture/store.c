#include "runtime/capture/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/launch/launch.h"
#include "toolchain/write_all.h"

struct Store {
    char *folder;
    const char *process;
    uint64_t limit;
    _Atomic uint64_t *written; // by all processes
    GMutex lock;               // for the rest
    unsigned file_count;
    GHashTable *latest; // address -> the Extent of what was last there
};

static void *map_counter(const char *folder) {
    g_autofree char *path = g_build_filename(folder, STORE_COUNTER_FILE, NULL);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return MAP_FAILED;
    void *counter = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return counter;
}

Store *store_new(const char *folder, const char *process, uint64_t limit, GError **error) {
    void *counter = map_counter(folder);
    if (counter == MAP_FAILED) {
        stored_fail(error, "cannot map a file in %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    Store *store = g_new0(Store, 1);
    store->folder = g_strdup(folder);
    store->process = process;
    store->written = counter;
    store->limit = limit;
    store->latest = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return store;
}

uint64_t store_limit(const Store *store) {
    return store->limit;
}

uint64_t store_room(Store *store) {
    return store->limit - atomic_load(store->written);
}

bool store_overflows(const Store *store, GError **error) {
    return stored_fail(error, "it needs more than is left of --capture-limit (%" PRIu64 " MiB)",
                       store->limit >> 20);
}

void store_file_close(StoreFile *file) {
    if (file->number && file->descriptor >= 0)
        close(file->descriptor);
    *file = (StoreFile){0};
}

static char *file_name(const Store *store, unsigned number) {
    return g_strdup_printf("%s-%u.bin", store->process, number - 1);
}

static char *file_path(const Store *store, unsigned number) {
    g_autofree char *name = file_name(store, number);
    return g_build_filename(store->folder, name, NULL);
}

static bool is_kept(Store *store, uint64_t address, const void *data, size_t bytes,
                    Extent *extent) {
    g_mutex_lock(&store->lock);
    const Extent *latest = g_hash_table_lookup(store->latest, GSIZE_TO_POINTER(address));
    *extent = latest ? *latest : (Extent){0};
    g_mutex_unlock(&store->lock);
    if (extent->bytes != bytes)
        return false;
    g_autofree char *path = file_path(store, extent->file);
    const Part part = {.file = path, .position = extent->position};
    // Pages that differ mostly do so from the start, so they are compared in small steps.
    char step[1 << 16];
    size_t done = 0;
    for (size_t size = 0; done < bytes; done += size) {
        size = MIN(sizeof step, bytes - done);
        if (!part_read(&part, done, step, size, NULL) ||
            memcmp(step, (const char *)data + done, size) != 0)
            break;
    }
    return done == bytes;
}

static bool take_room(Store *store, StoreFile *file, size_t bytes) {
    uint64_t written = atomic_load(store->written);
    do {
        if (bytes > store->limit - written)
            return false;
    } while (!atomic_compare_exchange_weak(store->written, &written, written + bytes));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    if (!file->number) {
        file->number = ++store->file_count;
        g_autofree char *path = file_path(store, file->number);
        file->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    return true;
}

bool store_keep(Store *store, StoreFile *file, uint64_t address, const void *data, size_t bytes,
                Extent *extent, GError **error) {
    const char *text = data;
    if (bytes == DEVICE_PAGE_BYTES && !*text && memcmp(text, text + 1, bytes - 1) == 0) {
        *extent = (Extent){.bytes = (uint32_t)bytes};
        return true;
    }
    if (is_kept(store, address, data, bytes, extent))
        return true;
    if (!take_room(store, file, bytes))
        return store_overflows(store, error);
    if (file->descriptor < 0 || !write_all(file->descriptor, data, bytes, SIGXFSZ))
        return stored_fail(error, "cannot write in %s: %s", store->folder, g_strerror(errno));
    *extent = (Extent){file->number, (uint32_t)bytes, file->length};
    file->length += bytes;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    g_hash_table_insert(store->latest, GSIZE_TO_POINTER(address),
                        g_memdup2(extent, sizeof *extent));
    return true;
}

static bool is_whole_file(const Store *store, unsigned number, uint64_t bytes) {
    g_autofree char *path = file_path(store, number);
    struct stat status;
    return stat(path, &status) == 0 && (uint64_t)status.st_size == bytes;
}

void store_describe(const Store *store, const Extent *extents, size_t count, json_t *buffer) {
    g_autoptr(json_t) parts = json_array();
    uint64_t offset = 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        const Extent *start = &extents[first];
        uint64_t bytes = 0;
        for (; next < count && extents[next].file == start->file &&
               (!start->file || extents[next].position == start->position + bytes);
             next++)
            bytes += extents[next].bytes;
        g_autofree char *name = start->file ? file_name(store, start->file) : NULL;
        if (name && next - first == count && is_whole_file(store, start->file, bytes))
            json_object_set_new(buffer, "file", json_string(name));
        else if (name)
            json_array_append_new(parts, json_pack("{sI sI ss sI}", "offset", (json_int_t)offset,
                                                   "bytes", (json_int_t)bytes, "file", name,
                                                   "position", (json_int_t)start->position));
        offset += bytes;
    }
    json_object_set_new(buffer, "count", json_integer((json_int_t)offset));
    if (json_array_size(parts))
        json_object_set(buffer, "parts", parts);
}
