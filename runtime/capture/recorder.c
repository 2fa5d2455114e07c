#include "runtime/capture/recorder.h"

#include <cuda.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "engine/fingerprint.h"
#include "engine/names.h"
#include "runtime/capture/capture.h"
#include "runtime/capture/snapshot.h"
#include "toolchain/cubin.h"

typedef struct {
    bool wanted;
    unsigned launches;
    GHashTable *signatures; // of the launches that were tried
} Kernel;

struct Recorder {
    Driver driver;
    bool is_ready; // the driver is loaded
    json_t *request;
    char **globs;
    int journal;
    Store *store;
    // For the rest. It is never held across a call to the driver, which may wait for work that
    // another thread has yet to launch.
    GMutex lock;
    GHashTable *kernels;   // name -> Kernel
    GHashTable *variables; // kernel name -> the variables of the modules that have such a kernel
    GHashTable *lines;     // those written
};

// Takes `entry`. One write keeps the lines of several processes apart.
static void append(Recorder *recorder, json_t *entry) {
    g_autofree char *dump = json_dumps(entry, JSON_COMPACT);
    json_decref(entry);
    char *line = g_strconcat(dump ? dump : "?", "\n", NULL);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    if (g_hash_table_add(recorder->lines, line) && write(recorder->journal, line, strlen(line)) < 0)
        g_hash_table_remove(recorder->lines, line);
}

static void add_note(Recorder *recorder, const char *kernel, const char *text, bool left_out) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    append(recorder,
           json_pack("{ss* ss sb}", "kernel", kernel, "text", valid, "left_out", left_out));
}

void recorder_note(Recorder *recorder, const char *text) {
    add_note(recorder, NULL, text, true);
}

void recorder_see_occupancy_query(Recorder *recorder) {
    append(recorder, json_pack("{sb}", CAPTURE_ASKS_OCCUPANCY, true));
}

void recorder_fail(Recorder *recorder, const char *cause) {
    g_autofree char *valid = g_utf8_make_valid(cause, -1);
    append(recorder, json_pack("{ss}", "failure", valid));
}

static char **unpack_words(const json_t *list) {
    char **words = list ? g_new0(char *, json_array_size(list) + 1) : NULL;
    for (size_t i = 0; i < json_array_size(list); i++)
        words[i] = g_strdup(json_string_value(json_array_get(list, i)));
    return words;
}

// A recorder lives as long as the program, whose threads may launch kernels to the last.
Recorder *recorder_new(void) {
    const char *folder = g_getenv(CAPTURE_VARIABLE);
    if (!folder)
        return NULL;
    g_autofree char *request_path = g_build_filename(folder, CAPTURE_REQUEST, NULL);
    g_autofree char *journal_path = g_build_filename(folder, CAPTURE_JOURNAL, NULL);
    g_autoptr(json_t) request = json_load_file(request_path, 0, NULL);
    int journal = request ? open(journal_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (journal < 0)
        return NULL;

    Recorder *recorder = g_new0(Recorder, 1);
    recorder->request = json_incref(request);
    recorder->globs = unpack_words(json_object_get(request, "globs"));
    recorder->journal = journal;
    recorder->store =
        store_new(folder, (uint64_t)json_integer_value(json_object_get(request, "max_bytes")));
    recorder->kernels = g_hash_table_new(g_str_hash, g_str_equal);
    recorder->variables =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    recorder->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&recorder->lock);
    g_autoptr(GError) error = NULL;
    if (!driver_load(&recorder->driver, &error))
        recorder_fail(recorder, error->message);
    recorder->is_ready = !error;
    return recorder;
}

const char *recorder_toolkit(const Recorder *recorder) {
    return json_string_value(json_object_get(recorder->request, "toolkit"));
}

static GPtrArray *union_of(const GPtrArray *first, const GPtrArray *second) {
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < first->len + second->len; i++) {
        char *name = i < first->len ? first->pdata[i] : second->pdata[i - first->len];
        if (g_hash_table_add(seen, name))
            g_ptr_array_add(all, g_strdup(name));
    }
    return all;
}

void recorder_see_module(Recorder *recorder, const void *cubin, size_t bytes) {
    g_autoptr(GBytes) file = g_bytes_new_static(cubin, bytes);
    g_autoptr(GPtrArray) variables = cubin_symbols(file, CUBIN_VARIABLES);
    if (!variables->len)
        return;
    g_autoptr(GPtrArray) kernels = cubin_symbols(file, CUBIN_KERNELS);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    for (unsigned i = 0; i < kernels->len; i++) {
        GPtrArray *known = g_hash_table_lookup(recorder->variables, kernels->pdata[i]);
        g_hash_table_insert(recorder->variables, g_strdup(kernels->pdata[i]),
                            known ? union_of(known, variables) : g_ptr_array_ref(variables));
    }
}

static GPtrArray *variables_of(Recorder *recorder, const char *kernel) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    GPtrArray *variables = g_hash_table_lookup(recorder->variables, kernel);
    return variables ? g_ptr_array_ref(variables) : NULL;
}

void recorder_see_memory(Recorder *recorder, uint64_t address, uint64_t bytes) {
    store_see_memory(recorder->store, address, bytes);
}

static Kernel *kernel_named(Recorder *recorder, const char *name) {
    Kernel *kernel = g_hash_table_lookup(recorder->kernels, name);
    if (kernel)
        return kernel;
    const json_t *names = json_object_get(recorder->request, "names");
    g_autofree char *stable = fingerprint_name(name);
    kernel = g_new0(Kernel, 1);
    kernel->wanted =
        (!names || json_object_get(names, stable)) && name_matches(recorder->globs, name);
    kernel->signatures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert(recorder->kernels, g_strdup(name), kernel);
    return kernel;
}

