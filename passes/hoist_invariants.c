// hoist-invariants: keeps thread ids and shared-memory base addresses in registers.
//
//     loop { ld.shared [tile + 4 * %tid.x + i] }   =>   b = shfl(tile + 4 * %tid.x, own lane);
//                                                       loop { ld.shared [b + i] }
//
// ptxas recomputes such values in each guarded block, starting with a slow read of a special
// register. It cannot see through a shuffle, so it has to keep the result.
#include "passes/cost.h"
#include "passes/lift.h"
#include "passes/matrix.h"
#include "passes/warp.h"

enum { MOST_ANCHORS = 16, MOST_PAYING_ANCHORS = 12 };

typedef struct {
    Operand *use;
    RegId anchored;
} Replacement;

typedef struct {
    Region region;
    Lifter *lifter;
    GArray *replacements;
} Job;

typedef struct {
    RegId early[MOST_ANCHORS], anchored[MOST_ANCHORS];
    unsigned count;
    Operand lane, lanes;
} Anchors;

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    for (unsigned i = 0; i < job->replacements->len; i++) {
        Replacement replacement = g_array_index(job->replacements, Replacement, i);
        replacement.use->reg = replacement.anchored;
    }
    Builder builder = {function, job->region.nodes[0]->block, NULL, NULL};
    version_add_preheader(function, &job->region);
    slice_emit(lifter_slice(job->lifter), &builder);
}

// NO_REGISTER if there are too many already.
static RegId anchor(PassContext *context, const Job *job, Anchors *anchors, Operand early) {
    for (unsigned i = 0; i < anchors->count; i++)
        if (anchors->early[i] == early.reg)
            return anchors->anchored[i];
    if (anchors->count == MOST_ANCHORS)
        return NO_REGISTER;
    Slice *slice = lifter_slice(job->lifter);
    const Builder *builder = slice_builder(slice);
    if (!anchors->count) {
        anchors->lane =
            build_copy(builder, TYPE_B32, (Operand){.kind = OPERAND_NAME, .text = "%laneid"});
        anchors->lanes = warp_lanes(context, builder, job->region.nodes[0]);
    }
    Operand anchored =
        BUILD_RESULT(builder, TYPE_B32, "shfl.sync.idx.b32", operand_register(early.reg),
                     anchors->lane, operand_integer(31), anchors->lanes);
    slice_keep_operand(slice, anchored);
    anchors->early[anchors->count] = early.reg;
    return anchors->anchored[anchors->count++] = anchored.reg;
}

static bool is_worth_anchoring(PassContext *context, const Loop *loop, const Instr *instr,
                               const Operand *operand) {
    const Invariance *invariance = analyses_invariance(&context->analyses);
    Type type = ir_register(context->function, operand->reg)->type;
    if (!type_is_integer(type) || type_bits(type) != 32 ||
        !is_invariant(invariance, operand, loop) || !is_rematerialised(invariance, operand))
        return false;
    // What is itself invariant gets anchored where it is used.
    FOR_EACH_WRITE (result, instr)
        return !is_invariant(invariance, result, loop);
    return true;
}

static Reason check_shuffles(const Function *function) {
    if (!warp_can_exchange(function))
        return REASON_OLD_PTX;
    return LEGAL;
}

static void try_loop(PassContext *context, const Region *region) {
    g_autoptr(Lifter) lifter = lifter_new(context, region, LIFT_NO_LOADS);
    g_autoptr(GArray) replacements = g_array_new(FALSE, FALSE, sizeof(Replacement));
    Job job = {*region, lifter, replacements};
    Anchors anchors = {0};
    bool has_multiply = false;
    FOR_EACH_IN_REGION (instr, region) {
        has_multiply |= matrix_is_multiply(instr);
        FOR_EACH_READ (operand, instr) {
            Operand early;
            if (!is_worth_anchoring(context, region->loop, instr, operand) ||
                lift_operand(lifter, operand, 0, &early))
                continue;
            Replacement replacement = {operand, anchor(context, &job, &anchors, early)};
            if (replacement.anchored)
                g_array_append_val(replacements, replacement);
        }
    }
    if (!anchors.count)
        return;
    Candidate candidate = pass_candidate(context, region_first_instr(region), 0, 0);
    candidate.legality = check_shuffles(context->function);
    // Big accumulators are what makes ptxas short of registers, and few warps hide the delay.
    if (has_multiply && anchors.count <= MOST_PAYING_ANCHORS && pass_has_applied(context, NULL) &&
        !context->options->caution)
        candidate.gain = COST_SHARED_LATENCY;
    if (!pass_decide(context, &candidate,
                     "ptxas may recompute %u thread-id or base-address value%s in each trip",
                     anchors.count, anchors.count == 1 ? "" : "s"))
        return;
    lifter_retain(context, &lifter);
    pass_own(context, g_steal_pointer(&replacements), (GDestroyNotify)g_array_unref);
    pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    region_walk_loops(context, try_loop);
}

const Pass pass_hoist_invariants = {
    .name = "hoist-invariants",
    .summary = "keeps ptxas from recomputing thread ids and shared base addresses in loops",
    .run = run,
};
