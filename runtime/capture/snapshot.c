// Any word that falls within an allocation is taken for a pointer. A word that only looks like one
// costs a needless buffer and no more, because buffers keep their addresses and no word is changed.
#include "runtime/capture/snapshot.h"

#include <cuda.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#undef cuModuleGetGlobal // cuda.h's renaming would reach the members of Driver
#undef cuMemGetAddressRange

enum { GRANULE_BITS = 21, WORD = sizeof(uint64_t) };

// Neither lock is held across a call to the driver.
struct Store {
    char *folder;
    uint64_t max_bytes;
    GMutex file_lock; // for the next three
    uint64_t written;
    unsigned file_count;
    GHashTable *files; // address -> the file of what was last there
    GMutex lock;       // for the rest
    GHashTable *granules;
    uint64_t lowest, highest;
};

typedef struct {
    char *name;
    uint64_t address, bytes;
    bool is_variable;
    GBytes *contents; // NULL for a variable that is left out
} Piece;

typedef struct {
    Store *store;
    const Subject *subject;
    GPtrArray *pieces; // variables first
    GTree *by_address;
    uint64_t bytes;
    GPtrArray *notes;
} Snapshot;

Store *store_new(const char *folder, uint64_t max_bytes) {
    Store *store = g_new0(Store, 1);
    store->folder = g_strdup(folder);
    store->max_bytes = max_bytes;
    store->files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    store->granules = g_hash_table_new(NULL, NULL);
    store->lowest = UINT64_MAX;
    g_mutex_init(&store->file_lock);
    g_mutex_init(&store->lock);
    return store;
}

void store_see_memory(Store *store, uint64_t address, uint64_t bytes) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    store->lowest = MIN(store->lowest, address);
    store->highest = MAX(store->highest, address + bytes);
    for (uint64_t at = address >> GRANULE_BITS; at <= (address + bytes) >> GRANULE_BITS; at++)
        g_hash_table_add(store->granules, GSIZE_TO_POINTER(at));
}

// The aligned words of `contents` that are worth a question to the driver.
static GArray *likely_pointers(Store *store, GBytes *contents) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    GArray *found = g_array_new(false, false, WORD);
    const uint64_t *words = g_bytes_get_data(contents, NULL);
    for (size_t i = 0, count = g_bytes_get_size(contents) / WORD; i < count; i++) {
        if (words[i] >= store->lowest && words[i] <= store->highest &&
            g_hash_table_contains(store->granules, GSIZE_TO_POINTER(words[i] >> GRANULE_BITS)))
            g_array_append_val(found, words[i]);
    }
    return found;
}

static void piece_free(void *data) {
    Piece *piece = data;
    g_free(piece->name);
    g_bytes_unref(piece->contents);
    g_free(piece);
}

static int place_of_address(const void *key, const void *wanted) {
    const Piece *piece = key;
    uint64_t address = *(const uint64_t *)wanted;
    return address < piece->address ? -1 : address - piece->address >= piece->bytes;
}

