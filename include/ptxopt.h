// libptxopt: PTX text in, faster PTX text out, for programs that compile at run time.
//
// No function prints or exits, and there is no shared state. Any number of threads may call
// ptxopt_rewrite at once, also with the same options, while none changes those options.
//
// No signal handler is installed. Child processes have ended when a call returns, and are killed if
// the host dies first; the host must not ignore SIGCHLD or reap children that are not its own. A
// limit on file size raises no signal: ptxas then cannot be asked, and the log says so. If memory
// runs out in the host, GLib prints a message and aborts it.
#ifndef PTXOPT_H
#define PTXOPT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PTXOPT_API __attribute__((visibility("default")))

typedef struct PtxoptOptions PtxoptOptions;
typedef struct PtxoptResult PtxoptResult;

// Such as "0.2.0".
PTXOPT_API const char *ptxopt_version(void);

PTXOPT_API PtxoptOptions *ptxopt_options_new(void);
PTXOPT_API void ptxopt_options_free(PtxoptOptions *options);

// Sets an option, named as on the command line but without the dashes:
//   "arch", "ptxas", "ptxas-option", "passes", "disable", "kernel", "tuning" and "profile" take a
//   value; "no-ptxas", "no-jit", "asks-occupancy", "force" and "remarks" take NULL.
// Returns NULL, or a message that lives until the next call with these options.
PTXOPT_API const char *ptxopt_options_set(PtxoptOptions *options, const char *name,
                                          const char *value);

// `name` is for messages. `name` and `options` may be NULL. `length` may count a final NUL, as
// nvrtcGetPTXSize does. Runs ptxas as a child process, unless "no-ptxas" is set. What
// ptxas could not vet is left as it was, and the log says why.
// Never returns NULL.
PTXOPT_API PtxoptResult *ptxopt_rewrite(const char *ptx, size_t length, const char *name,
                                        const PtxoptOptions *options);
PTXOPT_API void ptxopt_result_free(PtxoptResult *result);

// NUL-terminated, so cuModuleLoadData takes it; NULL if the input was rejected. `length`, which may
// be NULL, receives the size without the NUL.
PTXOPT_API const char *ptxopt_result_ptx(const PtxoptResult *result, size_t *length);
// The error, or else warnings and remarks, a line each; "" if there is nothing to say.
PTXOPT_API const char *ptxopt_result_log(const PtxoptResult *result);

#ifdef __cplusplus
}
#endif
#endif
