// The environment under which a program's run-time compilers are watched.
#pragma once

#include <glib.h>

#define JIT_RECORDING_TAG "ptxopt-recorded"

// Where the compilers keep the code that is made under `tag`. It need not exist.
char *jit_cache_folder(const char *tag);
// Ours, with the audit library loaded and every known cache kept apart by `tag`. It records
// sources, unless JIT_OPTIONS_VARIABLE is added.
char **jit_environment(const char *tag, GError **error);
