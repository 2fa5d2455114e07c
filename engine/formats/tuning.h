// Tuning files: measured plans, keyed by a function's content and an architecture.
#pragma once

#include "passes/framework/plan.h"

typedef struct Tuning Tuning;

Tuning *tuning_new(void);
void tuning_free(Tuning *tuning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tuning, tuning_free)

// Adds a file's entries; each replaces an earlier one with the same key. An error's message is
// complete ("path: error: ...").
bool tuning_read(Tuning *tuning, const char *path, GError **error);

// Complete lines about the keys in those files that mean nothing to this version.
const GPtrArray *tuning_warnings(const Tuning *tuning);
// The paths of the files with no entry for any of `functions`. `arch` is as below.
GPtrArray *tuning_unmatched_files(const Tuning *tuning, const GPtrArray *functions,
                                  const char *arch);

// The measured plan, which lives as long as `tuning`, or NULL for the default one. `arch` is such
// as "sm_90"; NULL means the module's target. If there is an entry of this name that does not fit,
// `*notice` receives a sentence that says why, without a prefix; otherwise NULL.
const Plan *tuning_plan_for(const Tuning *tuning, const Function *function, const char *arch,
                            char **notice);

// Replaces only the entry for this very code and architecture: Triton, for one, gives many kernels
// one name. A plan with no steps is the original.
void tuning_record(Tuning *tuning, const Function *function, const char *arch, const Plan *plan,
                   const char *device, double speedup);
// Adds the entries of `newer`; each replaces one with the same key.
void tuning_update(Tuning *tuning, const Tuning *newer);
// The file's contents.
char *tuning_text(const Tuning *tuning);
