// unroll: gives hoist-loads several trips of a loop to work on.
//
//     do { body } while (more);     =>     while (the next n trips all happen) { body ... body }
//                                          if (more) do { body } while (more);
//
// Whether the trips happen is found by running the exit test ahead, so no trip count is needed.
// The first `peel` trips run before any such test, so that a brief loop pays nothing.
//
// ptxas unrolls a straight loop itself, but seldom more than four times. In a version of the
// kernel, whose plan has been measured, such a loop can be unrolled further.
#include "passes/cost/cost.h"
#include "passes/framework/assume.h"
#include "passes/framework/matrix.h"
#include "passes/framework/walk.h"

enum { TRIPS, PEEL };
enum {
    WANTED_WORDS = 32,
    WIDEST_BODY = 4, // words
    MOST_DEFAULT_TRIPS = 8,
    LARGEST_PAYING_BODY = 1024,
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
        body.reads_shared |= cost_is_slow_load(instr) && !cost_reads_global(instr);
        if (instr->opcode != OP_LD || !cost_reads_global(instr))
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

static bool strides(const PassContext *context, const Region *region) {
    return script_loop(context->script, pass_cue(context, region_first_instr(region))->loop)
        ->strides;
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

// A loop that strides keeps the kernel's registers, so its loads must fit into what is spare.
static bool has_room(const PassContext *context, unsigned words) {
    enum { LEAST_ALLOTTED = 32, GRANULE = 8 };
    unsigned used = context->options->base_registers;
    return used + words <= MAX((used + GRANULE - 1) / GRANULE * GRANULE, LEAST_ALLOTTED);
}

// 1 if unrolling is not expected to pay.
static unsigned default_trips(PassContext *context, const Region *region, Body body) {
    // A short loop would spend its time in the remainder, and a wide one has loads in flight.
    int64_t most = ranges_most_trips(analyses_ranges(&context->analyses), region->loop);
    if ((most && most < SHORTEST_LOOP) || body.words > WIDEST_BODY)
        return 1;
    if (!body.words)
        return trips_without_global_loads(context, region, body, most);
    unsigned cost = cost_of_region(region),
             halvings = context->options->caution + strides(context, region);
    unsigned trips = MOST_DEFAULT_TRIPS >> MIN(halvings, 2);
    while (trips > 1 &&
           (trips * body.words > WANTED_WORDS || trips * cost > LARGEST_PAYING_BODY ||
            (strides(context, region) && !has_room(context, (trips - 1) * body.words))))
        trips /= 2;
    return trips;
}

static void try_loop(PassContext *context, const Region *region) {
    bool in_version = region_first_instr(region)->version;
    if (!(region_effects(region) & EFFECT_READS) ||
        (region->count == 1 && !context->census.has_slow_path && !in_version))
        return;
    Body body = survey(context, region);
    if ((!body.branches && !in_version) || (!body.words && !body.obstacle && !body.reads_shared))
        return;
    int trips = (int)default_trips(context, region, body);
    Candidate candidate = pass_candidate(context, region_first_instr(region), MAX(trips, 2), 0);
    FastPath path = assume_begin(context, region, LIFT_NO_LOADS);
    path.trips = (unsigned)candidate.arguments[TRIPS];
    path.fallback = FALLBACK_FINISHES;
    path.peeled = MAX((unsigned)candidate.arguments[PEEL], strides(context, region) && !in_version);
    path.rest_may_unroll = !body.branches;
    candidate.legality = assume_may_unroll(context, region);
    if (!candidate.legality && !body.words && !body.reads_shared)
        candidate.legality = body.obstacle;
    if (!candidate.legality)
        candidate.legality = assume_no_exit(&path);
    assume_prove(context, &path, &candidate);
    candidate.is_promising = trips > 1 && body.branches;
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
    .parameters = {{"trips", CHOICES(2, 4, 8, 16, 32)}, {"peel", OPTIONS(0, 2)}},
    .run = run,
    .prepares_for = &pass_hoist_loads,
};
