#include "passes/framework/assume.h"

#include "ir/transform/conjunction.h"
#include "ir/transform/warp.h"

FastPath assume_begin(PassContext *context, const Region *region, LoadPolicy policy) {
    return (FastPath){.region = *region,
                      .lifter = lifter_new(&context->analyses, region, policy),
                      .assumptions = g_array_new(FALSE, FALSE, sizeof(Assumption)),
                      .trips = 1};
}

void assume_clear(FastPath *path) {
    g_clear_pointer(&path->lifter, lifter_free);
    g_clear_pointer(&path->entry, lifter_free);
    g_clear_pointer(&path->assumptions, g_array_unref);
}

static const Operand *guard_of(const FastPath *path, unsigned index) {
    return &branch_of(path->region.nodes[index])->guard;
}

Reason assume_branch(FastPath *path, unsigned index, bool taken) {
    Operand early;
    Reason reason = lift_operand(path->lifter, guard_of(path, index), 0, &early);
    if (!reason && path->region.loop)
        reason = lift_operand(path->lifter, guard_of(path, index), 1, &early);
    Assumption assumption = {index, taken};
    if (!reason)
        g_array_append_val(path->assumptions, assumption);
    return reason;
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

// The last trip keeps its exit tests, so that a loop can end inside the fast copy.
static void mark_exit_tests(const FastPath *path, bool *is_exit) {
    for (unsigned a = 0; a < path->assumptions->len; a++)
        is_exit[a] =
            region_tests_exit(&path->region, g_array_index(path->assumptions, Assumption, a).index);
}

// Of the assumptions in `trips` trips, or of only the exit tests among them.
static Reason build_test(const FastPath *path, Lifter *lifter, unsigned trips, bool only_exits,
                         Operand *holds) {
    g_autoptr(Conjunction) all = conjunction_new(lifter_slice(lifter));
    bool is_exit[REGION_MAX_BLOCKS] = {false};
    mark_exit_tests(path, is_exit);
    for (unsigned trip = 0; trip < trips; trip++)
        for (unsigned a = 0; a < path->assumptions->len; a++) {
            if (is_exit[a] ? trip + 1 == path->trips : only_exits)
                continue;
            Assumption assumption = g_array_index(path->assumptions, Assumption, a);
            Operand early;
            Reason reason = lift_operand(lifter, guard_of(path, assumption.index), trip, &early);
            if (reason)
                return reason;
            conjunction_add(all, assumption.taken ? early : operand_not(early));
        }
    *holds = conjunction_build(all);
    return LEGAL;
}

void assume_prove(PassContext *context, FastPath *path, Candidate *candidate) {
    const Region *region = &path->region;
    Across agreement = version_agreement(
        &context->analyses, region, (Assumption *)path->assumptions->data, path->assumptions->len);
    unsigned copies = path->fallback == FALLBACK_FINISHES || path->fallback == FALLBACK_AFTER_ONE
                          ? path->trips
                          : 2 * MAX(path->trips, 1) - 1;
    candidate->growth = (long)(copies + path->peels) * region_instr_count(region);
    if (!candidate->legality)
        candidate->legality = version_legality(region, agreement);
    if (!candidate->legality)
        candidate->legality =
            build_test(path, path->lifter, MAX(path->trips, 1), false, &path->holds);
    // Many loops are short. Those skip the long test.
    if (!candidate->legality && path->trips > 2 && !path->peels &&
        path->fallback != FALLBACK_AFTER_ONE) {
        path->entry = lifter_new(&context->analyses, region, LIFT_NO_LOADS);
        candidate->legality =
            build_test(path, path->entry, path->fallback == FALLBACK_RETRIES ? path->trips : 1,
                       true, &path->repeats);
        if (!candidate->legality)
            slice_keep_operand(lifter_slice(path->entry), path->repeats);
    }
    if (candidate->legality)
        return;
    Slice *slice = lifter_slice(path->lifter);
    path->uniform = agreement <= ACROSS_WARP;
    if (path->per_warp && agreement == ACROSS_COUNT && path->holds.kind == OPERAND_REGISTER &&
        !warp_check_exchange(&context->analyses, region->nodes[0])) {
        Operand lanes = warp_lanes(&context->analyses, slice_builder(slice), region->nodes[0]);
        path->holds = warp_vote_all(slice_builder(slice), path->holds, lanes);
    }
    slice_keep_operand(slice, path->holds);
}

// Chains `trips` copies of `version` after `after`, and returns the first. With `is_exit` they are
// fast copies.
static Version add_trips(Function *function, const FastPath *path, Version version, unsigned trips,
                         const bool *is_exit, Block *after) {
    Block *head = path->region.nodes[0]->block;
    Version first = {0}, previous = {0};
    for (unsigned trip = 0; trip < trips; trip++) {
        Version copy = version_copy(function, version, after);
        after = copy.blocks[copy.count - 1];
        for (unsigned a = 0; is_exit && a < path->assumptions->len; a++)
            if (!is_exit[a] || trip + 1 < trips)
                version_assume(copy, g_array_index(path->assumptions, Assumption, a));
        for (unsigned i = 0; i < copy.count; i++)
            copy.blocks[i]->unrolled |= path->fallback == FALLBACK_FINISHES;
        version_redirect(previous, head, copy.blocks[0]);
        first = trip ? first : copy;
        previous = copy;
    }
    if (path->fallback == FALLBACK_AFTER_ONE)
        version_redirect(previous, head, version.blocks[0]);
    return first;
}

// Even where one assumption fails, the others are likely to hold.
static void weigh_branches(const FastPath *path, Version version) {
    for (unsigned a = 0; a < path->assumptions->len; a++) {
        Assumption assumption = g_array_index(path->assumptions, Assumption, a);
        Block *block = version.blocks[assumption.index];
        mark_rarely_entered(assumption.taken ? block->fallthrough : block->taken, block);
    }
}

// Where a failed test leads.
static Block *add_slow_path(Function *function, const FastPath *path, Version original) {
    Block *head = path->region.nodes[0]->block, *slow = original.blocks[0];
    version_mark_fallback(original);
    if (path->fallback == FALLBACK_IS_RARE) {
        Version copy = version_copy(function, original, NULL);
        if (!check_frequency_pragmas(function))
            weigh_branches(path, copy);
        return copy.blocks[0];
    }
    bool retries = path->trips > 0 && path->fallback == FALLBACK_RETRIES;
    // As many trips as the fast copy, so that a failed test is paid for as seldom.
    if (retries && path->trips > 1)
        slow = add_trips(function, path, original, path->trips, NULL, slow).blocks[0];
    if (!retries || path->entry)
        version_close_loop(original, head);
    if (path->fallback == FALLBACK_FINISHES)
        forbid_unrolling(function, original.blocks[0]);
    return slow;
}

static void rewrite(Function *function, void *job) {
    FastPath *path = job;
    Block *preheader =
        path->entry || path->peels ? version_add_preheader(function, &path->region) : NULL;
    Block *head = path->region.nodes[0]->block;
    const Instr *origin =
        branch_of(path->region.nodes[g_array_index(path->assumptions, Assumption, 0).index]);
    bool is_exit[REGION_MAX_BLOCKS] = {false};
    mark_exit_tests(path, is_exit);
    bool head_runs_once = path->trips == 0 || path->fallback == FALLBACK_AFTER_ONE;
    // Where the same code serves several trips, the first trip's early values cannot stand in.
    if (path->trips == 1 && !head_runs_once)
        lifter_commit(path->lifter, &path->region);
    else
        lifter_emit(path->lifter, &path->region);
    Version original = version_detach(function, &path->region);
    Version fast = add_trips(function, path, original, MAX(path->trips, 1), is_exit, head);
    if (preheader && path->peels) {
        Version first_trip = version_copy(function, original, preheader);
        version_mark_fallback(first_trip);
        preheader->fallthrough = first_trip.blocks[0];
    }
    Block *slow = add_slow_path(function, path, original);
    if (path->trips == 0)
        version_close_loop(fast, head);
    if (head_runs_once)
        clear_pragmas(head);
    else if (path->trips > 1)
        forbid_unrolling(function, head);

    Builder builder = {function, head, NULL, origin};
    version_dispatch(&builder, operand_not(path->holds), path->uniform, slow, fast.blocks[0]);
    if (path->entry) {
        builder.block = preheader;
        slice_emit(lifter_slice(path->entry), &builder);
        version_dispatch(&builder, operand_not(path->repeats), path->uniform, original.blocks[0],
                         head);
    }
}

void assume_schedule(PassContext *context, FastPath *path) {
    pass_schedule(context, rewrite, path, sizeof *path);
    pass_retain(context, &path->lifter);
    if (path->entry)
        pass_retain(context, &path->entry);
    pass_own(context, g_steal_pointer(&path->assumptions), (GDestroyNotify)g_array_unref);
}
