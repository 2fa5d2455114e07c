// Memory is kept on the device three times over: where the kernel works, as it was at the start,
// and as the original left it. So restoring and comparing cost device copies only, and the host
// looks at a buffer only to describe a difference.
#include "runtime/replay/replay.h"

#include <inttypes.h>
#include <string.h>

#include "engine/fingerprint.h"
#include "toolchain/cubin.h"

// A buffer of the launch, or else a variable of the module that the launch does not mention.
typedef struct {
    char *name;
    const Buffer *buffer; // may be NULL
    uint64_t bytes;
    uint64_t live;     // 0 for a variable, which each version has for itself
    uint64_t initial;  // 0 without a buffer: each version starts from its own initialiser
    uint64_t expected; // 0 if the original changes nothing here
    ByteRange changes; // what the original changes
} Region;

// Where a version finds a region. `live` is 0 for a variable that it does not have.
typedef struct {
    uint64_t live, initial;
} Place;

typedef struct {
    GBytes *cubin;
    void *module, *function;
    Place *places;        // by region
    GPtrArray *arguments; // their bytes, with pointers filled in
    GArray *allocations;
} Version;

struct Replay {
    Gpu *gpu;
    const Driver *driver;
    const Launch *launch;
    GArray *regions; // Region; the launch's buffers come first
    GArray *allocations;
    Version *original;
    Version *latest; // stays loaded between its comparison and its timing; may be NULL
};

static Region *region_at(const Replay *replay, unsigned index) {
    return &g_array_index(replay->regions, Region, index);
}

static bool refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
static bool refuse(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(DRIVER_ERROR, DRIVER_ERROR_FAILED, format, arguments));
    va_end(arguments);
    return false;
}

static bool allocate(Replay *replay, GArray *owner, uint64_t bytes, uint64_t *address,
                     GError **error) {
    if (!gpu_check(replay->gpu, replay->driver->cuMemAlloc(address, bytes),
                   "cannot allocate device memory", error))
        return false;
    g_array_append_val(owner, *address);
    return true;
}

static void free_allocations(Replay *replay, GArray *allocations) {
    for (unsigned i = 0; i < allocations->len && !gpu_is_lost(replay->gpu); i++)
        replay->driver->cuMemFree(g_array_index(allocations, uint64_t, i));
    g_array_unref(allocations);
}

static bool copy(Replay *replay, uint64_t to, uint64_t from, uint64_t bytes, GError **error) {
    return !bytes ||
           gpu_check(replay->gpu, replay->driver->cuMemcpyDtoDAsync(to, from, bytes, NULL),
                     "cannot copy device memory", error);
}

static GBytes *download(Replay *replay, uint64_t from, uint64_t bytes, GError **error) {
    g_autofree void *data = g_malloc(bytes);
    if (!gpu_check(replay->gpu, replay->driver->cuMemcpyDtoH(data, from, bytes),
                   "cannot read device memory", error))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), bytes);
}

static void version_free(Replay *replay, Version *version) {
    if (!version)
        return;
    if (version->module && !gpu_is_lost(replay->gpu))
        replay->driver->cuModuleUnload(version->module);
    free_allocations(replay, version->allocations);
    g_ptr_array_unref(version->arguments);
    g_bytes_unref(version->cubin);
    g_free(version->places);
    g_free(version);
}

static bool load_kernel(Replay *replay, Version *version, GError **error) {
    const Launch *launch = replay->launch;
    const Driver *driver = replay->driver;
    g_autoptr(GPtrArray) kernels = cubin_symbols(version->cubin, CUBIN_KERNELS);
    const char *name = fingerprint_find_name(kernels, launch->kernel);
    if (!name)
        return refuse(error, "there is no kernel %s", launch->kernel);
    int status = driver->cuModuleLoadData(&version->module, g_bytes_get_data(version->cubin, NULL));
    status =
        status ? status : driver->cuModuleGetFunction(&version->function, version->module, name);
    if (!status && launch->shared_bytes)
        status = driver->cuFuncSetAttribute(version->function, FUNCTION_MAX_DYNAMIC_SHARED,
                                            (int)launch->shared_bytes);
    // A kernel may name a large cluster itself. GPUs without clusters refuse this, to no harm.
    if (!status)
        driver->cuFuncSetAttribute(version->function, FUNCTION_ANY_CLUSTER_SIZE, true);
    return gpu_check(replay->gpu, status, "cannot load the kernel", error);
}

