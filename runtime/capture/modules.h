// The code that a program has loaded, and each kernel's PTX. Any thread may call.
#pragma once

#include "engine/formats/stored.h"
#include "runtime/replay/driver.h"

typedef struct Modules Modules;

// PTX is written to `folder`. `cuobjdump` may be NULL.
Modules *modules_new(const Driver *driver, const char *folder, const char *cuobjdump);

// Takes `bytes`, from which the program has made the CUmodule or CUlibrary `handle`.
void modules_see_image(Modules *modules, void *handle, bool is_library, GBytes *bytes);
void modules_see_unloading(Modules *modules, void *handle);

typedef struct {
    const char *name;
    void *function, *module;
} LoadedKernel;

// Sets "ptx" and how it is assembled in `entry`, or else "no_ptx".
void modules_find_ptx(Modules *modules, const LoadedKernel *kernel, json_t *entry);
