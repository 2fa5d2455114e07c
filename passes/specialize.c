// specialize: a copy without bounds tests, for warps that are clear of every edge.
//
//     if (i < n) A;                     if (all lanes have i + 1 < n) { A; B; }
//     if (i + 1 < n) B;         =>      else the original;
//
// A loop is tested for a few trips at a time, so only the trips near an edge run the original; or,
// with trips = 0, once for all, on the tests that do not change.
#include "ir/analysis/condition.h"
#include "passes/cost/cost.h"
#include "passes/framework/assume.h"
#include "passes/framework/walk.h"

enum { TRIPS };
enum { MOST_DEFAULT_TRIPS = 4, LARGEST_UNROLLED = 128, MOST_PARTS = 16, LEAST_SHARE = 6 };
// This many trips stand for all of them, in a loop that is known to make no more.
enum { WHOLE_LOOP = 16, LARGEST_WHOLE_LOOP = 512 };

typedef struct {
    unsigned tests;      // that are assumed
    unsigned real;       // of those, how many ptxas would leave as branches
    unsigned unresolved; // branches that stay
} Tally;

// Whether a predicate is made of integer orderings, not all between a thread id and a constant:
// the shape of a bounds test, which is true for most threads.
static bool looks_like_bounds_test(PassContext *context, const Operand *guard) {
    const Operand *parts[MOST_PARTS] = {guard};
    for (unsigned next = 0, count = 1; next < count; next++) {
        if (parts[next]->kind != OPERAND_REGISTER)
            return false;
        bool sense = true;
        const Value *root = condition_root(parts[next], &sense);
        const Instr *both = value_made_by(root, OP_AND),
                    *logic = both ? both : value_made_by(root, OP_OR);
        Comparison test;
        if (logic && logic->operand_count == 3 && count + 2 <= MOST_PARTS) {
            parts[count++] = &logic->operands[1];
            parts[count++] = &logic->operands[2];
            continue;
        }
        if (!condition_comparison(parts[next], true, &test) || test.compare < COMPARE_LT)
            return false;
        int64_t limit;
        Range range =
            range_of(analyses_ranges(&context->analyses), test.left, type_bits(test.type));
        // A small range cut by a constant picks out some lanes on purpose, as in "lane < 16".
        if (value_constant(test.right, &limit) && range.known && range.max - range.min < 1024 &&
            limit > range.min + (range.max - range.min) / 8 &&
            limit < range.max - (range.max - range.min) / 8)
            return false;
    }
    return true;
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
           looks_like_bounds_test(context, &block->last->guard);
}

static Tally assume_tests(PassContext *context, FastPath *path) {
    const Region *region = &path->region;
    unsigned joins[REGION_MAX_BLOCKS];
    region_joins(region, joins);
    Tally tally = {0};
    for (unsigned i = 0; i < region->count; i++) {
        bool taken;
        bool guards =
            guarded_way(context, region, joins, i, &taken) &&
            (path->trips || is_invariant(analyses_invariance(&context->analyses),
                                         &branch_of(region->nodes[i])->guard, region->loop));
        Reason reason = guards ? assume_branch(path, i, taken) : LEGAL;
        if (!guards || reason) {
            tally.unresolved += branch_of(region->nodes[i]) && joins[i] < region->count;
            continue;
        }
        Block *skipped_to =
            taken ? region->nodes[i]->block->fallthrough : region->nodes[i]->block->taken;
        int end = region_target(region, skipped_to);
        Region step = {.nodes = region->nodes + i,
                       .count = (end < 0 ? region->count : (unsigned)end) - i,
                       .join = skipped_to,
                       .leaves = end < 0 && skipped_to != region->join};
        tally.tests++;
        tally.real += !cost_ptxas_predicates(&step);
    }
    return tally;
}

static bool decide(PassContext *context, FastPath *path, Candidate *candidate, Tally tally) {
    path->per_warp = true;
    assume_prove(context, path, candidate);
    // A predicated test costs its compare, and often a mov of the padding value.
    double saved = (path->trips ? path->trips : COST_TRIPS_PER_LOOP) *
                   (2.0 * tally.tests + tally.real * (double)COST_BRANCH);
    bool overlaps = tally.real >= 2 || (path->region.loop && !tally.unresolved && path->trips > 1);
    // Where ptxas predicates the tests, a small saving does not make up for the launches that miss
    // it.
    double margin =
        tally.real ? 0 : path->trips * cost_of_region(&path->region) / (double)LEAST_SHARE;
    // About half of the test is chains of added constants, which ptxas folds.
    candidate->gain =
        overlaps ? saved - margin - cost_of_slice(lifter_slice(path->lifter)) / 2.0 : 0;
    if (!pass_decide(context, candidate,
                     "%u bounds test%s true for all work that is clear of the edges",
                     MAX(tally.tests, 1), tally.tests > 1 ? "s are" : " is"))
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

static int default_trips(PassContext *context, const Region *region, Tally all, Tally invariant) {
    if (2 * invariant.tests > all.tests)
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
    g_auto(FastPath) each_trip = assume_begin(context, region, LIFT_NO_LOADS);
    Tally all = assume_tests(context, &each_trip);
    if (!all.tests)
        return;
    g_auto(FastPath) once = assume_begin(context, region, LIFT_NO_LOADS);
    once.trips = 0;
    Tally invariant = assume_tests(context, &once);
    Candidate candidate = pass_candidate(context, region_first_instr(region),
                                         default_trips(context, region, all, invariant), 0);
    int trips = candidate.arguments[TRIPS];
    unsigned whole = trips == WHOLE_LOOP ? whole_loop_trips(context, region) : 0;
    if (trips > 1 && !assume_may_unroll(context, region) && !assume_no_exit(&each_trip)) {
        each_trip.trips = whole ? whole : (unsigned)trips;
        each_trip.fallback = whole ? FALLBACK_AFTER_ONE : FALLBACK_RETRIES;
    }
    if (trips == 0 && invariant.tests ? decide(context, &once, &candidate, invariant)
                                      : decide(context, &each_trip, &candidate, all))
        region_claim(context, region);
}

static bool starts_with_test(PassContext *context, const Region *step) {
    return branch_of(step->nodes[0]) &&
           looks_like_bounds_test(context, &branch_of(step->nodes[0])->guard);
}

static void try_chain(PassContext *context, const Chain *chain) {
    for (unsigned from = 0, to; from < chain->count; from = MAX(to, from + 1)) {
        for (to = from; to < chain->count && starts_with_test(context, &chain->steps[to]);)
            to++;
        if (to == from)
            continue;
        Region region = region_of_steps(chain, from, to);
        region.start = branch_of(region.nodes[0]);
        g_auto(FastPath) path = assume_begin(context, &region, LIFT_NO_LOADS);
        Tally tally = assume_tests(context, &path);
        Candidate candidate = pass_candidate(context, region.start, 1, 0);
        if (tally.tests >= 2 && decide(context, &path, &candidate, tally))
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