// Adds a region for each variable of the original that the launch does not mention.
static void add_variables(Replay *replay, const Version *original, const GPtrArray *variables) {
    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        if (!region->live)
            g_hash_table_add(mentioned, (void *)fingerprint_find_name(variables, region->name));
    }
    for (unsigned i = 0; i < variables->len; i++) {
        const char *name = variables->pdata[i];
        uint64_t address = 0;
        size_t bytes = 0;
        if (!g_hash_table_contains(mentioned, name) &&
            replay->driver->cuModuleGetGlobal(&address, &bytes, original->module, name) == 0)
            g_array_append_vals(replay->regions, &(Region){.name = g_strdup(name), .bytes = bytes},
                                1);
    }
}

static bool place_variable(Replay *replay, Version *version, const GPtrArray *variables,
                           unsigned index, GError **error) {
    const Region *region = region_at(replay, index);
    Place *place = &version->places[index];
    const char *name = fingerprint_find_name(variables, region->name);
    size_t bytes = 0;
    if (!name || replay->driver->cuModuleGetGlobal(&place->live, &bytes, version->module, name)) {
        place->live = 0;
        return !region->expected || refuse(error, "there is no variable %s", region->name);
    }
    if (bytes != region->bytes)
        return refuse(error, "the variable %s has %zu bytes, not %" PRIu64, name, bytes,
                      region->bytes);
    return region->initial ||
           (allocate(replay, version->allocations, bytes, &place->initial, error) &&
            copy(replay, place->initial, place->live, bytes, error));
}

static bool place_regions(Replay *replay, Version *version, GError **error) {
    g_autoptr(GPtrArray) variables = cubin_symbols(version->cubin, CUBIN_VARIABLES);
    if (!replay->original)
        add_variables(replay, version, variables);
    version->places = g_new0(Place, replay->regions->len + 1);
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        version->places[i] = (Place){region->live, region->initial};
        if (!region->live && !place_variable(replay, version, variables, i, error))
            return false;
    }
    return true;
}

static bool bind_arguments(Replay *replay, Version *version, GError **error) {
    const Launch *launch = replay->launch;
    size_t offset = 0;
    size_t bytes = 0;
    unsigned count = 0;
    for (; replay->driver->cuFuncGetParamInfo(version->function, count, &offset, &bytes) == 0;
         count++) {
        const GByteArray *given =
            count < launch->arguments->len ? launch->arguments->pdata[count] : NULL;
        if (given && given->len != bytes)
            return refuse(error, "argument %u has %u bytes, but the kernel takes %zu", count,
                          given->len, bytes);
        g_ptr_array_add(version->arguments, given ? g_memdup2(given->data, bytes) : NULL);
    }
    if (count != launch->arguments->len)
        return refuse(error, "the launch has %u arguments, but the kernel takes %u",
                      launch->arguments->len, count);
    for (unsigned i = 0; i < launch->pointers->len; i++) {
        const Pointer *pointer = &g_array_index(launch->pointers, Pointer, i);
        char *field = (char *)version->arguments->pdata[pointer->argument] + pointer->offset;
        uint64_t address = 0;
        if (!version->places[pointer->buffer].live)
            return refuse(error, "there is no variable %s",
                          region_at(replay, pointer->buffer)->name);
        memcpy(&address, field, sizeof address);
        address += version->places[pointer->buffer].live;
        memcpy(field, &address, sizeof address);
    }
    return true;
}

static Version *version_load(Replay *replay, GBytes *cubin, GError **error) {
    Version *version = g_new0(Version, 1);
    version->cubin = g_bytes_ref(cubin);
    version->arguments = g_ptr_array_new_with_free_func(g_free);
    version->allocations = g_array_new(false, false, sizeof(uint64_t));
    if (load_kernel(replay, version, error) && place_regions(replay, version, error) &&
        bind_arguments(replay, version, error))
        return version;
    version_free(replay, version);
    return NULL;
}

static Version *version_for(Replay *replay, GBytes *cubin, GError **error) {
    if (!replay->latest || !g_bytes_equal(replay->latest->cubin, cubin)) {
        version_free(replay, replay->latest);
        replay->latest = version_load(replay, cubin, error);
    }
    return replay->latest;
}

typedef enum { RESTORE_ALL, RESTORE_CHANGES } Restore;

