// Running ptxas. Runs overlap: start several, then finish each.
#pragma once

#include "toolchain/process.h"

#define PTXAS_ERROR ptxas_error_quark()
GQuark ptxas_error_quark(void);
typedef enum {
    PTXAS_ERROR_REJECTED, // ptxas found fault with the PTX
    PTXAS_ERROR_BROKEN,   // it could not run with these options, was killed or was not understood
} PtxasError;

typedef struct {
    char *path;
    char *arch;     // "sm_90"; NULL: the one given to ptxas_start
    char **options; // that the build gives to ptxas and that affect code; may be NULL
    // Hears first of a run that failed for lack of memory or a limit on file size; may be NULL.
    void (*on_exhaustion)(const char *message);
    Squad *squad; // that its runs join; may be NULL
} Ptxas;

// `path` NULL: look on PATH and in the usual toolkit folders; NULL without an error if there is
// none.
Ptxas *ptxas_find(const char *path, GError **error);
// `arch` overrides one among the options; both may be NULL.
Ptxas *ptxas_with_options(const char *path, const char *arch, char *const *options);
void ptxas_free(Ptxas *ptxas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ptxas, ptxas_free)

// Whether any option, direct or in an options file, caps registers. `ptxas` may be NULL.
bool ptxas_limits_registers(const Ptxas *ptxas);
// Whether no option asks for code that is to be linked. False if `ptxas` is NULL.
bool ptxas_sees_whole_program(const Ptxas *ptxas);
// The NN of each plain sm_NN that it accepts, as unsigned, ascending. Runs ptxas. Never empty; an
// error is PTXAS_ERROR_BROKEN.
GArray *ptxas_known_gpus(const Ptxas *ptxas, GError **error);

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
// Waits and frees the run. Each kernel that was asked for has a whole report, with code; anything
// less is an error, of PTXAS_ERROR.
Assembly *ptxas_finish(PtxasRun *run, GError **error);
