#include "passes/cost/scenario.h"

#include <math.h>

enum { LONG = SCENARIO_LONG_LOOP, TRIPS_ROUND_INNERMOST = 4 };
#define SELDOM (1.0 / 16)
#define AS_HINTED (1.0 / 64)

// The likely ones come first. Where the data is in L1, no wait hides what a rewrite adds.
static const Scenario usual[] = {
    {.weight = 0.35, .trips = LONG, .flags = 0.5, .bounds = 1},
    {.weight = 0.35, .trips = LONG, .flags = 1, .bounds = 1},
    {.weight = 0.2, .trips = LONG, .flags = 0.5, .bounds = 1, .grid_is_small = true},
    {.weight = 0.1, .trips = 5, .flags = 0.5, .bounds = 1},
    {.trips = 1, .flags = 0.5, .bounds = 1},
    {.trips = 2, .flags = 0.5, .bounds = 1},
    {.trips = 7, .flags = 1, .bounds = 1, .is_cached = true},
    {.trips = 3, .flags = 0.5, .bounds = 1, .exits_early = true},
    {.trips = LONG, .flags = 0, .bounds = 1},
    {.trips = LONG, .flags = SELDOM, .bounds = 1},
    {.trips = LONG, .flags = 0.5, .bounds = 1, .is_cached = true, .doubt = 2.0 / 3},
    {.trips = LONG, .flags = 0.5, .bounds = 1 - SELDOM},
    {.trips = LONG, .flags = 0.5, .bounds = 1, .data_misfit = true},
};

Scenarios scenarios_for(const GArray *counts) {
    Scenarios scenarios = {0};
    double weights = 0;
    for (const Scenario *scenario = usual; scenario < usual + G_N_ELEMENTS(usual); scenario++) {
        // A profile tells of branches, but not of the grid, the caches or the operands.
        bool is_settled =
            scenario->trips != LONG || scenario->flags != 0.5 || scenario->bounds != 1;
        if (counts && is_settled)
            continue;
        Scenario *added = &scenarios.all[scenarios.count++];
        *added = *scenario;
        added->counts = counts;
        weights += added->weight;
    }
    for (unsigned i = 0; counts && i < scenarios.count; i++)
        scenarios.all[i].weight /= weights;
    return scenarios;
}

Scenarios scenarios_likely(const GArray *counts) {
    Scenarios scenarios = scenarios_for(counts);
    while (scenarios.all[scenarios.count - 1].weight == 0)
        scenarios.count--;
    return scenarios;
}

typedef struct {
    unsigned trip;        // in this visit, from 1
    unsigned begun;       // in all visits
    unsigned parent_trip; // the parent's `begun` during this visit
} Progress;

struct Course {
    const Script *script;
    const Scenario *scenario;
    unsigned round;
    bool has_failed; // a test of data
    Progress loops[];
};

Course *course_new(const Script *script, const Scenario *scenario, unsigned round) {
    Course *course = g_malloc0(sizeof *course + script->loops->len * sizeof(Progress));
    course->script = script;
    course->scenario = scenario;
    course->round = round;
    return course;
}

void course_free(Course *course) {
    g_free(course);
}

static Progress *progress_in(Course *course, unsigned loop) {
    Progress *progress = &course->loops[loop];
    unsigned parent_trip = course->loops[script_loop(course->script, loop)->parent].begun;
    if (progress->parent_trip != parent_trip)
        *progress = (Progress){0, progress->begun, parent_trip};
    return progress;
}

void course_enter(Course *course, const Block *block) {
    for (unsigned i = 0; i < MOST_TRIP_MARKS && block->trips[i].count; i++) {
        Progress *progress = progress_in(course, block->trips[i].loop);
        progress->trip += block->trips[i].count;
        progress->begun += block->trips[i].count;
    }
}

// Outer loops are cut short, to keep the work linear.
static unsigned trips_of(const Course *course, const ScriptLoop *loop) {
    const Scenario *scenario = course->scenario;
    unsigned most = loop->height > 1 ? 1 : loop->height ? TRIPS_ROUND_INNERMOST : LONG;
    most = loop->most_trips ? MIN(most, loop->most_trips) : most;
    double repeats;
    if (branch_odds(scenario->counts, loop->end, &repeats))
        return (unsigned)lround(1 / MAX(1 - repeats, 1.0 / most));
    bool runs_out = loop->height || loop->trips_are_fixed || scenario->exits_early;
    return runs_out ? most : MIN(most, scenario->trips);
}

// The same in every version of the kernel, however it has been unrolled.
static double chance(const Course *course, const Cue *cue, const Progress *progress,
                     unsigned trip) {
    uint64_t when = cue->is_invariant ? 0 : (uint64_t)progress->parent_trip << 16 | trip;
    uint64_t seed = ((uint64_t)cue->key << 40 ^ when ^ (uint64_t)course->round << 60) + 1;
    return (double)(mix_bits(mix_bits(seed)) >> 11) * 0x1p-53;
}

static bool enters(Course *course, uint32_t site, unsigned trips_ahead) {
    const Scenario *scenario = course->scenario;
    const Cue *cue = script_cue(course->script, site);
    const ScriptLoop *loop = script_loop(course->script, cue->loop);
    const Progress *progress = progress_in(course, cue->loop);
    unsigned trip = progress->trip + trips_ahead;
    double odds = cue->is_rare              ? AS_HINTED
                  : cue->kind == CUE_BOUNDS ? scenario->bounds
                                            : scenario->flags;
    switch (cue->kind) {
    case CUE_END:
        return trip < trips_of(course, loop);
    case CUE_EARLY_EXIT:
        return trip < (scenario->exits_early && !loop->height ? scenario->trips : 2 * LONG);
    case CUE_FORK:
        return course->round >> cue->key % 2 & 1;
    case CUE_FLAG:
    case CUE_BOUNDS:
        if (branch_odds(scenario->counts, site, &odds))
            return chance(course, cue, progress, trip) < odds;
        // A loop whose exit lies behind a flag has to end too.
        if (trip > 2 * LONG)
            return trip % 2;
        return (chance(course, cue, progress, trip) < odds) != cue->is_opposite;
    default:
        return true;
    }
}

static bool is_taken(Course *course, uint32_t site, unsigned trips_ahead) {
    return enters(course, site, trips_ahead) == script_cue(course->script, site)->enters_taken;
}

static bool holds(Course *course, const Fact *fact) {
    if (fact->kind == FACT_BRANCH)
        return is_taken(course, fact->site, fact->trips_ahead) == fact->taken;
    if (fact->kind == FACT_LAUNCH)
        return true;
    if (fact->kind != FACT_NO_FAILURE)
        course->has_failed = course->scenario->data_misfit;
    return !course->has_failed;
}

const Block *course_leave(Course *course, const Block *block) {
    if (block->table)
        return block->table[course->round % block->table_size];
    if (!block->taken || !block->fallthrough)
        return block->taken ? block->taken : block->fallthrough;
    if (!block->facts)
        return is_taken(course, block->last->ordinal, 0) ? block->taken : block->fallthrough;
    for (unsigned i = 0; i < block->facts->count; i++)
        if (!holds(course, &block->facts->items[i]))
            return block->taken;
    return block->fallthrough;
}
