// Records the launches of an unmodified program, by having the driver load a library into it.
#pragma once

#include "runtime/launch/launch_file.h"

enum { CAPTURE_DEFAULT_MEBIBYTES = 32768 };
// Of each kernel: so many that differ at all, and then those of a new shape up to the second count.
enum { CAPTURE_DISTINCT_LAUNCHES = 8, CAPTURE_MOST_LAUNCHES = 16 };

// What the two sides agree on. The variable names the folder, which holds the wishes and the
// journal.
#define CAPTURE_VARIABLE "PTXOPT_CAPTURE"
#define CAPTURE_WISHES "wishes.json"
#define CAPTURE_INDEX "capture.json"

typedef struct {
    char *const *program;
    char *const *environment;
    const char *library;   // to inject
    const char *toolkit;   // where CUPTI is if the loader does not find it; may be NULL
    const char *cuobjdump; // may be NULL
    char *const *globs;    // may be NULL
    char *const *names;    // only these kernels; may be NULL
    const char *indexes;   // may be NULL
    uint64_t max_bytes;    // 0: the default, or half of the free space if that is less
    bool needs_ptx;        // keep no launch of a kernel that has none
    bool output_to_stderr;
} CaptureRequest;

// Runs the program to its end. `folder` exists and is empty.
bool capture_run(const CaptureRequest *request, const char *folder, GError **error);
LaunchFile *capture_read(const char *folder, GError **error);
