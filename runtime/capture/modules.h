// The code that a program has loaded: each kernel's PTX, and the variables beside it. Any thread
// may call.
#pragma once

#include "engine/formats/stored.h"
#include "runtime/replay/driver.h"

typedef struct Modules Modules;

// PTX is written to `folder`. `cuobjdump` may be NULL.
Modules *modules_new(const Driver *driver, const char *folder, const char *cuobjdump);

// Takes `bytes`, from which the program has made the CUmodule or CUlibrary `handle`.
void modules_see_image(Modules *modules, void *handle, bool is_library, GBytes *bytes);
void modules_see_unloading(Modules *modules, void *handle);
// The machine code that the driver has chosen or made of an image.
void modules_see_cubin(Modules *modules, GBytes *cubin);

typedef struct {
    const char *name;
    void *function, *module;
} LoadedKernel;

// Sets "ptx" and how it is assembled in `entry`, or else "no_ptx".
void modules_find_ptx(Modules *modules, const LoadedKernel *kernel, json_t *entry);
// The variables of all modules that have a kernel of that name; may be NULL.
GPtrArray *modules_variables(Modules *modules, const char *kernel);
// Whether some module's initialiser gives the variable these contents.
bool modules_is_initial(Modules *modules, const char *variable, GBytes *contents);
