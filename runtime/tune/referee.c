#include "runtime/tune/referee.h"

#include <math.h>

enum { DETERMINISM_RUNS = 3, SECOND_THOUGHTS = 8 };
// A round runs four kernels, and half as much time again goes on restoring.
enum { KERNEL_TIMES_A_ROUND = 6 };
static const Rounds rough = {.least = 1, .most = 9, .seconds = 0.0015};
// Its time is shared out among the launches.
static const Rounds fine = {.least = 7, .most = 101, .seconds = 0.025};
// Noise is small beside a steady launch, so that the worst of a few rounds can stand for the
// interval. A long one is run no more than it must be.
#define STEADY_LAUNCH_SECONDS 0.0003
#define LONG_LAUNCH_SECONDS 0.005
enum { ROUNDS_OF_STEADY_LAUNCH = 3, RACES_A_PAIR = 16 };
// A candidate hangs if it takes this long, and this many times the original's time.
#define LEAST_TIMEOUT 1.0
#define TIMEOUT_FACTOR 100.0
// A racer may trail the leader by the first, and by the second for the share of time still to come.
#define LEEWAY 0.03
#define HOPE 0.25

typedef struct {
    unsigned index;
    double share;   // of the kernel's time
    double seconds; // of one run
    double leader;  // the speed-up of the best version so far
    unsigned races;
    Proof proof; // never PROOF_INTEGER_SUMS, which is for all launches or none
} Heat;