// One launch's place among those of its kernel.
typedef struct {
    Kernel *kernel;
    unsigned index;
    bool is_named; // by --index, so it is kept even if it repeats another
    bool is_candidate;
} Turn;

static bool has_room(const Kernel *kernel) {
    return g_hash_table_size(kernel->signatures) < CAPTURE_DISTINCT_LAUNCHES;
}

static Turn take_turn(Recorder *recorder, const char *name) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    const char *indexes = json_string_value(json_object_get(recorder->request, "indexes"));
    Kernel *kernel = kernel_named(recorder, name);
    Turn turn = {.kernel = kernel, .index = kernel->launches++};
    turn.is_named = indexes && launch_indexes_hold(indexes, turn.index);
    turn.is_candidate = kernel->wanted && (indexes ? turn.is_named : has_room(kernel));
    return turn;
}

// Whether the launch is the first of its kind, and no other thread has used up the room meanwhile.
static bool claim(Recorder *recorder, Kernel *kernel, const char *signature) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    return has_room(kernel) && g_hash_table_add(kernel->signatures, g_strdup(signature));
}

static GPtrArray *read_arguments(const Driver *driver, void *function,
                                 const PendingLaunch *launch) {
    GPtrArray *arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    size_t offset = 0;
    size_t bytes = 0;
    while ((launch->arguments || launch->packed_arguments) &&
           driver->cuFuncGetParamInfo(function, arguments->len, &offset, &bytes) == 0) {
        const void *data = launch->arguments ? launch->arguments[arguments->len]
                                             : launch->packed_arguments + offset;
        g_ptr_array_add(arguments, g_bytes_new(data, bytes));
    }
    return arguments;
}

// The same for launches of one shape on the same arguments. A buffer that is freed and made anew
// often has its old address, but never its old id.
static char *signature_of(const Driver *driver, const json_t *shape, const GPtrArray *arguments) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_autofree char *text = json_dumps(shape, 0);
    g_checksum_update(sum, (const guchar *)text, -1);
    for (unsigned i = 0; i < arguments->len; i++) {
        size_t size = 0;
        const uint64_t *words = g_bytes_get_data(arguments->pdata[i], &size);
        g_checksum_update(sum, (const guchar *)words, (gssize)size);
        for (size_t w = 0; w < size / sizeof *words; w++) {
            uint64_t id = 0;
            driver->cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, words[w]);
            g_checksum_update(sum, (const guchar *)&id, sizeof id);
        }
    }
    return g_strdup(g_checksum_get_string(sum));
}

static json_t *pack_shape(const unsigned shape[3]) {
    return shape[0] ? json_pack("[iii]", shape[0], shape[1], shape[2]) : NULL;
}

static bool record(Recorder *recorder, Turn turn, const PendingLaunch *launch, GError **error) {
    const Driver *driver = &recorder->driver;
    int capturing = CU_STREAM_CAPTURE_STATUS_NONE;
    if (driver->cuStreamIsCapturing(launch->stream, &capturing) || capturing)
        return stored_fail(error, "it goes into a CUDA graph");
    Subject subject = {.driver = driver, .stream = launch->stream};
    void *function = launch->function;
    int status = driver->cuFuncGetModule(&subject.module, function);
    if (status && !driver->cuKernelGetFunction(&function, launch->function))
        status = driver->cuFuncGetModule(&subject.module, function);
    if (!driver_check(driver, status, "its module is unknown", error))
        return false;

    g_autoptr(GPtrArray) arguments = read_arguments(driver, function, launch);
    g_autoptr(json_t) json = json_pack("{ss so* so* so* si sb}", "kernel", launch->kernel, "grid",
                                       pack_shape(launch->grid), "block", pack_shape(launch->block),
                                       "cluster", pack_shape(launch->cluster), "shared",
                                       launch->shared_bytes, "cooperative", launch->cooperative);
    g_autofree char *signature = signature_of(driver, json, arguments);
    if (!turn.is_named && !claim(recorder, turn.kernel, signature))
        return true;
    json_object_set_new(json, "index", json_integer(turn.index));
    g_autoptr(GPtrArray) variables = variables_of(recorder, launch->kernel);
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    subject.variables = variables;
    subject.arguments = arguments;
    if (!snapshot_take(recorder->store, &subject, json, notes, error))
        return false;
    for (unsigned i = 0; i < notes->len; i++)
        add_note(recorder, launch->kernel, notes->pdata[i], false);
    append(recorder, g_steal_pointer(&json));
    return true;
}

static bool is_empty(const PendingLaunch *launch) {
    bool empty = false;
    for (unsigned i = 0; i < 3; i++)
        empty |= !launch->grid[i] || !launch->block[i];
    return empty;
}

void recorder_see_launch(Recorder *recorder, const PendingLaunch *launch) {
    if (!recorder->is_ready || !launch->kernel || is_empty(launch))
        return;
    Turn turn = take_turn(recorder, launch->kernel);
    if (!turn.is_candidate)
        return;
    // Otherwise our waiting would spoil a graph that the program records on another stream.
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    recorder->driver.cuThreadExchangeStreamCaptureMode(&mode);
    g_autoptr(GError) error = NULL;
    if (!record(recorder, turn, launch, &error)) {
        g_prefix_error(&error, "a launch is left out: ");
        add_note(recorder, launch->kernel, error->message, true);
    }
    recorder->driver.cuThreadExchangeStreamCaptureMode(&mode);
}
