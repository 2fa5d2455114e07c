// The PTX behind each cubin that a run-time compiler has made under run_recording_environment().
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GBytes *ptx;          // as the compiler made it, with no final NUL
    char **ptxas_options; // without the architecture, input and output
    char *ptxas; // the program that assembled it, or one that should do so alike; may be NULL
} JitSource;

// `image` is what a program handed to the driver. False if no source was recorded for it.
bool jit_source_find(GBytes *image, JitSource *source);
void jit_source_clear(JitSource *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JitSource, jit_source_clear)

// `cache` is the folder of the compilers' caches, so that the two are removed together.
bool jit_source_record(const char *cache, GBytes *cubin, const JitSource *source, GError **error);
