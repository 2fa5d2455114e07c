// What nvcc or clang says that it would run for a command.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char **environment; // ours, with the variables that nvcc sets
    GString *variables; // the lines that said so
    GPtrArray *steps;   // GStrv, in order
} DryRun;

// These return NULL if the compiler rejects the command, and with an error if it cannot be run or
// is killed.
DryRun *dry_run_nvcc(char *const *command, GError **error);
DryRun *dry_run_clang(char *const *command, GError **error);
void dry_run_free(DryRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DryRun, dry_run_free)

// Whether `step` runs a program of this name, in any folder.
bool step_runs(char *const *step, const char *program);
// The index of the word after the last `option`; 0 if there is none.
int step_value(char *const *step, const char *option);
bool step_has(char *const *step, const char *word);
