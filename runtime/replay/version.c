// One cubin, bound to a launch's memory and arguments.
#include <inttypes.h>
#include <string.h>

#include "engine/fingerprint.h"
#include "runtime/replay/replay_state.h"

void version_free(Version *version) {
    if (!version)
        return;
    loaded_unref(version->loaded);
    g_ptr_array_unref(version->arguments);
    g_free(version->places);
    g_free(version);
}

static bool find_kernel(Replay *replay, Version *version, GError **error) {
    const char *name = fingerprint_find_name(version->loaded->kernels, replay->launch->kernel);
    if (!name)
        return replay_refuse(error, "there is no kernel %s", replay->launch->kernel);
    int status =
        replay->driver->cuModuleGetFunction(&version->function, version->loaded->module, name);
    return gpu_check(replay->gpu, status, "cannot load the kernel", error);
}

bool version_configure(Replay *replay, const Version *version, GError **error) {
    const Driver *driver = replay->driver;
    // A kernel may name a large cluster itself. GPUs without clusters refuse this, to no harm.
    driver->cuFuncSetAttribute(version->function, FUNCTION_ANY_CLUSTER_SIZE, true);
    int status = driver->cuFuncSetAttribute(version->function, FUNCTION_MAX_DYNAMIC_SHARED,
                                            (int)replay->launch->shared_bytes);
    status = status ? status
                    : driver->cuFuncSetAttribute(version->function, FUNCTION_CARVEOUT,
                                                 replay->launch->carveout);
    return gpu_check(replay->gpu, status, "cannot load the kernel", error);
}

// Adds a region for each variable of the original that the launch does not mention.
static void add_variables(Replay *replay, const Loaded *original) {
    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        if (!region->live)
            g_hash_table_add(mentioned, (void *)loaded_variable(original, region->name));
    }
    for (unsigned i = 0; i < original->variable_names->len; i++) {
        const char *name = original->variable_names->pdata[i];
        const LoadedVariable *variable = loaded_variable(original, name);
        if (variable && !g_hash_table_contains(mentioned, variable))
            g_array_append_vals(replay->regions,
                                &(Region){.name = g_strdup(name), .bytes = variable->bytes}, 1);
    }
}

static bool place_variable(const Region *region, const Loaded *loaded, Place *place,
                           GError **error) {
    const LoadedVariable *variable = loaded_variable(loaded, region->name);
    if (!variable)
        return !region->expected || replay_refuse(error, "there is no variable %s", region->name);
    *place = (Place){variable->live, region->initial ? region->initial : variable->initial};
    return variable->bytes == region->bytes ||
           replay_refuse(error, "the variable %s has %" PRIu64 " bytes, not %" PRIu64, region->name,
                         variable->bytes, region->bytes);
}

static bool place_regions(Replay *replay, Version *version, GError **error) {
    if (!replay->original)
        add_variables(replay, version->loaded);
    version->places = g_new0(Place, replay->regions->len + 1);
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        version->places[i] = (Place){region->live, region->initial};
        if (!region->live && !place_variable(region, version->loaded, &version->places[i], error))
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
            return replay_refuse(error, "argument %u has %u bytes, but the kernel takes %zu", count,
                                 given->len, bytes);
        g_ptr_array_add(version->arguments, given ? g_memdup2(given->data, bytes) : NULL);
    }
    if (count != launch->arguments->len)
        return replay_refuse(error, "the launch has %u arguments, but the kernel takes %u",
                             launch->arguments->len, count);
    for (unsigned i = 0; i < launch->pointers->len; i++) {
        const Pointer *pointer = &g_array_index(launch->pointers, Pointer, i);
        char *field = (char *)version->arguments->pdata[pointer->argument] + pointer->offset;
        uint64_t address = 0;
        if (!version->places[pointer->buffer].live)
            return replay_refuse(error, "there is no variable %s",
                                 region_at(replay, pointer->buffer)->name);
        memcpy(&address, field, sizeof address);
        address += version->places[pointer->buffer].live;
        memcpy(field, &address, sizeof address);
    }
    return true;
}

Version *version_load(Replay *replay, GBytes *cubin, GError **error) {
    Version *version = g_new0(Version, 1);
    version->loaded = loaded_new(replay->gpu, cubin, error);
    version->arguments = g_ptr_array_new_with_free_func(g_free);
    if (version->loaded && find_kernel(replay, version, error) &&
        place_regions(replay, version, error) && bind_arguments(replay, version, error))
        return version;
    version_free(version);
    return NULL;
}

bool version_restore(Replay *replay, const Version *version, Restore what, GError **error) {
    for (unsigned i = 0; i < replay->regions->len; i++) {
        const Region *region = region_at(replay, i);
        ByteRange range =
            what == RESTORE_CHANGES
                ? region->changes
                : (ByteRange){0, what == RESTORE_ALL || !region->live ? region->bytes : 0};
        Place place = version->places[i];
        if (place.live && !replay_copy(replay, place.live + range.begin,
                                       place.initial + range.begin, range.end - range.begin, error))
            return false;
    }
    return true;
}

bool version_start(Replay *replay, const Version *version, GError **error) {
    const Launch *launch = replay->launch;
    DriverLaunchAttribute attributes[3] = {0};
    DriverLaunch shape = {.shared_bytes = launch->shared_bytes, .attributes = attributes};
    memcpy(shape.grid, launch->grid, sizeof shape.grid);
    memcpy(shape.block, launch->block, sizeof shape.block);
    if (launch->cluster[0]) {
        attributes[0].id = LAUNCH_CLUSTER;
        memcpy(attributes[shape.attribute_count++].cluster, launch->cluster,
               sizeof launch->cluster);
    }
    if (launch->cluster_policy)
        attributes[shape.attribute_count++] =
            (DriverLaunchAttribute){.id = LAUNCH_CLUSTER_POLICY, .policy = launch->cluster_policy};
    if (launch->cooperative)
        attributes[shape.attribute_count++] =
            (DriverLaunchAttribute){.id = LAUNCH_COOPERATIVE, .cooperative = true};
    int status = replay->driver->cuLaunchKernelEx(&shape, version->function,
                                                  version->arguments->pdata, NULL);
    return gpu_check(replay->gpu, status, "cannot launch the kernel", error);
}
