// Running ptxas. Runs overlap: start several, then finish each.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *path;
    char *arch;     // "sm_90"; NULL: the one given to ptxas_start
    char **options; // that the build gives to ptxas and that affect code; may be NULL
} Ptxas;

// `path` NULL: look on PATH and in the usual toolkit folders; NULL without an error if there is
// none.
Ptxas *ptxas_find(const char *path, GError **error);
void ptxas_free(Ptxas *ptxas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ptxas, ptxas_free)

typedef struct {
    unsigned registers;
    unsigned spill_bytes; // stores and loads
    unsigned shared_bytes;
    GBytes *code; // the kernel's machine code
} KernelReport;

typedef struct {
    GBytes *cubin;
    GHashTable *kernels; // name -> KernelReport
} Assembly;

void assembly_free(Assembly *assembly);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembly, assembly_free)

typedef struct PtxasRun PtxasRun;
// `kernels` is NULL-terminated and limits the work to those; NULL means all. Never returns NULL.
PtxasRun *ptxas_start(const Ptxas *ptxas, const char *default_arch, const char *text, size_t length,
                      const char *const *kernels);
// Waits and frees the run. An error carries what ptxas said.
Assembly *ptxas_finish(PtxasRun *run, GError **error);