static int piece_order(const void *left, const void *right) {
    const Piece *a = left;
    const Piece *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static Piece *piece_at(const Snapshot *snapshot, uint64_t address) {
    return g_tree_search(snapshot->by_address, place_of_address, &address);
}

static void add_piece(Snapshot *snapshot, Piece piece) {
    Piece *added = g_memdup2(&piece, sizeof piece);
    g_ptr_array_add(snapshot->pieces, added);
    g_tree_insert(snapshot->by_address, added, added);
    snapshot->bytes += piece.bytes;
}

static uint64_t attribute(const Snapshot *snapshot, CUpointer_attribute which, uint64_t address) {
    uint64_t value = 0;
    snapshot->subject->driver->cuPointerGetAttribute(&value, (int)which, address);
    return value;
}

// Grows an allocation over the mappings next to it in the same reservation, across which an
// allocator such as PyTorch's expandable one lays single buffers.
static void take_in_neighbours(const Snapshot *snapshot, Piece *piece) {
    const Driver *driver = snapshot->subject->driver;
    uint64_t first = attribute(snapshot, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, piece->address);
    uint64_t last = first + attribute(snapshot, CU_POINTER_ATTRIBUTE_RANGE_SIZE, piece->address);
    uint64_t end = piece->address + piece->bytes;
    uint64_t base = 0;
    size_t bytes = 0;
    while (first && piece->address > first &&
           !driver->cuMemGetAddressRange(&base, &bytes, piece->address - 1))
        piece->address = base;
    while (end < last && !driver->cuMemGetAddressRange(&base, &bytes, end))
        end = base + bytes;
    piece->bytes = end - piece->address;
}

// Adds the allocation that holds `address`, if there is one and it is new. `name` may be NULL.
static void follow(Snapshot *snapshot, uint64_t address, const char *name) {
    Piece piece = {0};
    size_t bytes = 0;
    if (!address || piece_at(snapshot, address) ||
        snapshot->subject->driver->cuMemGetAddressRange(&piece.address, &bytes, address))
        return;
    piece.bytes = bytes;
    take_in_neighbours(snapshot, &piece);
    piece.name = name ? g_strdup(name) : g_strdup_printf("0x%" PRIx64, piece.address);
    add_piece(snapshot, piece);
    if (attribute(snapshot, CU_POINTER_ATTRIBUTE_IS_MANAGED, address))
        g_ptr_array_add(snapshot->notes, "its managed memory is replayed as device memory");
    else if (attribute(snapshot, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CU_MEMORYTYPE_HOST)
        g_ptr_array_add(snapshot->notes, "its host memory is replayed as device memory");
}

static void add_variables(Snapshot *snapshot) {
    const Subject *subject = snapshot->subject;
    for (unsigned i = 0; subject->variables && i < subject->variables->len; i++) {
        const char *name = subject->variables->pdata[i];
        uint64_t address = 0;
        size_t bytes = 0;
        if (subject->driver->cuModuleGetGlobal(&address, &bytes, subject->module, name))
            continue;
        add_piece(snapshot, (Piece){g_strdup(name), address, bytes, true, NULL});
        store_see_memory(snapshot->store, address, bytes);
    }
}

static json_t *hex_field(const guint8 *data, size_t bytes) {
    g_autoptr(GString) hex = g_string_new(NULL);
    for (size_t i = 0; i < bytes; i++)
        g_string_append_printf(hex, "%02x", data[i]);
    return json_pack("{ss}", "bytes", hex->str);
}

// A variable moves from one module to the next, so a pointer to one is written by name.
static json_t *read_argument(Snapshot *snapshot, unsigned index) {
    size_t size = 0;
    const guint8 *data = g_bytes_get_data(snapshot->subject->arguments->pdata[index], &size);
    json_t *fields = json_array();
    size_t written = 0;
    // A packed struct can hold a pointer at any offset.
    for (size_t at = 0; at + WORD <= size; at++) {
        uint64_t word = 0;
        memcpy(&word, data + at, WORD);
        g_autofree char *name = size == WORD ? g_strdup_printf("argument %u", index)
                                             : g_strdup_printf("argument %u+%zu", index, at);
        follow(snapshot, word, name);
        const Piece *piece = piece_at(snapshot, word);
        if (!piece || !piece->is_variable || at % WORD || size % WORD)
            continue;
        if (at > written)
            json_array_append_new(fields, hex_field(data + written, at - written));
        json_array_append_new(fields, json_pack("{ss sI}", "buffer", piece->name, "offset",
                                                (json_int_t)(word - piece->address)));
        written = at + WORD;
    }
    if (size > written)
        json_array_append_new(fields, hex_field(data + written, size - written));
    return fields;
}

static bool too_large(const Store *store, GError **error) {
    return stored_fail(error, "it needs more than is left of --capture-limit (%" PRIu64 " MiB)",
                       store->max_bytes >> 20);
}

// The copy goes into the launch's own stream, so it sees just what the launch will.
static bool download(Snapshot *snapshot, Piece *piece, GError **error) {
    const Subject *subject = snapshot->subject;
    void *data = snapshot->bytes <= snapshot->store->max_bytes ? g_try_malloc(piece->bytes) : NULL;
    if (!data)
        return too_large(snapshot->store, error);
    piece->contents = g_bytes_new_take(data, piece->bytes);
    int status = subject->driver->cuMemcpyAsync(GPOINTER_TO_SIZE(data), piece->address,
                                                piece->bytes, subject->stream);
    status = status ? status : subject->driver->cuStreamSynchronize(subject->stream);
    return driver_check(subject->driver, status, "its memory cannot be read", error);
}

static bool follow_contents(Snapshot *snapshot, Piece *piece, GError **error) {
    g_autoptr(GArray) pointers = likely_pointers(snapshot->store, piece->contents);
    for (unsigned i = 0; i < pointers->len; i++) {
        uint64_t word = g_array_index(pointers, uint64_t, i);
        const Piece *target = piece_at(snapshot, word);
        if (!target || !target->is_variable) {
            follow(snapshot, word, NULL);
        } else if (piece->is_variable) {
            g_clear_pointer(&piece->contents, g_bytes_unref);
            g_ptr_array_add(snapshot->notes, "a variable that points to another is replayed with "
                                             "its initial value");
        } else {
            return stored_fail(error, "a buffer holds the address of the variable %s, which moves",
                               target->name);
        }
    }
    return true;
}

static bool file_holds(const Store *store, const char *name, GBytes *contents) {
    g_autofree char *path = g_build_filename(store->folder, name, NULL);
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, NULL);
    g_autoptr(GBytes) saved = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    return saved && g_bytes_equal(saved, contents);
}

// Launches share a file for as long as a buffer stays the same.
static const char *save(Store *store, const Piece *piece, GError **error) {
    const char *last = g_hash_table_lookup(store->files, GSIZE_TO_POINTER(piece->address));
    if (last && file_holds(store, last, piece->contents))
        return last;
    if (store->written + piece->bytes > store->max_bytes) {
        too_large(store, error);
        return NULL;
    }
    g_autofree char *name = g_strdup_printf("%d-%u.bin", getpid(), store->file_count++);
    g_autofree char *path = g_build_filename(store->folder, name, NULL);
    if (!g_file_set_contents_full(path, g_bytes_get_data(piece->contents, NULL),
                                  (gssize)piece->bytes, G_FILE_SET_CONTENTS_NONE, 0666, error))
        return NULL;
    store->written += piece->bytes;
    g_hash_table_insert(store->files, GSIZE_TO_POINTER(piece->address), name);
    return g_steal_pointer(&name);
}

static bool save_pieces(const Snapshot *snapshot, json_t *buffers, GError **error) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&snapshot->store->file_lock);
    for (unsigned i = 0; i < snapshot->pieces->len; i++) {
        const Piece *piece = snapshot->pieces->pdata[i];
        if (!piece->contents)
            continue;
        const char *file = save(snapshot->store, piece, error);
        if (!file)
            return false;
        json_t *where =
            piece->is_variable ? json_true() : json_sprintf("0x%" PRIx64, piece->address);
        json_array_append_new(buffers, json_pack("{ss sI so ss}", "name", piece->name, "count",
                                                 (json_int_t)piece->bytes,
                                                 piece->is_variable ? "variable" : "address", where,
                                                 "file", file));
    }
    return true;
}

bool snapshot_take(Store *store, const Subject *subject, json_t *launch, GPtrArray *notes,
                   GError **error) {
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func(piece_free);
    g_autoptr(GTree) by_address = g_tree_new(piece_order);
    Snapshot snapshot = {store, subject, pieces, by_address, 0, notes};
    json_t *buffers = json_array();
    json_t *arguments = json_array();
    json_object_set_new(launch, "buffers", buffers);
    json_object_set_new(launch, "arguments", arguments);

    add_variables(&snapshot);
    for (unsigned i = 0; i < subject->arguments->len; i++)
        json_array_append_new(arguments, read_argument(&snapshot, i));
    for (unsigned i = 0; i < pieces->len; i++) {
        if (!download(&snapshot, pieces->pdata[i], error) ||
            !follow_contents(&snapshot, pieces->pdata[i], error))
            return false;
    }
    return save_pieces(&snapshot, buffers, error);
}
