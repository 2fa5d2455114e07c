#include "ir/transform/guard.h"

#include "ir/transform/conjunction.h"

Guard *guard_new(Analyses *analyses, const Region *region, Lifter *lifter) {
    Guard *guard = g_new(Guard, 1);
    *guard = (Guard){.analyses = analyses,
                     .region = *region,
                     .lifter = lifter,
                     .facts = g_array_new(false, false, sizeof(Fact)),
                     .predicates = g_array_new(false, false, sizeof(Operand)),
                     .origin = region_first_instr(region),
                     .agreement = ACROSS_BLOCK};
    return guard;
}

void guard_free(Guard *guard) {
    if (!guard)
        return;
    g_array_unref(guard->facts);
    g_array_unref(guard->predicates);
    g_free(guard);
}

static void add_predicate(Guard *guard, Operand predicate) {
    const GArray *known = guard->predicates;
    if (!known->len || !operand_equal(&g_array_index(known, Operand, known->len - 1), &predicate))
        g_array_append_val(guard->predicates, predicate);
}

// How many of the source's trips begin between the region's start and the end of `block`.
static unsigned trips_begun(const Region *region, unsigned block) {
    unsigned count = 0;
    for (unsigned i = !region->loop; i <= block; i++)
        count += ir_trips_begun(region->nodes[i]->block);
    return count;
}

// A branch round a collective promises that the warp agrees, but only where it is reached.
static bool is_agreed(const Guard *guard, unsigned block, unsigned trip) {
    const Uniformity *uniformity = analyses_uniformity(guard->analyses, guard->agreement);
    const Region *region = &guard->region;
    const Node *node = region->nodes[block];
    bool is_reached =
        !trip && !region->loop && !region->leaves && region_always_reaches(region, block);
    return is_reached && guard->agreement == ACROSS_WARP
               ? uniform_branch(uniformity, node)
               : uniform_operand(uniformity, &branch_of(node)->guard);
}

void guard_add_known_branch(Guard *guard, unsigned block, bool taken, unsigned trip,
                            Operand predicate) {
    const Region *region = &guard->region;
    const Instr *branch = branch_of(region->nodes[block]);
    while (guard->agreement < ACROSS_COUNT && !is_agreed(guard, block, trip))
        guard->agreement++;
    guard->origin = guard->facts->len ? guard->origin : branch;
    Fact fact = {.kind = FACT_BRANCH,
                 .taken = taken,
                 .block = block,
                 .trip = trip,
                 .site = branch->ordinal,
                 .trips_ahead =
                     trips_begun(region, block) + trip * trips_begun(region, region->count - 1)};
    g_array_append_val(guard->facts, fact);
    add_predicate(guard, predicate);
}

Reason guard_add_branch(Guard *guard, unsigned block, bool taken, unsigned trip) {
    Operand early;
    Reason reason =
        lift_operand(guard->lifter, &branch_of(guard->region.nodes[block])->guard, trip, &early);
    if (!reason)
        guard_add_known_branch(guard, block, taken, trip, taken ? early : operand_not(early));
    return reason;
}

void guard_build(Guard *guard) {
    guard->is_uniform = guard->agreement <= ACROSS_WARP;
    if (guard->predicates->len == 1) {
        guard->holds = g_array_index(guard->predicates, Operand, 0);
    } else {
        g_autoptr(Conjunction) all = conjunction_new(lifter_slice(guard->lifter));
        for (unsigned i = 0; i < guard->predicates->len; i++)
            conjunction_add(all, g_array_index(guard->predicates, Operand, i));
        guard->holds = conjunction_build(all);
    }
    if (guard->lifter)
        slice_keep_operand(lifter_slice(guard->lifter), guard->holds);
}
