// hoist-invariants: keeps thread ids and shared-memory base addresses in registers.
//
//     loop { ld.shared [tile + 4 * %tid.x + i] }   =>   b = shfl(tile + 4 * %tid.x, own lane);
//                                                       loop { ld.shared [b + i] }
//
// ptxas recomputes such values in each guarded block, starting with a slow read of a special
// register. It cannot see through a shuffle, so it has to keep the result. The shuffles go before
// the outermost loop, where they run once.
#include "passes/cost.h"
#include "passes/matrix.h"
#include "passes/slice.h"
#include "passes/warp.h"

enum { MOST_ANCHORS = 12, LAST_LANE = 31 };

typedef struct {
    Operand *use;
    RegId anchored;
} Replacement;

typedef struct {
    const Node *place;
    Slice *slice;
    GArray *replacements;
    RegId early[MOST_ANCHORS], anchored[MOST_ANCHORS];
    unsigned count;
    Operand lane, lanes;
} Job;

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    for (unsigned i = 0; i < job->replacements->len; i++) {
        Replacement replacement = g_array_index(job->replacements, Replacement, i);
        replacement.use->reg = replacement.anchored;
    }
    Builder builder = build_at_end(function, job->place->block);
    slice_emit(job->slice, &builder);
}

// The analysis bounds how much lies behind a value that is fixed for the thread.
static RegId recompute(Function *function, Slice *slice, const Value *value) {
    const Instr *move = value_made_by(value, OP_MOV);
    if (move && move->operand_count == 2 && move->operands[1].kind == OPERAND_REGISTER &&
        !move->operands[1].negated &&
        ir_register(function, move->operands[1].reg)->type ==
            ir_register(function, value->reg)->type)
        return recompute(function, slice, move->operands[1].value);
    Instr *copy = ir_instr_copy(function, value->instr);
    FOR_EACH_READ (operand, copy)
        operand->reg = recompute(function, slice, operand->value);
    return slice_add(slice, copy)->operands[0].reg;
}

// NO_REGISTER if there are too many already.
static RegId anchor(PassContext *context, Job *job, const Operand *operand) {
    RegId early = recompute(context->function, job->slice, operand->value);
    for (unsigned i = 0; i < job->count; i++)
        if (job->early[i] == early)
            return job->anchored[i];
    if (job->count == MOST_ANCHORS)
        return NO_REGISTER;
    const Builder *builder = slice_builder(job->slice);
    if (!job->count) {
        job->lane =
            build_copy(builder, TYPE_B32, (Operand){.kind = OPERAND_NAME, .text = "%laneid"});
        job->lanes = warp_lanes(context, builder, job->place);
    }
    Operand anchored = BUILD_RESULT(builder, TYPE_B32, "shfl.sync.idx.b32", operand_register(early),
                                    job->lane, operand_integer(LAST_LANE), job->lanes);
    slice_keep_operand(job->slice, anchored);
    job->early[job->count] = early;
    return job->anchored[job->count++] = anchored.reg;
}

static bool is_worth_anchoring(PassContext *context, const Instr *instr, const Operand *operand) {
    const Invariance *invariance = analyses_invariance(&context->analyses);
    Type type = ir_register(context->function, operand->reg)->type;
    if (!type_is_integer(type) || type_bits(type) != 32 || !is_rematerialised(invariance, operand))
        return false;
    // A result that is itself fixed gets anchored where it is used.
    const Operand *result = ir_next_register(instr, NULL, true);
    return !result || !is_rematerialised(invariance, result);
}

// NULL if the loop nest is deeper than is worth looking into.
static const Node *before_outermost_loop(const Node *node) {
    enum { MOST_STEPS = 16 };
    for (unsigned step = 0; node && node->loop; step++)
        node = step < MOST_STEPS ? node->loop->header->dominator : NULL;
    return node;
}

// Where ptxas is short of registers, or pays again for a base address under a branch.
static bool pays(PassContext *context, const Region *region, const Job *job) {
    bool has_multiply = false, guards_shared_access = false;
    FOR_EACH_IN_REGION (instr, region) {
        has_multiply |= matrix_is_multiply(instr);
        guards_shared_access |= instr->block->unrolled && instr->mnemonic->space == SPACE_SHARED;
    }
    return job->count < MOST_ANCHORS &&
           ((has_multiply && pass_has_applied(context, NULL)) || guards_shared_access);
}

static void try_loop(PassContext *context, const Region *region) {
    Job job = {.place = before_outermost_loop(region->nodes[0])};
    if (!job.place)
        return;
    job.slice = slice_new(context->function, region_first_instr(region));
    job.replacements = g_array_new(FALSE, FALSE, sizeof(Replacement));
    pass_own(context, job.slice, (GDestroyNotify)slice_free);
    pass_own(context, job.replacements, (GDestroyNotify)g_array_unref);
    FOR_EACH_IN_REGION (instr, region)
        FOR_EACH_READ (operand, instr) {
            Replacement replacement = {operand, is_worth_anchoring(context, instr, operand)
                                                    ? anchor(context, &job, operand)
                                                    : NO_REGISTER};
            if (replacement.anchored)
                g_array_append_val(job.replacements, replacement);
        }
    if (!job.count)
        return;
    Candidate candidate = pass_candidate(context, region_first_instr(region), 0, 0);
    candidate.legality = warp_check_exchange(context->function);
    candidate.gain = pays(context, region, &job) ? COST_SHARED_LATENCY : 0;
    if (pass_decide(context, &candidate,
                    "ptxas may recompute %u thread-id or base-address value%s in each trip",
                    job.count, job.count == 1 ? "" : "s"))
        pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    if (pass_has_applied(context, NULL) || !pass_wants_only_gains(context))
        region_walk_loops(context, try_loop);
}

const Pass pass_hoist_invariants = {
    .name = "hoist-invariants",
    .summary = "keeps ptxas from recomputing thread ids and shared base addresses in loops",
    .run = run,
};
