// What passes between `ptxopt run`, the audit library in the user's processes, and the workers that
// the library starts. The library is idle unless the first two variables have values.
#pragma once

#include <stdbool.h>
#include <string.h>

#define JIT_PROGRAM_VARIABLE "PTXOPT_JIT_PROGRAM" // ptxopt itself
#define JIT_CACHE_VARIABLE "PTXOPT_JIT_CACHE"     // its last component is the tag for cache keys
// The others are unset where sources are recorded and nothing is rewritten.
#define JIT_OPTIONS_VARIABLE "PTXOPT_JIT_OPTIONS"     // quoted as for a shell
#define JIT_DIRECTORY_VARIABLE "PTXOPT_JIT_DIRECTORY" // where the options' relative paths start
#define JIT_LOG_VARIABLE "PTXOPT_JIT_LOG"
#define JIT_RELAY_VARIABLE "PTXOPT_JIT_RELAY" // "INODE PATH" of a pipe to the user's standard error

// In a cache's folder, if it may hold code that could not be rewritten.
#define JIT_WARNINGS_FILE "warnings"

// ptxopt jit-worker COMPILER PATH OPTIONS...
// PATH is the compiler's library or program. A worker reads PTX on standard input, and on
// JIT_CUBIN_FILE the cubin that was made of it, which is empty if that is yet to happen. It answers
// on standard output with a size_t and that many bytes: what the program is to get in the place of
// the cubin, or else of the PTX. None means no change.
#define JIT_WORKER "jit-worker"
#define JIT_NVRTC "NVRTC"
#define JIT_NVJITLINK "nvJitLink"
#define JIT_TRITON "Triton"
enum { JIT_CUBIN_FILE = 3 };

// Triton's ptxas commands end with "X.ptx -o X.ptx.o". Others, such as nvcc's, feed caches and
// builds that are not kept apart, so the audit library leaves them alone.
static inline bool jit_is_triton_command(int argc, char *const *argv) {
    if (argc < 4 || strcmp(argv[argc - 2], "-o") != 0)
        return false;
    size_t length = strlen(argv[argc - 3]);
    const char *output = argv[argc - 1];
    return strncmp(output, argv[argc - 3], length) == 0 && strcmp(output + length, ".o") == 0;
}
