// Memory is kept on the device three times over: where the kernel works, as it was at the start,
// and as the original left it. So restoring and comparing cost device copies only, and the host
// looks at a buffer only to describe a difference.
#include <string.h>

#include "runtime/replay/replay_state.h"
#include "runtime/replay/statistics.h"

enum { UPLOAD_BYTES = 32 << 20 };
// A launch that takes this long fills the caches itself.
enum { LONG_LAUNCH_MICROSECONDS = 2000 };

bool replay_refuse(GError **error, const char *format, ...) {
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
    g_array_set_size(allocations, 0);
}

bool replay_copy(Replay *replay, uint64_t to, uint64_t from, uint64_t bytes, GError **error) {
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

static Version *version_for(Replay *replay, GBytes *cubin, GError **error) {
    if (!replay->latest || !g_bytes_equal(replay->latest->loaded->cubin, cubin)) {
        version_free(replay->latest);
        replay->latest = version_load(replay, cubin, error);
    }
    return replay->latest;
}

static bool run(Replay *replay, const Version *version, GError **error) {
    return version_configure(replay, version, error) &&
           version_restore(replay, version, RESTORE_ALL, error) &&
           gpu_start_stopwatch(replay->gpu, 0, false, error) &&
           version_start(replay, version, error) && gpu_stop_stopwatch(replay->gpu, 0, error) &&
           gpu_wait(replay->gpu, 1, error);
}

static bool upload(Replay *replay, uint64_t to, const void *from, size_t bytes, GError **error) {
    return gpu_check(replay->gpu, replay->driver->cuMemcpyHtoD(to, from, bytes),
                     "cannot fill device memory", error);
}

static bool upload_parts(Replay *replay, const Region *region, GError **error) {
    g_autofree void *room = g_malloc(MIN(region->bytes, UPLOAD_BYTES));
    const GArray *parts = region->buffer->parts;
    for (unsigned i = 0; parts && i < parts->len; i++) {
        const Part *part = &g_array_index(parts, Part, i);
        for (uint64_t done = 0; done < part->bytes; done += UPLOAD_BYTES) {
            size_t bytes = MIN(part->bytes - done, UPLOAD_BYTES);
            if (!part_read(part, done, room, bytes, error) ||
                !upload(replay, region->initial + part->offset + done, room, bytes, error))
                return false;
        }
    }
    return true;
}

static bool fill(Replay *replay, const Region *region, GError **error) {
    const Buffer *buffer = region->buffer;
    if (buffer->parts || (!buffer->contents && buffer->fill.kind == FILL_ZERO))
        return gpu_check(replay->gpu, replay->driver->cuMemsetD8(region->initial, 0, region->bytes),
                         "cannot fill device memory", error) &&
               upload_parts(replay, region, error);
    g_autoptr(GBytes) contents = buffer_contents(buffer, error);
    return contents &&
           upload(replay, region->initial, g_bytes_get_data(contents, NULL), region->bytes, error);
}

static bool add_buffer(Replay *replay, const Buffer *buffer, GError **error) {
    Region added = {.name = g_strdup(buffer->name),
                    .buffer = buffer,
                    .bytes = buffer->bytes,
                    .live = buffer->address};
    g_array_append_val(replay->regions, added);
    Region *region = region_at(replay, replay->regions->len - 1);
    return buffer->is_initial ||
           (allocate(replay, replay->allocations, region->bytes, &region->initial, error) &&
            (region->live || buffer->is_variable ||
             allocate(replay, replay->allocations, region->bytes, &region->live, error)) &&
            fill(replay, region, error));
}

static uint64_t expected_by(const Replay *replay, const Version *version, unsigned index) {
    const Region *region = region_at(replay, index);
    return region->expected ? region->expected : version->places[index].initial;
}

// How each region differs from what is expected of it.
static Changes *find_changes(Replay *replay, const Version *version, GError **error) {
    unsigned count = replay->regions->len;
    g_autofree MemoryPair *pairs = g_new0(MemoryPair, count + 1);
    g_autofree Changes *changes = g_new(Changes, count + 1);
    for (unsigned i = 0; i < count; i++)
        if (version->places[i].live)
            pairs[i] = (MemoryPair){version->places[i].live, expected_by(replay, version, i),
                                    region_at(replay, i)->bytes};
    return gpu_find_changes(replay->gpu, pairs, count, changes, error) ? g_steal_pointer(&changes)
                                                                       : NULL;
}

static bool keep_results(Replay *replay, GError **error) {
    g_autofree Changes *changes = gpu_read_stopwatch(replay->gpu, 0, &replay->microseconds, error)
                                      ? find_changes(replay, replay->original, error)
                                      : NULL;
    for (unsigned i = 0; changes && i < replay->regions->len; i++) {
        Region *region = region_at(replay, i);
        region->changes = changes[i].range;
        if (region->changes.end &&
            (!allocate(replay, replay->results, region->bytes, &region->expected, error) ||
             !replay_copy(replay, region->expected, replay->original->places[i].live, region->bytes,
                          error)))
            return false;
    }
    return changes != NULL;
}

static void forget_original(Replay *replay) {
    replay->recent_microseconds = 0;
    g_clear_pointer(&replay->latest, version_free);
    g_clear_pointer(&replay->original, version_free);
    free_allocations(replay, replay->results);
    g_array_set_size(replay->regions, MIN(replay->regions->len, replay->launch->buffers->len));
    for (unsigned i = 0; i < replay->regions->len; i++)
        region_at(replay, i)->expected = 0;
}

static bool has_window(const Launch *launch) {
    for (unsigned i = 0; i < launch->buffers->len; i++)
        if (((const Buffer *)launch->buffers->pdata[i])->is_window)
            return true;
    return false;
}

bool replay_set_original(Replay *replay, GBytes *original, GError **error) {
    if (replay->original && g_bytes_equal(replay->original->loaded->cubin, original))
        return true;
    forget_original(replay);
    replay->original = version_load(replay, original, error);
    if (replay->original && run(replay, replay->original, error))
        return keep_results(replay, error);
    if (gpu_is_lost(replay->gpu) && has_window(replay->launch))
        g_prefix_error(
            error,
            "only part of a large allocation was kept, which a higher --capture-limit widens; ");
    return false;
}

static void region_clear(void *region) {
    g_free(((Region *)region)->name);
}

Replay *replay_new(Gpu *gpu, const Launch *launch, GBytes *original, GError **error) {
    g_autoptr(Replay) replay = g_new(Replay, 1);
    *replay = (Replay){.gpu = gpu,
                       .driver = gpu_driver(gpu),
                       .launch = launch,
                       .regions = g_array_new(false, false, sizeof(Region)),
                       .allocations = g_array_new(false, false, sizeof(uint64_t)),
                       .results = g_array_new(false, false, sizeof(uint64_t))};
    g_array_set_clear_func(replay->regions, region_clear);
    for (unsigned i = 0; i < launch->buffers->len; i++) {
        if (!add_buffer(replay, launch->buffers->pdata[i], error))
            return NULL;
    }
    return gpu_map(gpu, launch, error) && replay_set_original(replay, original, error)
               ? g_steal_pointer(&replay)
               : NULL;
}

void replay_free(Replay *replay) {
    if (!replay)
        return;
    forget_original(replay);
    free_allocations(replay, replay->allocations);
    g_array_unref(replay->allocations);
    g_array_unref(replay->results);
    g_array_unref(replay->regions);
    g_free(replay);
}

double replay_microseconds(const Replay *replay) {
    return replay->microseconds;
}

GBytes *replay_result(Replay *replay, const char *name, GError **error) {
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        if (strcmp(region->name, name) == 0)
            return download(replay, expected_by(replay, replay->original, i), region->bytes, error);
    }
    replay_refuse(error, "there is no buffer %s", name);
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

// `range` is widened to whole elements of any type.
static bool describe(Replay *replay, const Version *version, unsigned index, ByteRange range,
                     const Tolerance *tolerance, Difference **difference, GError **error) {
    const Region *region = region_at(replay, index);
    uint64_t begin = range.begin / sizeof(uint64_t) * sizeof(uint64_t);
    uint64_t bytes =
        MIN((range.end - begin + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t),
            region->bytes - begin);
    g_autoptr(GBytes) expected =
        download(replay, expected_by(replay, version, index) + begin, bytes, error);
    g_autoptr(GBytes) actual =
        expected ? download(replay, version->places[index].live + begin, bytes, error) : NULL;
    if (actual)
        *difference = compare_buffers(region->name, region->buffer ? region->buffer->element : NULL,
                                      expected, actual, tolerance);
    if (*difference)
        (*difference)->offset += begin;
    return actual != NULL;
}

bool replay_compare(Replay *replay, GBytes *cubin, const Tolerance *tolerance,
                    Difference **difference, GError **error) {
    *difference = NULL;
    const Version *version = version_for(replay, cubin, error);
    g_autofree Changes *changes =
        version && run(replay, version, error) ? find_changes(replay, version, error) : NULL;
    bool in_any_order = tolerance && tolerance->in_any_order;
    for (unsigned i = 0; changes && i < replay->regions->len && !*difference; i++) {
        if ((in_any_order ? changes[i].imbalance : changes[i].range.end) &&
            !describe(replay, version, i, changes[i].range, in_any_order ? NULL : tolerance,
                      difference, error))
            return false;
    }
    return changes != NULL;
}

// A warm launch follows an untimed one of the same code, as in a program that repeats it.
static bool queue_sample(Replay *replay, const Version *version, unsigned stopwatch,
                         const Rounds *wanted, GError **error) {
    Restore what = wanted->wanders ? RESTORE_ALL : RESTORE_CHANGES;
    return (wanted->cold || replay->microseconds >= LONG_LAUNCH_MICROSECONDS ||
            (version_restore(replay, version, what, error) &&
             version_start(replay, version, error))) &&
           version_restore(replay, version, what, error) &&
           gpu_start_stopwatch(replay->gpu, stopwatch, wanted->cold, error) &&
           version_start(replay, version, error) &&
           gpu_stop_stopwatch(replay->gpu, stopwatch, error);
}

// Chance decides which goes first in a round. Caches fall into rhythms of their own, and any fixed
// order can fall in step with one, which has been worth 1.5%.
static bool time_rounds(Replay *replay, const Version *versions[2], GArray *times[2],
                        unsigned rounds, const Rounds *wanted, GError **error) {
    bool order[GPU_STOPWATCHES], alone = wanted->alone && replay->recent_microseconds > 0;
    unsigned samples = alone ? rounds : 2 * rounds;
    for (unsigned i = 0; i < samples; i++) {
        order[i] = alone || (i % 2 ? !order[i - 1] : g_random_boolean());
        if (!queue_sample(replay, versions[order[i]], i, wanted, error))
            return false;
        if (alone)
            g_array_append_val(times[0], replay->recent_microseconds);
    }
    if (!gpu_wait(replay->gpu, 2 * samples, error))
        return false;
    for (unsigned i = 0; i < samples; i++) {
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
    if (!versions[1] || !version_configure(replay, versions[0], error) ||
        !version_configure(replay, versions[1], error) ||
        !version_restore(replay, versions[0], RESTORE_ALL, error) ||
        !version_restore(replay, versions[1], RESTORE_VARIABLES, error))
        return false;
    gint64 begin = g_get_monotonic_time();
    for (unsigned done = 0, goal = wanted->least; done < goal;) {
        unsigned rounds = MIN(goal - done, GPU_STOPWATCHES / 2);
        if (!time_rounds(replay, versions, both, rounds, wanted, error))
            return false;
        done += rounds;
        double spent = (double)(g_get_monotonic_time() - begin + 1) / G_USEC_PER_SEC;
        goal = (unsigned)CLAMP(done * wanted->seconds / spent, wanted->least, wanted->most);
    }
    replay->recent_microseconds = statistics_median(original_times);
    return true;
}
