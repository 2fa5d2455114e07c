// Any word that falls within an allocation is taken for a pointer. A word that only looks like one
// costs a needless buffer and no more, because buffers keep their addresses and no word is changed.
//
// Of a large allocation that the program shares out, only a window at each pointer is kept. The
// rest is not mapped in a replay, so a launch that needs more faults there; it never reads made-up
// data.
#include "runtime/capture/snapshot.h"

#include <cuda.h>
#include <inttypes.h>
#include <string.h>

#include "engine/formats/pack.h"

#undef cuModuleGetGlobal // cuda.h's renaming would reach the members of Driver
#undef cuMemGetAddressRange

enum { WORD = sizeof(uint64_t), PAGES_A_COPY = 16 };
// In parts of the store's limit: what makes an allocation large, and the least and most of a
// window.
enum { LARGE_PART = 32, LEAST_WINDOW_PART = 128, MOST_WINDOW_PART = 8 };
enum { WINDOW_BYTES_A_THREAD = 4096 };

typedef enum { PAGE_UNWANTED, PAGE_WANTED, PAGE_KEPT } PageState;

// An allocation or a variable.
typedef struct {
    char *name;
    uint64_t address, bytes;
    bool is_variable;
    bool is_initial;    // a variable as its initialiser left it
    bool is_pointed_to; // such a variable, by a buffer
    bool is_dropped;    // a variable that starts from its initialiser whatever it holds
    bool has_windows;
    size_t page_count;
    guint8 *states; // PageState
    Extent *extents;
    StoreFile file;
} Piece;

struct Snapshot {
    Archive archive;
    GPtrArray *pieces; // variables first
    GTree *by_address;
    json_t *arguments;
    uint64_t window, bytes;
    GPtrArray *notes;
};

