// The GPU's side of tuning one kernel: compares and times versions on all of its launches.
#pragma once

#include "runtime/replay/worker.h"
#include "runtime/tune/search.h"

// What shows that a version computes what the original does, the strongest first.
typedef enum {
    PROOF_BITS,
    PROOF_INTEGER_SUMS, // the same bits from copies as in integer_sums.h
    PROOF_ANY_ORDER,    // the same words in each buffer, where atomics decide the order
    PROOF_TOLERANCE,
} Proof;

typedef struct {
    Worker *worker;
    const GPtrArray *all;       // Launch; those of the worker's file
    const GArray *launches;     // indexes into those
    const Tolerance *tolerance; // the last resort; may be NULL
    double timeout;
    bool cold;
    bool takes_slots; // an atomic returns a value, which may place the kernel's output
} RefereeSetup;

typedef struct Referee Referee;

// Puts the launches on the GPU, and times `original`.
Referee *referee_new(const RefereeSetup *setup, GBytes *original, GError **error);
void referee_free(Referee *referee);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Referee, referee_free)
// One run of each launch.
double referee_launch_seconds(const Referee *referee);
// About what referee_time takes.
double referee_close_seconds(const Referee *referee);

// Finds out how the original agrees with itself. `summing` is its copy with integer sums, or NULL.
bool referee_find_proof(Referee *referee, GBytes *summing, GError **error);
Proof referee_proof(const Referee *referee);
// Whether referee_compare takes copies with integer sums.
bool referee_wants_sums(const Referee *referee);
// Not NULL once the original has turned out to differ from itself.
const GError *referee_objection(const Referee *referee);

// False, with an error, if the results differ on any launch.
bool referee_compare(Referee *referee, GBytes *cubin, GError **error);
// Times roughly, the heaviest launch first, until `cubin` has no hope of beating the best so far.
bool referee_race(Referee *referee, GBytes *cubin, Speedups *speedups, GError **error);
// Times roughly, for the worst launch alone.
bool referee_glance(Referee *referee, GBytes *cubin, Speedups *speedups, GError **error);
bool referee_time(Referee *referee, GBytes *cubin, Speedups *speedups, GError **error);
