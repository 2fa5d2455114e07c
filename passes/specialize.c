// specialize: a copy without bounds tests, for warps that are clear of every edge.
//
//     if (i < n) A;                     if (all lanes have i + 1 < n) { A; B; }
//     if (i + 1 < n) B;         =>      else the original;
//
// A loop is tested for a few trips at a time, so only the trips near an edge run the original; or,
// with trips = 0, once for all, on the tests that do not change.
#include "passes/cost/cost.h"
#include "passes/framework/assume.h"
#include "passes/framework/walk.h"

enum { TRIPS };
enum { MOST_DEFAULT_TRIPS = 4, LARGEST_UNROLLED = 128 };
// This many trips stand for all of them, in a loop that is known to make no more.
enum { WHOLE_LOOP = 16, LARGEST_WHOLE_LOOP = 512 };

static bool ends_in_bounds_test(const PassContext *context, const Node *node) {
    return branch_of(node) && pass_cue(context, branch_of(node))->is_ordering;
}

// Which way a branch goes when it runs the work that it guards; false if it guards none.
static bool guarded_way(PassContext *context, const Region *region, const unsigned *joins,
                        unsigned index, bool *taken) {
    const Block *block = region->nodes[index]->block;
    if (!block->taken)
        return false;
    if (block->taken->rare != block->fallthrough->rare) {
        *taken = block->fallthrough->rare;
        // Skipping rare work is skip-rare's business.
        return !(*taken ? block->fallthrough : block->taken)->first;
    }
    int to_taken = region_target(region, block->taken),
        to_next = region_target(region, block->fallthrough);
    bool taken_skips = to_taken < 0 || to_taken == (int)joins[index];
    bool next_skips = to_next < 0 || to_next == (int)joins[index];
    *taken = next_skips;
    return taken_skips != next_skips && !region_tests_exit(region, index) &&
           ends_in_bounds_test(context, region->nodes[index]);
}

// Returns how many it has assumed.
static unsigned assume_tests(PassContext *context, FastPath *path) {
    const Region *region = &path->region;
    unsigned joins[REGION_MAX_BLOCKS], tests = 0;
    region_joins(region, joins);
    for (unsigned i = 0; i < region->count; i++) {
        bool taken;
        tests += guarded_way(context, region, joins, i, &taken) &&
                 (path->trips || is_invariant(analyses_invariance(&context->analyses),
                                              &branch_of(region->nodes[i])->guard, region->loop)) &&
                 !assume_branch(path, i, taken);
    }
    return tests;
}

static bool decide(PassContext *context, FastPath *path, Candidate *candidate, unsigned tests) {
    path->lanes = LANES_STAY_TOGETHER;
    assume_prove(context, path, candidate);
    candidate->is_promising = true;
    if (!pass_decide(context, candidate,
                     "%u bounds test%s true for all work that is clear of the edges", tests,
                     tests > 1 ? "s are" : " is"))
        return false;
    assume_schedule(context, path);
    return true;
}

// How many trips cover the whole loop; 0 if that is unknown or too many.
static unsigned whole_loop_trips(PassContext *context, const Region *region) {
    int64_t trips = ranges_most_trips(analyses_ranges(&context->analyses), region->loop);
    return trips > 1 && trips <= WHOLE_LOOP && !assume_may_unroll(context, region) ? (unsigned)trips
                                                                                   : 0;
}

static int default_trips(PassContext *context, const Region *region, unsigned all,
                         unsigned invariant) {
    if (2 * invariant > all)
        return 0;
    unsigned whole = context->options->caution ? 0 : whole_loop_trips(context, region);
    if (whole && whole * cost_of_region(region) <= LARGEST_WHOLE_LOOP)
        return WHOLE_LOOP;
    unsigned trips = assume_may_unroll(context, region) ? 1 : MOST_DEFAULT_TRIPS;
    while (trips > 1 && trips * cost_of_region(region) > LARGEST_UNROLLED)
        trips /= 2;
    return (int)trips;
}

static void try_loop(PassContext *context, const Region *region) {
    if (region->count == 1)
        return;
    FastPath each_trip = assume_begin(context, region, LIFT_NO_LOADS);
    unsigned all = assume_tests(context, &each_trip);
    if (!all)
        return;
    FastPath once = assume_begin(context, region, LIFT_NO_LOADS);
    once.trips = 0;
    unsigned invariant = assume_tests(context, &once);
    Candidate candidate = pass_candidate(context, region_first_instr(region),
                                         default_trips(context, region, all, invariant), 0);
    int trips = candidate.arguments[TRIPS];
    unsigned whole = trips == WHOLE_LOOP ? whole_loop_trips(context, region) : 0;
    if (trips > 1 && !assume_may_unroll(context, region) && !assume_no_exit(&each_trip)) {
        each_trip.trips = whole ? whole : (unsigned)trips;
        each_trip.fallback = whole ? FALLBACK_AFTER_ONE : FALLBACK_RETRIES;
    }
    if (trips == 0 && invariant ? decide(context, &once, &candidate, invariant)
                                : decide(context, &each_trip, &candidate, all))
        region_claim(context, region);
}

static void try_chain(PassContext *context, const Chain *chain) {
    for (unsigned from = 0, to; from < chain->count; from = MAX(to, from + 1)) {
        for (to = from;
             to < chain->count && ends_in_bounds_test(context, chain->steps[to].nodes[0]);)
            to++;
        if (to == from)
            continue;
        Region region = region_of_steps(chain, from, to);
        region.start = branch_of(region.nodes[0]);
        FastPath path = assume_begin(context, &region, LIFT_NO_LOADS);
        unsigned tests = assume_tests(context, &path);
        Candidate candidate = pass_candidate(context, region.start, 1, 0);
        if (tests >= 2 && decide(context, &path, &candidate, tests))
            region_claim(context, &region);
    }
}

static void run(PassContext *context) {
    region_walk_loops(context, try_loop);
    region_walk_chains(context, try_chain);
}

const Pass pass_specialize = {
    .name = "specialize",
    .summary = "a copy without bounds tests, for warps that are clear of every edge",
    .parameters = {{"trips", CHOICES(0, 1, 2, 4, 8, WHOLE_LOOP)}},
    .run = run,
};
