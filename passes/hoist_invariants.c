// hoist-invariants: keeps thread ids and shared-memory base addresses in registers.
//
//     loop { ld.shared [tile + 4 * %tid.x + i] }   =>   b = shfl(tile + 4 * %tid.x, own lane);
//                                                       loop { ld.shared [b + i] }
//
// ptxas recomputes such values in each guarded block, starting with a slow read of a special
// register. It cannot see through a shuffle, so it has to keep the result. The shuffles go before
// the outermost loop, where they run once. With constants = 1 the same is done for the double
// constants of polynomials, at two registers each.
#include "ir/analysis/floats.h"
#include "ir/transform/slice.h"
#include "ir/transform/warp.h"
#include "passes/framework/matrix.h"
#include "passes/framework/walk.h"

#include <math.h>
#include <string.h>

enum { CONSTANTS };
enum { MOST_ANCHORS = 14 };

typedef struct {
    Operand *use;
    RegId anchored;
} Replacement;

typedef struct {
    uint64_t keys[MOST_ANCHORS];
    RegId registers[MOST_ANCHORS];
    unsigned count;
} Anchors;

typedef struct {
    const Node *place;
    Slice *slice;
    GArray *replacements;
    Anchors words, doubles;
    Operand lane, lanes, one;
} Job;

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    for (unsigned i = 0; i < job->replacements->len; i++) {
        Replacement replacement = g_array_index(job->replacements, Replacement, i);
        replacement.use->kind = OPERAND_REGISTER;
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

static Operand hide(PassContext *context, Job *job, Operand word) {
    const Builder *builder = slice_builder(job->slice);
    if (job->lane.kind == OPERAND_NONE) {
        job->lane = build_special(builder, "%laneid");
        job->lanes = warp_lanes(builder, !warp_check_whole(&context->analyses, job->place));
    }
    return warp_shuffle(builder, word, job->lane, job->lanes);
}

// ptxas sees through the shuffle of a constant, unless it is first multiplied by a 1 that it
// does not know.
static Operand hide_double(PassContext *context, Job *job, uint64_t bits) {
    const Builder *builder = slice_builder(job->slice);
    if (job->one.kind == OPERAND_NONE)
        job->one =
            BUILD_RESULT(builder, TYPE_B32, "popc.b32", build_special(builder, "%lanemask_eq"));
    Operand halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = hide(context, job,
                         BUILD_RESULT(builder, TYPE_B32, "mul.lo.s32", job->one,
                                      operand_integer((int32_t)(bits >> 32 * i))));
    return build_pair(builder, TYPE_F64, halves[0], halves[1]);
}

// `key` is a register of the slice, or the bits of a double. NO_REGISTER if there are too many.
static RegId anchor(PassContext *context, Job *job, uint64_t key, bool is_double) {
    Anchors *anchors = is_double ? &job->doubles : &job->words;
    for (unsigned i = 0; i < anchors->count; i++)
        if (anchors->keys[i] == key)
            return anchors->registers[i];
    if (anchors->count == MOST_ANCHORS)
        return NO_REGISTER;
    Operand hidden = is_double ? hide_double(context, job, key)
                               : hide(context, job, operand_register((RegId)key));
    slice_keep_operand(job->slice, hidden);
    anchors->keys[anchors->count] = key;
    return anchors->registers[anchors->count++] = hidden.reg;
}

// A double with bits in its low word fits no instruction, and takes two more to make.
static bool is_wide_constant(const Instr *instr, const Operand *operand, uint64_t *bits) {
    if (instr->opcode != OP_FMA || instr->mnemonic->type != TYPE_F64 || ir_is_fragile(instr) ||
        value_source(operand)->kind != OPERAND_FLOAT)
        return false;
    const char *text = value_source(operand)->text;
    double number = float_constant(operand);
    memcpy(bits, &number, sizeof *bits);
    return g_ascii_tolower(text[1]) == 'd' && isfinite(number) && (uint32_t)*bits != 0;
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
    bool guards_shared_access = false;
    FOR_EACH_IN_REGION (instr, region)
        guards_shared_access |= instr->block->unrolled && instr->mnemonic->space == SPACE_SHARED;
    return job->words.count && job->words.count < MOST_ANCHORS &&
           ((matrix_region_multiplies(region) && pass_has_applied(context, NULL)) ||
            guards_shared_access);
}

// Returns whether there is a wide constant, taken or not.
static bool find_anchors(PassContext *context, const Region *region, bool with_constants,
                         Job *job) {
    bool has_constant = false;
    FOR_EACH_IN_REGION (instr, region)
        for (Operand *operand = instr->operands; operand < instr->operands + instr->operand_count;
             operand++) {
            Replacement replacement = {operand, NO_REGISTER};
            uint64_t bits;
            if (operand->written)
                continue;
            if (is_wide_constant(instr, operand, &bits)) {
                has_constant = true;
                replacement.anchored =
                    with_constants ? anchor(context, job, bits, true) : NO_REGISTER;
            } else if (operand->kind == OPERAND_REGISTER &&
                       is_worth_anchoring(context, instr, operand)) {
                replacement.anchored = anchor(
                    context, job, recompute(context->function, job->slice, operand->value), false);
            }
            if (replacement.anchored)
                g_array_append_val(job->replacements, replacement);
        }
    return has_constant;
}

static void try_loop(PassContext *context, const Region *region) {
    Job job = {.place = before_outermost_loop(region->nodes[0])};
    if (!job.place)
        return;
    job.slice = slice_new(context->function, region_first_instr(region));
    job.replacements = g_array_new(FALSE, FALSE, sizeof(Replacement));
    pass_own(context, job.slice, (GDestroyNotify)slice_free);
    pass_own(context, job.replacements, (GDestroyNotify)g_array_unref);
    Candidate candidate = pass_candidate(context, region_first_instr(region), 0, 0);
    if (!find_anchors(context, region, candidate.arguments[CONSTANTS], &job) && !job.words.count)
        return;
    candidate.legality = warp_check_exchange(&context->analyses, job.place);
    candidate.is_promising = pays(context, region, &job);
    if (pass_decide(context, &candidate,
                    "ptxas may make thread ids, base addresses or constants again in each trip"))
        pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    if (pass_has_applied(context, NULL) || !pass_wants_only_gains(context))
        region_walk_loops(context, try_loop);
}

const Pass pass_hoist_invariants = {
    .name = "hoist-invariants",
    .summary = "keeps ptxas from recomputing thread ids and shared base addresses in loops",
    .parameters = {{"constants", CHOICES(0, 1)}},
    .run = run,
    .follows = true,
};
