// prepare-divisions: integer divisions by a variable multiply by a reciprocal that is made once.
//
//                                        r = 1.0 / d;
//     loop { q = i / d; ... }     =>     loop { q = floor(i * r); ... }
//
// ptxas's reciprocal has 32 bits, so it corrects each quotient twice. It shares none across the
// test that nvcc puts round a division of 64 bits, and calls a subroutine where that fails.
// With splice = 1, dividends become doubles without the unit for special functions.
#include "ir/arena.h"
#include "ir/transform/reciprocal.h"
#include "ir/transform/rules.h"
#include "passes/cost/division_cost.h"
#include "passes/framework/pass.h"

enum { SPLICE };

// One reciprocal, and where it is made.
typedef struct {
    const Node *place;
    Operand divisor; // as it is known there; it may be twice as wide as the divisions
    Reciprocal reciprocal;
} Preparation;

typedef struct {
    Instr *division;
    Preparation *preparation;
    Widening widening;
} Job;

static void prepare(Function *function, Preparation *preparation, Instr *division) {
    Block *block = preparation->place->block;
    Builder builder = build_before(function, division);
    if (block != division->block)
        builder = (Builder){function, block, ir_terminator(block), division};
    Type type = division->mnemonic->type;
    Operand divisor = preparation->divisor;
    if (type_bits(ir_register(function, divisor.reg)->type) > type_bits(type))
        divisor = BUILD_RESULT(&builder, TYPE_B32, "cvt.u32.u64", divisor);
    preparation->reciprocal = reciprocal_prepare(&builder, type, divisor);
}

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    Instr *division = job->division;
    if (!job->preparation->reciprocal.type)
        prepare(function, job->preparation, division);
    Builder builder = build_before(function, division);
    Operand result =
        reciprocal_divide(&builder, &job->preparation->reciprocal, division, job->widening);
    rules_make_move(function, division, result);
}

// What a register of 32 bits is the low word of; else NULL.
static const Operand *whole_of(const Function *function, const Operand *word) {
    const Instr *cut = value_made_by(word->value, OP_CVT);
    return cut && rules_cover(function, cut) && type_bits(cut->mnemonic->type) == 32 &&
                   type_bits(cut->mnemonic->source_type) == 64 &&
                   cut->operands[1].kind == OPERAND_REGISTER
               ? &cut->operands[1]
               : NULL;
}

// Taken out of an outer loop, a reciprocal would hold its registers through the inner ones.
static const Node *before_loop(const Node *place, const Node *definition) {
    const Loop *loop = place->loop;
    bool can_leave = loop && loop->innermost && definition->loop != loop &&
                     loop->header->dominator->loop == loop->parent;
    return can_leave ? loop->header->dominator : place;
}

static Preparation plan_preparation(const Function *function, const Instr *division) {
    const Operand *divisor = &division->operands[2], *whole = whole_of(function, divisor);
    const Node *place = division->operands[0].value->node;
    // It may never run, and then should hold no registers.
    if (division_is_bypassed(place))
        return (Preparation){.place = place, .divisor = *divisor};
    // The narrow side is the usual one, so its work can go before the branch.
    const Node *definition = (whole ? whole : divisor)->value->node;
    if (division_is_bypass(place) && definition != place)
        place = place->dominator;
    place = before_loop(place, definition);
    bool is_cut_later = whole && !cfg_dominates(divisor->value->node, place);
    return (Preparation){.place = place, .divisor = is_cut_later ? *whole : *divisor};
}

// `latest` has the last Preparation for each divisor and type.
static Preparation *find_preparation(PassContext *context, GHashTable *latest,
                                     const Instr *division) {
    const Operand *divisor = &division->operands[2], *whole = whole_of(context->function, divisor);
    void *key = GSIZE_TO_POINTER((size_t)(whole ? whole : divisor)->value->id * TYPE_COUNT +
                                 division->mnemonic->type);
    Preparation *found = g_hash_table_lookup(latest, key);
    if (found && cfg_dominates(found->place, division->operands[0].value->node))
        return found;
    found = ARENA_NEW(&context->arena, Preparation, 1);
    *found = plan_preparation(context->function, division);
    g_hash_table_insert(latest, key, found);
    return found;
}

static bool divides_by_variable(const Function *function, const Instr *instr) {
    int64_t constant;
    return division_is_of_integers(instr) && type_bits(instr->mnemonic->type) >= 32 &&
           !(instr->flags & INSTR_UNIFORM) && rules_cover(function, instr) &&
           instr->operands[2].kind == OPERAND_REGISTER &&
           !value_constant(&instr->operands[2], &constant);
}

static Reason check(const Function *function, const Instr *division) {
    if (!reciprocal_is_available(function->module))
        return REASON_OLD_PTX;
    if (ir_is_fragile(division))
        return REASON_CONTRACTION;
    return LEGAL;
}

// ptxas would predicate the shorter code, so that trips which skipped it would have to issue it.
static bool hangs_on_data(const PassContext *context, const Node *node) {
    const Instr *branch = node->predecessor_count == 1 ? branch_of(node->dominator) : NULL;
    const Cue *cue = branch ? pass_cue(context, branch) : NULL;
    return cue && cue->kind == CUE_FLAG && !cue->is_invariant;
}

// Doubles take more registers than ptxas's reciprocal does, and than its subroutine.
static bool may_pay(const PassContext *context, const Node *node) {
    return machine_has_fast_doubles(pass_sm(context)) && !context->options->caution &&
           !division_is_bypassed(node) && !hangs_on_data(context, node);
}

static void try_division(PassContext *context, GHashTable *latest, Instr *division) {
    Candidate candidate = pass_candidate(context, division, 0, 0);
    candidate.legality = check(context->function, division);
    candidate.is_promising = may_pay(context, division->operands[0].value->node);
    if (!pass_decide(context, &candidate, "an integer division by a variable"))
        return;
    Job job = {division, find_preparation(context, latest, division),
               candidate.arguments[SPLICE] ? DIVIDEND_SPLICED : DIVIDEND_CONVERTED};
    pass_schedule(context, rewrite, &job, sizeof job);
}

static void run(PassContext *context) {
    analyses_values(&context->analyses);
    const Cfg *cfg = analyses_cfg(&context->analyses);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < cfg->count; i++)
        FOR_EACH_INSTR (instr, cfg->preorder[i]->block)
            if (!instr->block->fallback && divides_by_variable(context->function, instr))
                try_division(context, latest, instr);
}

const Pass pass_prepare_divisions = {
    .name = "prepare-divisions",
    .summary = "integer divisions by a variable multiply by a reciprocal that is made once",
    .parameters = {{"splice", OPTIONS(0, 1)}},
    .run = run,
};
