#include "runtime/replay/loaded.h"

#include "engine/fingerprint.h"
#include "ir/ir.h"
#include "toolchain/cubin.h"

enum { COPY_ALIGNMENT = 16 };

static void loaded_clear(void *data) {
    Loaded *loaded = data;
    const Driver *driver = gpu_driver(loaded->gpu);
    g_hash_table_remove(gpu_cubins(loaded->gpu), loaded->cubin);
    if (loaded->module && !gpu_is_lost(loaded->gpu))
        driver->cuModuleUnload(loaded->module);
    if (loaded->copies && !gpu_is_lost(loaded->gpu))
        driver->cuMemFree(loaded->copies);
    g_hash_table_unref(loaded->variables);
    g_ptr_array_unref(loaded->variable_names);
    g_ptr_array_unref(loaded->kernels);
    g_bytes_unref(loaded->cubin);
}

void loaded_unref(Loaded *loaded) {
    if (loaded)
        g_rc_box_release_full(loaded, loaded_clear);
}

static int copy_variables(Loaded *loaded) {
    const Driver *driver = gpu_driver(loaded->gpu);
    uint64_t total = 0;
    FOR_EACH_IN (char, name, loaded->variable_names) {
        LoadedVariable variable = {.initial = total};
        size_t bytes = 0;
        if (driver->cuModuleGetGlobal(&variable.live, &bytes, loaded->module, name))
            continue;
        variable.bytes = bytes;
        total += (bytes + COPY_ALIGNMENT - 1) / COPY_ALIGNMENT * COPY_ALIGNMENT;
        g_hash_table_insert(loaded->variables, name, g_memdup2(&variable, sizeof variable));
    }
    int status = total ? driver->cuMemAlloc(&loaded->copies, total) : 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, loaded->variables);
    for (void *value; !status && g_hash_table_iter_next(&each, NULL, &value);) {
        LoadedVariable *variable = value;
        variable->initial += loaded->copies;
        status =
            driver->cuMemcpyDtoDAsync(variable->initial, variable->live, variable->bytes, NULL);
    }
    return status;
}

Loaded *loaded_new(Gpu *gpu, GBytes *cubin, GError **error) {
    Loaded *loaded = g_hash_table_lookup(gpu_cubins(gpu), cubin);
    if (loaded)
        return g_rc_box_acquire(loaded);
    loaded = g_rc_box_new(Loaded);
    *loaded = (Loaded){.gpu = gpu,
                       .cubin = g_bytes_ref(cubin),
                       .kernels = cubin_symbols(cubin, CUBIN_KERNELS),
                       .variable_names = cubin_symbols(cubin, CUBIN_VARIABLES),
                       .variables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    g_hash_table_insert(gpu_cubins(gpu), loaded->cubin, loaded);
    int status = gpu_driver(gpu)->cuModuleLoadData(&loaded->module, g_bytes_get_data(cubin, NULL));
    if (gpu_check(gpu, status ? status : copy_variables(loaded), "cannot load the kernel", error))
        return loaded;
    loaded_unref(loaded);
    return NULL;
}

const LoadedVariable *loaded_variable(const Loaded *loaded, const char *name) {
    const LoadedVariable *variable = g_hash_table_lookup(loaded->variables, name);
    const char *own = variable ? NULL : fingerprint_find_name(loaded->variable_names, name);
    return own ? g_hash_table_lookup(loaded->variables, own) : variable;
}
