// Rewriting inside a compiler's run. The launcher points the compiler at a stand-in for one of its
// tools and then becomes the compiler, so signals, streams and exit status are the compiler's own.
// The stand-ins are this program under other names.
#pragma once

#include "cli/shared/request.h"

// Shell-quoted options for the launcher and the stand-ins.
#define OPTIONS_VARIABLE "PTXOPT_OPTIONS"
// From the launcher to the stand-ins.
#define CICC_VARIABLE "PTXOPT_REAL_CICC"
#define EMBEDDED_VARIABLE "PTXOPT_EMBEDDED_PTX" // each "compute_XX" whose PTX goes into a fatbin
#define LAUNCHER_VARIABLE "PTXOPT_LAUNCHER_PID"
#define PTXAS_VARIABLE "PTXOPT_REAL_PTXAS"
#define SPENT_VARIABLE "PTXOPT_SPENT_PTX"   // each "compute_XX" whose PTX only ptxas will see
#define STEPS_VARIABLE "PTXOPT_PTXAS_STEPS" // a quoted ptxas command a line, after "compute_XX"

bool launcher_knows(const char *program);
// ptxopt's options come before argv[compiler].
int launch_compiler(char **argv, int compiler);

int stand_in_for_cicc(char **argv);
// `real` may be NULL.
int stand_in_for_ptxas(char **argv, const char *real);

// NULL if the file is to stay as it is. PTX that cannot be read never stops a build: it is for
// ptxas to judge. `label` names the file in messages, and `assemblers` holds at least one Ptxas.
GString *launcher_rewrite_file(Request *request, const char *path, const char *label,
                               const GPtrArray *assemblers);

// Quotes `words` and adds them to OPTIONS_VARIABLE, which is set afterwards even if there are none.
void launcher_add_options(char *const *words, int count);
// Parses OPTIONS_VARIABLE.
Status launcher_request(Request *request);
// Changes whenever the program, its options or its tuning files do; for the keys of caches.
char *launcher_fingerprint(const Request *request);
// Returns only if the program cannot be run. NULL keeps our environment.
Status launcher_exec(char *const *command, char *const *environment);
