// A cubin on the device. All who load the same bytes at one time share it.
#pragma once

#include "runtime/replay/gpu.h"

typedef struct {
    uint64_t live;
    uint64_t initial; // a copy of what its initialiser made it
    uint64_t bytes;
} LoadedVariable;

typedef struct {
    Gpu *gpu;
    GBytes *cubin;
    void *module;
    GPtrArray *kernels, *variable_names;
    GHashTable *variables; // name -> LoadedVariable
    uint64_t copies;
} Loaded;

Loaded *loaded_new(Gpu *gpu, GBytes *cubin, GError **error);
void loaded_unref(Loaded *loaded);
// Names match whatever the source's path has made of them. May be NULL.
const LoadedVariable *loaded_variable(const Loaded *loaded, const char *name);
