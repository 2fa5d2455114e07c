#include "passes/framework/assume.h"

#include "ir/transform/pragmas.h"

FastPath assume_begin(PassContext *context, const Region *region, LoadPolicy policy) {
    Lifter *lifter = pass_lifter(context, region, policy);
    return (FastPath){.region = *region,
                      .lifter = lifter,
                      .assumed = pass_guard(context, region, lifter),
                      .trips = 1};
}

Reason assume_branch(FastPath *path, unsigned index, bool taken) {
    Operand early;
    Reason reason =
        path->region.loop
            ? lift_operand(path->lifter, &branch_of(path->region.nodes[index])->guard, 1, &early)
            : LEGAL;
    return reason ? reason : guard_add_branch(path->assumed, index, taken, 0);
}

Reason assume_no_exit(FastPath *path) {
    const Region *region = &path->region;
    Reason best = REASON_DEPENDS_ON_LOAD;
    for (unsigned i = 0; i < region->count; i++) {
        if (!region_tests_exit(region, i))
            continue;
        Reason reason =
            assume_branch(path, i, region_index(region, region->nodes[i]->block->taken) >= 0);
        best = best ? reason : LEGAL;
    }
    return best;
}

Reason assume_may_unroll(const PassContext *context, const Region *loop) {
    if (loop->nodes[0]->block->nounroll || context->function->nounroll)
        return REASON_NOUNROLL;
    return LEGAL;
}

// Adds the assumptions for `trips` trips, or only the exit tests among them. The last trip keeps
// its exit tests, so that a loop can end inside the fast copy.
static Reason add_facts(const FastPath *path, Guard *guard, unsigned trips, bool only_exits) {
    for (unsigned trip = 0; trip < trips; trip++)
        for (unsigned i = 0; i < path->assumed->facts->len; i++) {
            const Fact *fact = guard_fact(path->assumed, i);
            if (region_tests_exit(&path->region, fact->block) ? trip + 1 == path->trips
                                                              : only_exits)
                continue;
            Reason reason = guard_add_branch(guard, fact->block, fact->taken, trip);
            if (reason)
                return reason;
        }
    return LEGAL;
}

static Reason prove(PassContext *context, FastPath *path) {
    const Region *region = &path->region;
    path->test = pass_guard(context, region, path->lifter);
    Reason reason = cloner_legality(context->function, region, path->assumed->agreement);
    reason = reason ? reason : add_facts(path, path->test, MAX(path->trips, 1), false);
    reason = reason ? reason : cloner_prepare(path->test, path->lanes);
    if (reason || path->trips <= 2 || path->peeled || path->fallback == FALLBACK_AFTER_ONE)
        return reason;
    // Many loops are short. Those skip the long test.
    path->entry = pass_guard(context, region, pass_lifter(context, region, LIFT_NO_LOADS));
    reason =
        add_facts(path, path->entry, path->fallback == FALLBACK_RETRIES ? path->trips : 1, true);
    return reason ? reason : cloner_prepare(path->entry, LANES_MAY_PART);
}

void assume_prove(PassContext *context, FastPath *path, Candidate *candidate) {
    unsigned copies = path->fallback == FALLBACK_FINISHES || path->fallback == FALLBACK_AFTER_ONE
                          ? path->trips
                          : 2 * MAX(path->trips, 1) - 1;
    candidate->growth = (long)(copies + path->peeled) * region_instr_count(&path->region);
    if (!candidate->legality)
        candidate->legality = prove(context, path);
}

// Chains `trips` copies of `version` after `after`, and returns the first. With a `guard` they are
// fast copies, and without one fallbacks.
static Block *add_trips(Function *function, const FastPath *path, Version version, unsigned trips,
                        const Guard *guard, Block *after, Version *last) {
    Block *head = path->region.nodes[0]->block, *first = NULL;
    *last = (Version){0};
    for (unsigned trip = 0; trip < trips; trip++) {
        Version copy = cloner_copy(function, version, after);
        after = copy.blocks[copy.count - 1];
        if (guard)
            cloner_assume(copy, guard, trip, true);
        else
            cloner_mark_fallback(copy);
        for (unsigned i = 0; guard && i < copy.count; i++)
            copy.blocks[i]->unrolled |= path->fallback == FALLBACK_FINISHES;
        cloner_redirect(*last, head, copy.blocks[0]);
        first = first ? first : copy.blocks[0];
        *last = copy;
    }
    return first;
}

// Even where one assumption fails, the others are likely to hold.
static void weigh_branches(const FastPath *path, Version version) {
    for (unsigned i = 0; i < path->assumed->facts->len; i++) {
        const Fact *fact = guard_fact(path->assumed, i);
        Block *block = version.blocks[fact->block];
        mark_rarely_entered(fact->taken ? block->fallthrough : block->taken, block);
    }
}

// Where a failed test leads.
static Block *add_slow_path(Function *function, const FastPath *path, Version original) {
    Block *head = path->region.nodes[0]->block, *slow = original.blocks[0];
    cloner_mark_fallback(original);
    if (path->fallback == FALLBACK_IS_RARE) {
        Version copy = cloner_copy(function, original, NULL);
        if (!check_frequency_pragmas(function))
            weigh_branches(path, copy);
        return copy.blocks[0];
    }
    bool retries = path->trips > 0 && path->fallback == FALLBACK_RETRIES;
    // As many trips as the fast copy, so that a failed test is paid for as seldom.
    if (retries && path->trips > 1)
        slow = add_trips(function, path, original, path->trips, NULL, slow, &(Version){0});
    if (!retries || path->entry)
        cloner_close_loop(original, head);
    if (path->fallback == FALLBACK_FINISHES && !path->rest_may_unroll)
        forbid_unrolling(function, original.blocks[0]);
    return slow;
}

static void rewrite(Function *function, void *job) {
    FastPath *path = job;
    Block *preheader =
        path->entry || path->peeled ? cloner_add_preheader(function, &path->region) : NULL;
    Block *head = path->region.nodes[0]->block;
    bool head_runs_once = path->trips == 0 || path->fallback == FALLBACK_AFTER_ONE;
    // Where the same code serves several trips, the first trip's early values cannot stand in.
    if (path->trips == 1 && !head_runs_once && !path->peeled)
        lifter_commit(path->lifter, &path->region);
    else
        lifter_emit(path->lifter, &path->region);
    Version original = cloner_detach(function, &path->region), last;
    Block *fast = add_trips(function, path, original, MAX(path->trips, 1), path->test, head, &last);
    if (path->fallback == FALLBACK_AFTER_ONE)
        cloner_redirect(last, head, original.blocks[0]);
    if (path->trips == 0)
        cloner_close_loop(last, head);
    if (preheader && path->peeled)
        preheader->fallthrough =
            add_trips(function, path, original, path->peeled, NULL, preheader, &last);
    Block *slow = add_slow_path(function, path, original);
    if (head_runs_once)
        clear_pragmas(head);
    else if (path->trips > 1)
        forbid_unrolling(function, head);

    cloner_dispatch(path->test, head, fast, slow);
    if (path->entry) {
        slice_emit(lifter_slice(path->entry->lifter), &(Builder){function, preheader, NULL, NULL});
        cloner_dispatch(path->entry, preheader, head, original.blocks[0]);
    }
}

void assume_schedule(PassContext *context, const FastPath *path) {
    pass_schedule(context, rewrite, path, sizeof *path);
}