static bool restore(Replay *replay, const Version *version, Restore what, GError **error) {
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        ByteRange range = what == RESTORE_ALL ? (ByteRange){0, region->bytes} : region->changes;
        Place place = version->places[i];
        if (place.live && !copy(replay, place.live + range.begin, place.initial + range.begin,
                                range.end - range.begin, error))
            return false;
    }
    return true;
}

static bool start(Replay *replay, const Version *version, GError **error) {
    const Launch *launch = replay->launch;
    DriverLaunchAttribute attributes[2] = {0};
    DriverLaunch shape = {.shared_bytes = launch->shared_bytes, .attributes = attributes};
    memcpy(shape.grid, launch->grid, sizeof shape.grid);
    memcpy(shape.block, launch->block, sizeof shape.block);
    if (launch->cluster[0]) {
        attributes[0].id = LAUNCH_CLUSTER;
        memcpy(attributes[shape.attribute_count++].cluster, launch->cluster,
               sizeof launch->cluster);
    }
    if (launch->cooperative)
        attributes[shape.attribute_count++] =
            (DriverLaunchAttribute){.id = LAUNCH_COOPERATIVE, .cooperative = true};
    int status = replay->driver->cuLaunchKernelEx(&shape, version->function,
                                                  version->arguments->pdata, NULL);
    return gpu_check(replay->gpu, status, "cannot launch the kernel", error);
}

static bool run(Replay *replay, const Version *version, GError **error) {
    return restore(replay, version, RESTORE_ALL, error) && start(replay, version, error) &&
           gpu_wait(replay->gpu, 1, error);
}

static bool add_buffer(Replay *replay, const Buffer *buffer, GError **error) {
    Region added = {.name = g_strdup(buffer->name),
                    .buffer = buffer,
                    .bytes = buffer->bytes,
                    .live = buffer->address};
    g_array_append_val(replay->regions, added);
    Region *region = region_at(replay, replay->regions->len - 1);
    if (!allocate(replay, replay->allocations, region->bytes, &region->initial, error) ||
        (!region->live && !buffer->is_variable &&
         !allocate(replay, replay->allocations, region->bytes, &region->live, error)))
        return false;
    g_autoptr(GBytes) contents = buffer_contents(buffer, error);
    if (!contents)
        return false;
    int status = replay->driver->cuMemcpyHtoD(region->initial, g_bytes_get_data(contents, NULL),
                                              region->bytes);
    return gpu_check(replay->gpu, status, "cannot fill device memory", error);
}

static bool keep_result(Replay *replay, Region *region, Place place, GError **error) {
    if (!gpu_find_changes(replay->gpu, place.live, place.initial, region->bytes, &region->changes,
                          error))
        return false;
    return !region->changes.end ||
           (allocate(replay, replay->allocations, region->bytes, &region->expected, error) &&
            copy(replay, region->expected, place.live, region->bytes, error));
}

Replay *replay_new(Gpu *gpu, const Launch *launch, GBytes *original, GError **error) {
    g_autoptr(Replay) replay = g_new(Replay, 1);
    *replay = (Replay){.gpu = gpu,
                       .driver = gpu_driver(gpu),
                       .launch = launch,
                       .regions = g_array_new(false, false, sizeof(Region)),
                       .allocations = g_array_new(false, false, sizeof(uint64_t))};
    for (unsigned i = 0; i < launch->buffers->len; i++) {
        if (!add_buffer(replay, launch->buffers->pdata[i], error))
            return NULL;
    }
    replay->original = version_load(replay, original, error);
    if (!replay->original || !run(replay, replay->original, error))
        return NULL;
    for (unsigned i = 0; i < replay->regions->len; i++) {
        Place place = replay->original->places[i];
        if (place.live && !keep_result(replay, region_at(replay, i), place, error))
            return NULL;
    }
    return g_steal_pointer(&replay);
}

void replay_free(Replay *replay) {
    if (!replay)
        return;
    version_free(replay, replay->latest);
    version_free(replay, replay->original);
    free_allocations(replay, replay->allocations);
    for (unsigned i = 0; i < replay->regions->len; i++)
        g_free(region_at(replay, i)->name);
    g_array_unref(replay->regions);
    g_free(replay);
}

static uint64_t expected_by(const Replay *replay, const Version *version, unsigned index) {
    const Region *region = region_at(replay, index);
    return region->expected ? region->expected : version->places[index].initial;
}