struct Referee {
    RefereeSetup setup;
    GBytes *original, *summing;
    Heat *heats; // the heaviest first
    unsigned count;
    double best;
    GError *objection;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_HEAT(h, referee)                                                                  \
    for (Heat *h = (referee)->heats; h < (referee)->heats + (referee)->count; h++)
// NOLINTEND(bugprone-macro-parentheses)

static int by_share(const void *left, const void *right) {
    const Heat *a = left, *b = right;
    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : (a->index > b->index) - (a->index < b->index);
}

static void weigh(Referee *referee) {
    const RefereeSetup *setup = &referee->setup;
    double total = 0;
    for (unsigned i = 0; i < referee->count; i++) {
        unsigned index = g_array_index(setup->launches, unsigned, i);
        double share = launch_weight(setup->all->pdata[index]);
        referee->heats[i] = (Heat){.index = index, .share = share, .leader = 1};
        total += share;
    }
    FOR_EACH_HEAT (heat, referee)
        heat->share /= total;
    qsort(referee->heats, referee->count, sizeof(Heat), by_share);
}

static bool time_heat(const Referee *referee, const Heat *heat, GBytes *cubin, Rounds rounds,
                      Timing *timing, GError **error) {
    rounds.cold = referee->setup.cold;
    rounds.wanders = heat->proof == PROOF_ANY_ORDER;
    worker_set_original(referee->setup.worker, referee->original);
    return worker_time(referee->setup.worker, heat->index, cubin, &rounds, timing, error);
}

Referee *referee_new(const RefereeSetup *setup, GBytes *original, GError **error) {
    g_autoptr(Referee) referee = g_new(Referee, 1);
    *referee = (Referee){.setup = *setup,
                         .original = g_bytes_ref(original),
                         .heats = g_new(Heat, setup->launches->len),
                         .count = setup->launches->len,
                         .best = 1};
    weigh(referee);
    worker_set_timeout(setup->worker, setup->timeout);
    worker_set_original(setup->worker, original);
    FOR_EACH_HEAT (heat, referee) {
        double microseconds = 0;
        if (!worker_run(setup->worker, heat->index, &microseconds, error))
            return NULL;
        heat->seconds = microseconds / G_USEC_PER_SEC;
    }
    return g_steal_pointer(&referee);
}

void referee_free(Referee *referee) {
    if (!referee)
        return;
    worker_release(referee->setup.worker);
    g_bytes_unref(referee->original);
    g_bytes_unref(referee->summing);
    g_clear_error(&referee->objection);
    g_free(referee->heats);
    g_free(referee);
}

double referee_launch_seconds(const Referee *referee) {
    double seconds = 0;
    FOR_EACH_HEAT (heat, referee)
        seconds += heat->seconds;
    return seconds;
}

static bool is_long(const Heat *heat) {
    return heat->seconds >= LONG_LAUNCH_SECONDS;
}

static unsigned least_rounds(const Heat *heat) {
    return heat->seconds >= STEADY_LAUNCH_SECONDS ? ROUNDS_OF_STEADY_LAUNCH : fine.least;
}

double referee_close_seconds(const Referee *referee) {
    double seconds = fine.seconds;
    FOR_EACH_HEAT (heat, referee)
        seconds += heat->seconds * least_rounds(heat) * (is_long(heat) ? 2 : KERNEL_TIMES_A_ROUND);
    return seconds;
}

// Comparing

static const Tolerance *tolerance_of(const Referee *referee, Proof proof) {
    static const Tolerance any_order = {.in_any_order = true};
    return proof == PROOF_ANY_ORDER   ? &any_order
           : proof == PROOF_TOLERANCE ? referee->setup.tolerance
                                      : NULL;
}

static void use_reference(const Referee *referee) {
    worker_set_original(referee->setup.worker,
                        referee->summing ? referee->summing : referee->original);
}

// Weakens the heat's proof until the reference agrees with itself by it.
static bool settle_proof(const Referee *referee, Heat *heat, unsigned runs, GError **error) {
    bool has_tolerance = referee->setup.tolerance && !referee->summing;
    use_reference(referee);
    for (;;) {
        g_autoptr(Difference) difference = NULL;
        if (!worker_repeat(referee->setup.worker, heat->index, is_long(heat) ? 1 : runs,
                           tolerance_of(referee, heat->proof), &difference, error))
            return false;
        if (!difference)
            return true;
        if (heat->proof == (has_tolerance ? PROOF_TOLERANCE : PROOF_ANY_ORDER)) {
            g_autofree char *text = difference_text(difference);
            return stored_fail(error, "it is not deterministic%s: %s",
                               has_tolerance ? ", even within the tolerance" : " (see --tolerance)",
                               text);
        }
        heat->proof = heat->proof == PROOF_BITS ? PROOF_ANY_ORDER : PROOF_TOLERANCE;
    }
}

static bool settle_all(const Referee *referee, GError **error) {
    FOR_EACH_HEAT (heat, referee) {
        heat->proof = PROOF_BITS;
        if (!settle_proof(referee, heat, DETERMINISM_RUNS, error))
            return false;
    }
    return true;
}

// A kernel that goes on to use its sums may go astray, or never end, on integer ones.
bool referee_find_proof(Referee *referee, GBytes *summing, GError **error) {
    double longest = 0;
    FOR_EACH_HEAT (heat, referee)
        longest = MAX(longest, heat->seconds);
    worker_set_timeout(referee->setup.worker,
                       MIN(referee->setup.timeout, MAX(LEAST_TIMEOUT, TIMEOUT_FACTOR * longest)));
    referee->summing = summing ? g_bytes_ref(summing) : NULL;
    if (summing && settle_all(referee, NULL))
        return true;
    g_clear_pointer(&referee->summing, g_bytes_unref);
    return settle_all(referee, error);
}

Proof referee_proof(const Referee *referee) {
    Proof weakest = referee->summing ? PROOF_INTEGER_SUMS : PROOF_BITS;
    FOR_EACH_HEAT (heat, referee)
        weakest = MAX(weakest, heat->proof);
    return weakest;
}

bool referee_wants_sums(const Referee *referee) {
    return referee->summing;
}

const GError *referee_objection(const Referee *referee) {
    return referee->objection;
}

// Before a version is blamed, the original has more runs in which to differ from itself. The order
// of atomics may be steady in one version and yet follow from its timing.
static bool compare_heat(Referee *referee, Heat *heat, GBytes *cubin, GError **error) {
    for (;;) {
        Proof proof = heat->proof;
        g_autoptr(Difference) difference = NULL;
        use_reference(referee);
        if (!worker_compare(referee->setup.worker, heat->index, cubin, tolerance_of(referee, proof),
                            &difference, error))
            return false;
        if (!difference)
            return true;
        if (proof == PROOF_BITS && referee->setup.takes_slots) {
            heat->proof = PROOF_ANY_ORDER;
        } else if (referee->objection ||
                   !settle_proof(referee, heat, SECOND_THOUGHTS, &referee->objection) ||
                   heat->proof == proof) {
            g_autofree char *text = difference_text(difference);
            return stored_fail(error, "the results differ: %s", text);
        }
    }
}

bool referee_compare(Referee *referee, GBytes *cubin, GError **error) {
    FOR_EACH_HEAT (heat, referee)
        if (!compare_heat(referee, heat, cubin, error))
            return false;
    return true;
}

// Timing

// The clocks drift slowly, so a launch that is slow enough to matter is seldom timed in pairs.
static bool time_roughly(const Referee *referee, Heat *heat, GBytes *cubin, Timing *timing,
                         GError **error) {
    Rounds rounds = rough;
    rounds.alone = heat->seconds >= STEADY_LAUNCH_SECONDS && heat->races++ % RACES_A_PAIR > 1;
    return time_heat(referee, heat, cubin, rounds, timing, error);
}

// Says in `*leads` whether it has beaten the best so far. `each` gets a speed-up for each heat.
static bool run_heats(Referee *referee, GBytes *cubin, Speedups *speedups, double *each,
                      bool *leads, GError **error) {
    double covered = 0, time = 0, leader_time = 0, worst = INFINITY;
    unsigned done = 0;
    while (done < referee->count && leader_time >= time * (1 - LEEWAY - HOPE * (1 - covered))) {
        Heat *heat = &referee->heats[done];
        Timing timing;
        if (!time_roughly(referee, heat, cubin, &timing, error))
            return false;
        each[done++] = timing.speedup;
        covered += heat->share;
        time += heat->share / timing.speedup;
        leader_time += heat->share / heat->leader;
        worst = MIN(worst, timing.speedup);
    }
    // It is taken to trail as far on the launches that it has not run.
    *speedups = (Speedups){referee->best * leader_time / time, 0, worst};
    *leads = done == referee->count && speedups->mean > referee->best &&
             worst >= SEARCH_LEAST_SPEEDUP - LEEWAY;
    return true;
}

// The search builds on the leader, so that is the one that must be right, and not by luck.
bool referee_race(Referee *referee, GBytes *cubin, Speedups *speedups, GError **error) {
    g_autofree double *each = g_new0(double, referee->count);
    bool leads = false, is_cheap = !is_long(referee->heats);
    if (!run_heats(referee, cubin, speedups, each, &leads, error) ||
        (leads && is_cheap && !run_heats(referee, cubin, speedups, each, &leads, error)) ||
        (leads && is_cheap && !referee->summing &&
         !compare_heat(referee, referee->heats, cubin, error)))
        return false;
    referee->best = leads ? speedups->mean : referee->best;
    for (unsigned i = 0; leads && i < referee->count; i++)
        referee->heats[i].leader = each[i];
    return true;
}

bool referee_glance(Referee *referee, GBytes *cubin, Speedups *speedups, GError **error) {
    double worst = INFINITY;
    FOR_EACH_HEAT (heat, referee) {
        Timing timing;
        if (!time_roughly(referee, heat, cubin, &timing, error))
            return false;
        worst = MIN(worst, timing.speedup);
    }
    *speedups = (Speedups){worst, 0, worst};
    return true;
}

bool referee_time(Referee *referee, GBytes *cubin, Speedups *speedups, GError **error) {
    double time = 0, longest_time = 0, worst = INFINITY;
    FOR_EACH_HEAT (heat, referee) {
        Rounds rounds = {least_rounds(heat), fine.most, .seconds = fine.seconds * heat->share};
        Timing timing;
        if (!time_heat(referee, heat, cubin, rounds, &timing, error))
            return false;
        // A slowed launch rules a version out, which is not to be left to a few rounds.
        if (timing.speedup < SEARCH_LEAST_SPEEDUP && timing.high > SEARCH_LEAST_SPEEDUP &&
            !is_long(heat) && referee->count > 1 &&
            !time_heat(referee, heat, cubin, fine, &timing, error))
            return false;
        time += heat->share / timing.speedup;
        longest_time += heat->share / MAX(timing.low, timing.least);
        worst = MIN(worst, timing.speedup);
    }
    *speedups = (Speedups){1 / time, 1 / longest_time, worst};
    return true;
}