static void piece_free(void *data) {
    Piece *piece = data;
    store_file_close(&piece->file);
    g_free(piece->name);
    g_free(piece->states);
    g_free(piece->extents);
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

static size_t page_of(const Piece *piece, uint64_t address) {
    return address / DEVICE_PAGE_BYTES - piece->address / DEVICE_PAGE_BYTES;
}

// Where the piece's share of a page begins; its end for the page after its last.
static uint64_t page_start(const Piece *piece, size_t page) {
    uint64_t start = (piece->address / DEVICE_PAGE_BYTES + page) * DEVICE_PAGE_BYTES;
    return CLAMP(start, piece->address, piece->address + piece->bytes);
}

static void want(Snapshot *snapshot, Piece *piece, size_t first, size_t end) {
    for (size_t page = first; page < MIN(end, piece->page_count); page++)
        if (piece->states[page] == PAGE_UNWANTED) {
            piece->states[page] = PAGE_WANTED;
            snapshot->bytes += page_start(piece, page + 1) - page_start(piece, page);
        }
}

static Piece *add_piece(Snapshot *snapshot, Piece piece) {
    piece.page_count = page_of(&piece, piece.address + piece.bytes - 1) + 1;
    piece.states = g_new0(guint8, piece.page_count);
    piece.extents = g_new0(Extent, piece.page_count);
    Piece *added = g_memdup2(&piece, sizeof piece);
    g_ptr_array_add(snapshot->pieces, added);
    g_tree_insert(snapshot->by_address, added, added);
    if (!piece.has_windows)
        want(snapshot, added, 0, piece.page_count);
    return added;
}

static uint64_t attribute(const Snapshot *snapshot, CUpointer_attribute which, uint64_t address) {
    uint64_t value = 0;
    snapshot->archive.driver->cuPointerGetAttribute(&value, (int)which, address);
    return value;
}

// Grows an allocation over the mappings next to it in the same reservation, across which an
// allocator such as PyTorch's expandable one lays single buffers.
static void take_in_neighbours(const Snapshot *snapshot, Piece *piece) {
    const Driver *driver = snapshot->archive.driver;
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

// NULL if `address` is in none.
static Piece *add_allocation(Snapshot *snapshot, uint64_t address, const char *name) {
    Piece piece = {0};
    size_t bytes = 0;
    if (snapshot->archive.driver->cuMemGetAddressRange(&piece.address, &bytes, address))
        return NULL;
    piece.bytes = bytes;
    take_in_neighbours(snapshot, &piece);
    piece.name = name ? g_strdup(name) : g_strdup_printf("0x%" PRIx64, piece.address);
    piece.has_windows = piece.bytes > store_limit(snapshot->archive.store) / LARGE_PART;
    if (attribute(snapshot, CU_POINTER_ATTRIBUTE_IS_MANAGED, address))
        g_ptr_array_add(snapshot->notes, "its managed memory is replayed as device memory");
    else if (attribute(snapshot, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CU_MEMORYTYPE_HOST)
        g_ptr_array_add(snapshot->notes, "its host memory is replayed as device memory");
    return add_piece(snapshot, piece);
}

// `name` may be NULL. A window starts a page early, for the sake of halos.
static Piece *follow(Snapshot *snapshot, uint64_t address, const char *name) {
    Piece *piece = address ? piece_at(snapshot, address) : NULL;
    if (address && !piece)
        piece = add_allocation(snapshot, address, name);
    if (piece && piece->has_windows &&
        (name || piece->states[page_of(piece, address)] == PAGE_UNWANTED))
        want(snapshot, piece, MAX(page_of(piece, address), 1) - 1,
             page_of(piece, address + snapshot->window) + 1);
    return piece;
}

// An allocation that the arguments name by its start alone is taken to be one array.
static void widen_arrays(Snapshot *snapshot, GHashTable *shared_out) {
    uint64_t room = store_room(snapshot->archive.store);
    for (unsigned i = 0; i < snapshot->pieces->len; i++) {
        Piece *piece = snapshot->pieces->pdata[i];
        if (!g_hash_table_contains(shared_out, piece) && snapshot->bytes + piece->bytes <= room)
            want(snapshot, piece, 0, piece->page_count);
    }
}

static void add_variables(Snapshot *snapshot, const LoadedKernel *kernel) {
    const Archive *archive = &snapshot->archive;
    g_autoptr(GPtrArray) names = variables_beside(archive->variables, kernel->name);
    for (unsigned i = 0; names && i < names->len; i++) {
        Piece piece = {.is_variable = true};
        size_t bytes = 0;
        if (archive->driver->cuModuleGetGlobal(&piece.address, &bytes, kernel->module,
                                               names->pdata[i]))
            continue;
        piece.name = g_strdup(names->pdata[i]);
        piece.bytes = bytes;
        add_piece(snapshot, piece);
        pointers_see_memory(archive->pointers, piece.address, bytes);
    }
}

static json_t *hex_field(const guint8 *data, size_t bytes) {
    return json_pack("{so}", "bytes", pack_hex(data, bytes));
}

// A variable moves from one module to the next, so a pointer to one is written by name.
static json_t *read_argument(Snapshot *snapshot, GBytes *argument, unsigned index,
                             GHashTable *shared_out) {
    size_t size = 0;
    const guint8 *data = g_bytes_get_data(argument, &size);
    json_t *fields = json_array();
    size_t written = 0;
    // A packed struct can hold a pointer at any offset.
    for (size_t at = 0; at + WORD <= size; at++) {
        uint64_t word = 0;
        memcpy(&word, data + at, WORD);
        g_autofree char *name = size == WORD ? g_strdup_printf("argument %u", index)
                                             : g_strdup_printf("argument %u+%zu", index, at);
        Piece *piece = follow(snapshot, word, name);
        if (piece && word != piece->address)
            g_hash_table_add(shared_out, piece);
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

Snapshot *snapshot_new(const Archive *archive, const LoadedKernel *kernel, GPtrArray *arguments,
                       uint64_t threads) {
    uint64_t limit = store_limit(archive->store);
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot = (Snapshot){.archive = *archive,
                           .pieces = g_ptr_array_new_with_free_func(piece_free),
                           .by_address = g_tree_new(piece_order),
                           .arguments = json_array(),
                           .window = CLAMP(MIN(threads, limit) * WINDOW_BYTES_A_THREAD,
                                           limit / LEAST_WINDOW_PART, limit / MOST_WINDOW_PART),
                           .notes = g_ptr_array_new()};
    add_variables(snapshot, kernel);
    g_autoptr(GHashTable) shared_out = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < arguments->len; i++)
        json_array_append_new(snapshot->arguments,
                              read_argument(snapshot, arguments->pdata[i], i, shared_out));
    widen_arrays(snapshot, shared_out);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot) {
    if (!snapshot)
        return;
    g_tree_unref(snapshot->by_address);
    g_ptr_array_unref(snapshot->pieces);
    g_ptr_array_unref(snapshot->notes);
    json_decref(snapshot->arguments);
    g_free(snapshot);
}

uint64_t snapshot_bytes(const Snapshot *snapshot) {
    return snapshot->bytes;
}

const GPtrArray *snapshot_notes(const Snapshot *snapshot) {
    return snapshot->notes;
}

// A variable that has never been written, as a table of virtual functions has not, may be replayed
// at its old address as well.
static bool follow_contents(Snapshot *snapshot, Piece *piece, const void *data, size_t bytes,
                            GError **error) {
    g_autoptr(GArray) pointers = pointers_find(snapshot->archive.pointers, data, bytes);
    for (unsigned i = 0; i < pointers->len; i++) {
        Piece *target = follow(snapshot, g_array_index(pointers, uint64_t, i), NULL);
        if (!target || !target->is_variable)
            continue;
        if (!piece->is_variable && !target->is_initial)
            return stored_fail(error, "a buffer holds the address of the variable %s, which moves",
                               target->name);
        target->is_pointed_to |= !piece->is_variable;
        piece->is_dropped = piece->is_variable;
    }
    return true;
}

static bool copy_pages(Snapshot *snapshot, Piece *piece, size_t first, size_t end, void *stream,
                       GByteArray *room, GError **error) {
    const Archive *archive = &snapshot->archive;
    uint64_t start = page_start(piece, first), bytes = page_start(piece, end) - start;
    guint8 *data = g_byte_array_set_size(room, (guint)bytes)->data;
    int status = archive->driver->cuMemcpyAsync(GPOINTER_TO_SIZE(data), start, bytes, stream);
    status = status ? status : archive->driver->cuStreamSynchronize(stream);
    if (!driver_check(archive->driver, status, "its memory cannot be read", error))
        return false;
    g_autoptr(GBytes) contents = g_bytes_new_static(data, bytes);
    piece->is_initial = piece->is_variable && bytes == piece->bytes &&
                        variables_is_initial(archive->variables, piece->name, contents);
    for (size_t page = first; page < end; page++) {
        uint64_t address = page_start(piece, page);
        size_t size = page_start(piece, page + 1) - address;
        piece->states[page] = PAGE_KEPT;
        if (!store_keep(archive->store, &piece->file, address, data + (address - start), size,
                        &piece->extents[page], error))
            return false;
    }
    return follow_contents(snapshot, piece, data, bytes, error);
}

// Of the pages from `*first` on, the next run in that state, up to `most` long. False if none.
static bool next_run(const Piece *piece, PageState state, size_t most, size_t *first, size_t *end) {
    while (*first < piece->page_count && piece->states[*first] != state)
        ++*first;
    for (*end = *first;
         *end < piece->page_count && *end - *first < most && piece->states[*end] == state;)
        ++*end;
    return *end > *first;
}

// What is copied may point to more.
static bool copy_all(Snapshot *snapshot, void *stream, GError **error) {
    g_autoptr(GByteArray) room = g_byte_array_new();
    for (uint64_t before = 0; before != snapshot->bytes;) {
        before = snapshot->bytes;
        for (unsigned i = 0; i < snapshot->pieces->len; i++) {
            Piece *piece = snapshot->pieces->pdata[i];
            for (size_t first = 0, end = 0;
                 next_run(piece, PAGE_WANTED, PAGES_A_COPY, &first, &end); first = end) {
                if (snapshot->bytes > store_limit(snapshot->archive.store))
                    return store_overflows(snapshot->archive.store, error);
                if (!copy_pages(snapshot, piece, first, end, stream, room, error))
                    return false;
            }
            store_file_close(&piece->file);
        }
    }
    return true;
}

static json_t *pack_address(uint64_t address) {
    return json_sprintf("0x%" PRIx64, address);
}

static void describe_piece(const Snapshot *snapshot, const Piece *piece, json_t *buffers) {
    const Store *store = snapshot->archive.store;
    for (size_t first = 0, end = 0; next_run(piece, PAGE_KEPT, SIZE_MAX, &first, &end);
         first = end) {
        uint64_t start = page_start(piece, first);
        json_t *buffer = json_pack(
            "{so}", "name",
            first ? json_sprintf("%s from byte %" PRIu64, piece->name, start - piece->address)
                  : json_string(piece->name));
        store_describe(store, piece->extents + first, end - first, buffer);
        if (piece->is_pointed_to) {
            json_t *twin = json_copy(buffer);
            json_object_set_new(twin, "name", pack_address(start));
            json_object_set_new(twin, "address", pack_address(start));
            json_array_append_new(buffers, twin);
        }
        json_object_set_new(buffer, piece->is_variable ? "variable" : "address",
                            piece->is_variable ? json_true() : pack_address(start));
        if (piece->is_initial || piece->is_dropped)
            json_object_set_new(buffer, "initial", json_true());
        if (end - first < piece->page_count)
            json_object_set_new(buffer, "window", json_true());
        json_array_append_new(buffers, buffer);
    }
}

bool snapshot_take(Snapshot *snapshot, void *stream, json_t *launch, GError **error) {
    if (!copy_all(snapshot, stream, error))
        return false;
    json_t *buffers = json_array();
    for (unsigned i = 0; i < snapshot->pieces->len; i++) {
        const Piece *piece = snapshot->pieces->pdata[i];
        describe_piece(snapshot, piece, buffers);
        if (piece->is_dropped)
            g_ptr_array_add(snapshot->notes,
                            "a variable that points to another is replayed with its initial value");
    }
    json_object_set_new(launch, "buffers", buffers);
    json_object_set(launch, "arguments", snapshot->arguments);
    return true;
}
