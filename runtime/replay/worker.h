// runtime/replay/replay.h in a child process. A kernel that faults or hangs costs the child its
// life and gives the caller an error; the next request starts another child.
#pragma once

#include "runtime/launch/launch_file.h"
#include "runtime/replay/replay.h"
#include "runtime/replay/statistics.h"

typedef struct Worker Worker;

// `command` is a program that calls worker_serve. `file` must outlive the result; below, `launch`
// is an index into its launches.
Worker *worker_new(const char *const *command, const LaunchFile *file, GError **error);
void worker_free(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_free)

const char *worker_device(const Worker *worker);
const char *worker_arch(const Worker *worker);
const Capacity *worker_capacity(const Worker *worker);
void worker_set_timeout(Worker *worker, double seconds);
// The cubin that later requests compare with.
void worker_set_original(Worker *worker, GBytes *cubin);
// Frees the device memory of the launches so far.
void worker_release(Worker *worker);

// How long the original's first run took.
bool worker_run(Worker *worker, unsigned launch, double *microseconds, GError **error);
bool worker_compare(Worker *worker, unsigned launch, GBytes *cubin, const Tolerance *tolerance,
                    Difference **difference, GError **error);
// Runs the original `times` more; `*difference` shows that it is not deterministic.
bool worker_repeat(Worker *worker, unsigned launch, unsigned times, const Tolerance *tolerance,
                   Difference **difference, GError **error);
bool worker_time(Worker *worker, unsigned launch, GBytes *cubin, const Rounds *rounds,
                 Timing *timing, GError **error);
GBytes *worker_result(Worker *worker, unsigned launch, const char *name, GError **error);
// An object with the hash of each buffer that the original changes.
json_t *worker_hashes(Worker *worker, unsigned launch, GError **error);

// The child's side. Returns when the parent has gone or the device is lost.
void worker_serve(void);
