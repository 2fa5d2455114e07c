// unroll: gives hoist-loads several trips of a loop to work on.
//
//     do { body } while (more);     =>     while (the next n trips all happen) { body ... body }
//                                          if (more) do { body } while (more);
//
// Whether the trips happen is found by running the exit test ahead, so no trip count is needed.
#include "passes/cost/cost.h"
#include "passes/framework/assume.h"
#include "passes/framework/matrix.h"
#include "passes/framework/walk.h"

enum { TRIPS };
enum {
    WANTED_WORDS = 16,
    MOST_DEFAULT_TRIPS = 8,
    LARGEST_PAYING_BODY = 768,
    SHORTEST_LOOP = 16,
    LARGEST_SHORT_BODY = 48,
};

typedef struct {
    unsigned words;  // of loads from global memory that later trips could issue now
    Reason obstacle; // for the first that they could not
    bool branches, reads_shared;
    bool feeds_multiplies; // with no real branch round them; those are for clone-flags
} Body;

static Body survey(PassContext *context, const Region *region) {
    Body body = {.branches = region->count > 1};
    body.feeds_multiplies = matrix_region_multiplies(region) && !cost_loop_keeps_branches(region);
    g_autoptr(Lifter) lifter = lifter_new(&context->analyses, region, LIFT_ALL_LOADS);
    FOR_EACH_IN_REGION (instr, region) {
        body.branches |= ir_has_slow_path(instr);
        body.reads_shared |= instr->opcode == OP_LD && cost_latency(instr) == COST_SHARED_LATENCY;
        if (instr->opcode != OP_LD || cost_latency(instr) != COST_GLOBAL_LATENCY)
            continue;
        const Instr *now, *next;
        Reason reason = lift_instr(lifter, instr, 0, &now);
        reason = reason ? reason : lift_instr(lifter, instr, 1, &next);
        // Aliasing is left to hoist-loads' run-time test, as long as the address is known.
        Operand address;
        if (reason == REASON_MAY_ALIAS && !lift_operand(lifter, ir_address(instr), 1, &address))
            reason = LEGAL;
        else if (!reason &&
                 slice_depth(lifter_slice(lifter), next) > slice_depth(lifter_slice(lifter), now))
            reason = REASON_DEPENDS_ON_LOAD;
        body.words += reason ? 0 : cost_result_words(context->function, instr);
        body.obstacle = body.obstacle ? body.obstacle : reason;
    }
    return body;
}

// Whether the trip count comes from the size of the grid or the block. Such a loop is often
// launched with a thread for each item, and then makes one trip.
static bool strides_over_threads(const Region *region) {
    for (unsigned i = 0; i < region->count; i++)
        if (region_tests_exit(region, i) &&
            (value_depends_on_name(branch_of(region->nodes[i])->guard.value, "%nctaid") ||
             value_depends_on_name(branch_of(region->nodes[i])->guard.value, "%ntid")))
            return true;
    return false;
}

// With no global load to overlap, the gain is in the loop's own overhead, or in the next trip's
// shared loads running beside this trip's multiplies. Either takes a short body.
static unsigned trips_without_global_loads(const PassContext *context, const Region *region,
                                           Body body, int64_t most_trips) {
    unsigned cost = cost_of_region(region);
    if (body.feeds_multiplies)
        return cost <= 2 * LARGEST_SHORT_BODY && !context->options->caution ? MOST_DEFAULT_TRIPS / 2
                                                                            : 1;
    bool is_short = cost <= LARGEST_SHORT_BODY && !(region_effects(region) & EFFECT_ALIGNED);
    // A large bound on the trips is the mark of a walk over a tile, which is seldom brief.
    return is_short && !body.obstacle && region->count > 2 && most_trips >= 4 * SHORTEST_LOOP
               ? MOST_DEFAULT_TRIPS
               : 1;
}

// 1 if unrolling is not expected to pay.
static unsigned default_trips(PassContext *context, const Region *region, Body body) {
    // A short loop would spend its time in the remainder, and a wide one has loads in flight.
    int64_t most = ranges_most_trips(analyses_ranges(&context->analyses), region->loop);
    if ((most && most < SHORTEST_LOOP) || body.words > WANTED_WORDS / 4)
        return 1;
    if (!body.words)
        return trips_without_global_loads(context, region, body, most);
    unsigned cost = cost_of_region(region),
             halvings = context->options->caution + strides_over_threads(region);
    unsigned trips = MOST_DEFAULT_TRIPS >> MIN(halvings, 2);
    while (trips > 1 && (trips * body.words > WANTED_WORDS || trips * cost > LARGEST_PAYING_BODY))
        trips /= 2;
    return trips;
}

static void try_loop(PassContext *context, const Region *region) {
    if (!(region_effects(region) & EFFECT_READS) ||
        (region->count == 1 && !context->census.has_slow_path))
        return;
    Body body = survey(context, region);
    if (!body.branches || (!body.words && !body.obstacle && !body.reads_shared))
        return;
    int trips = (int)default_trips(context, region, body);
    Candidate candidate = pass_candidate(context, region_first_instr(region), MAX(trips, 2), 0);
    g_auto(FastPath) path = assume_begin(context, region, LIFT_NO_LOADS);
    path.trips = (unsigned)candidate.arguments[TRIPS];
    path.fallback = FALLBACK_FINISHES;
    path.peels = strides_over_threads(region);
    candidate.legality = assume_may_unroll(context, region);
    if (!candidate.legality && !body.words && !body.reads_shared)
        candidate.legality = body.obstacle;
    if (!candidate.legality)
        candidate.legality = assume_no_exit(&path);
    assume_prove(context, &path, &candidate);
    candidate.occupancy = path.peels ? OCCUPANCY_ESSENTIAL : OCCUPANCY_UNEARNED;
    candidate.gain =
        (body.words ? COST_GLOBAL_LATENCY / 4.0 : COST_BRANCH / 2.0) * (trips - 1) / trips;
    if (pass_decide(context, &candidate, "each trip of this loop waits for its own loads"))
        assume_schedule(context, &path);
}

static void run(PassContext *context) {
    region_walk_loops(context, try_loop);
}

const Pass pass_unroll = {
    .name = "unroll",
    .part_of = "hoist-loads",
    .summary = "unrolls branchy loops, so that the loads of several trips can go out together",
    .parameters = {{"trips", CHOICES(2, 4, 8, 16)}},
    .run = run,
};