GBytes *replay_result(Replay *replay, const char *name, GError **error) {
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        if (strcmp(region->name, name) == 0)
            return download(replay, expected_by(replay, replay->original, i), region->bytes, error);
    }
    refuse(error, "there is no buffer %s", name);
    return NULL;
}

GPtrArray *replay_outputs(const Replay *replay) {
    GPtrArray *names = g_ptr_array_new();
    for (unsigned i = 0; i < replay->regions->len; i++) {
        if (region_at(replay, i)->expected)
            g_ptr_array_add(names, region_at(replay, i)->name);
    }
    return names;
}

static bool compare_region(Replay *replay, const Version *version, unsigned index,
                           const Tolerance *tolerance, Difference **difference, GError **error) {
    const Region *region = region_at(replay, index);
    uint64_t live = version->places[index].live;
    uint64_t reference = expected_by(replay, version, index);
    ByteRange changes = {0};
    if (live && !gpu_find_changes(replay->gpu, live, reference, region->bytes, &changes, error))
        return false;
    if (!changes.end)
        return true;
    g_autoptr(GBytes) expected = download(replay, reference, region->bytes, error);
    g_autoptr(GBytes) actual = expected ? download(replay, live, region->bytes, error) : NULL;
    if (actual)
        *difference = compare_buffers(region->name, region->buffer ? region->buffer->element : NULL,
                                      expected, actual, tolerance);
    return actual != NULL;
}

bool replay_compare(Replay *replay, GBytes *cubin, const Tolerance *tolerance,
                    Difference **difference, GError **error) {
    *difference = NULL;
    const Version *version = version_for(replay, cubin, error);
    if (!version || !run(replay, version, error))
        return false;
    for (unsigned i = 0; i < replay->regions->len && !*difference; i++) {
        if (!compare_region(replay, version, i, tolerance, difference, error))
            return false;
    }
    return true;
}

// A warm launch follows an untimed one of the same code, as in a program that repeats it.
static bool queue_sample(Replay *replay, const Version *version, unsigned stopwatch, bool cold,
                         GError **error) {
    return (cold ||
            (restore(replay, version, RESTORE_CHANGES, error) && start(replay, version, error))) &&
           restore(replay, version, RESTORE_CHANGES, error) &&
           gpu_start_stopwatch(replay->gpu, stopwatch, cold, error) &&
           start(replay, version, error) && gpu_stop_stopwatch(replay->gpu, stopwatch, error);
}

// Chance decides which goes first in a round. Caches fall into rhythms of their own, and any fixed
// order can fall in step with one, which has been worth 1.5%.
static bool time_rounds(Replay *replay, const Version *versions[2], GArray *times[2],
                        unsigned rounds, bool cold, GError **error) {
    bool order[GPU_STOPWATCHES];
    for (unsigned i = 0; i < 2 * rounds; i++) {
        order[i] = i % 2 ? !order[i - 1] : g_random_boolean();
        if (!queue_sample(replay, versions[order[i]], i, cold, error))
            return false;
    }
    if (!gpu_wait(replay->gpu, 4 * rounds, error))
        return false;
    for (unsigned i = 0; i < 2 * rounds; i++) {
        double microseconds = 0;
        if (!gpu_read_stopwatch(replay->gpu, i, &microseconds, error))
            return false;
        g_array_append_val(times[order[i]], microseconds);
    }
    return true;
}

bool replay_time(Replay *replay, GBytes *cubin, const Rounds *wanted, GArray *original_times,
                 GArray *times, GError **error) {
    const Version *versions[2] = {replay->original, version_for(replay, cubin, error)};
    GArray *both[2] = {original_times, times};
    // Another launch may have used the same addresses since.
    if (!versions[1] || !restore(replay, versions[0], RESTORE_ALL, error) ||
        !restore(replay, versions[1], RESTORE_ALL, error))
        return false;
    gint64 begin = g_get_monotonic_time();
    for (unsigned done = 0, goal = wanted->least; done < goal;) {
        unsigned rounds = MIN(goal - done, GPU_STOPWATCHES / 2);
        if (!time_rounds(replay, versions, both, rounds, wanted->cold, error))
            return false;
        done += rounds;
        double spent = (double)(g_get_monotonic_time() - begin + 1) / G_USEC_PER_SEC;
        goal = (unsigned)CLAMP(done * wanted->seconds / spent, wanted->least, wanted->most);
    }
    return true;
}
