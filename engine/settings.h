// What a user asks for, whether on the command line or through the library.
#pragma once

#include "engine/formats/tuning.h"
#include "engine/rewrite.h"

typedef struct {
    RewriteOptions options; // its ptxas and callbacks are filled in by settings_rewrite
    char **kernels;         // globs; NULL means all
    char *arch;             // NULL: ptxas's, or else the module's
    Tuning *tuning;
    GPtrArray *profiles; // KernelProfile
} Settings;

Settings *settings_new(void);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

// Adds the passes of a list such as "if-convert,strip-mma" to `set`.
bool settings_read_passes(const char *list, PassSet *set, GError **error);
bool settings_read_profile(Settings *settings, const char *path, GError **error);
bool settings_check_arch(const char *arch, GError **error);

// `ptxas` is NULL if there is none. What is amiss with tuning files and their entries joins the
// result's warnings; files that matched nothing join its notices, if remarks are wanted.
Rewrite *settings_rewrite(const Settings *settings, const Module *module, const Ptxas *ptxas);
