// if-convert: turns a hammock, with all that nests in it, into guarded instructions.
//
//     @!p bra join;                     t = a + 4;
//     t = a + 4; v = [t];        =>     @p v = [t];
//     join:
//
// A guarded write keeps the old value alive, so temporaries run unguarded in fresh registers, and
// only effects and the values that leave are guarded.
#include "ir/arena.h"
#include "passes/cost/cost.h"
#include "passes/framework/walk.h"

enum { LONGEST_PAYING = 6 };

typedef enum { RUN_GUARDED, RUN_ALWAYS, RUN_GUARDED_INTO_FRESH } Treatment;

typedef struct {
    Region region;
    Treatment *treatments; // one for each instruction after the first block
} Job;

// Whether every lane computes the operands as the ranges assume: none is left stale by a guard.
static bool has_exact_operands(const Region *region, GHashTable *exact, const Instr *instr) {
    FOR_EACH_READ (operand, instr)
        if (region_index(region, operand->value->node->block) > 0 &&
            !g_hash_table_contains(exact, operand->value->instr))
            return false;
    return true;
}

// Adds the instruction to `exact` if it gives every lane what it would on the guarded path.
static Treatment treat(PassContext *context, const Region *region, GHashTable *exact,
                       Instr *instr) {
    if (ir_is_guarded(instr) || (instr->effects & ~EFFECT_READS) || ir_has_slow_path(instr))
        return RUN_GUARDED;
    FOR_EACH_WRITE (result, instr)
        if (!value_is_temporary(result->value))
            return RUN_GUARDED;
    bool is_exact = has_exact_operands(region, exact, instr);
    if (instr->effects && !(is_exact && instr->mnemonic->space != SPACE_GLOBAL &&
                            ranges_prove_in_bounds(analyses_ranges(&context->analyses), instr)))
        return RUN_GUARDED_INTO_FRESH;
    if (is_exact)
        g_hash_table_add(exact, instr);
    return RUN_ALWAYS;
}

static void convert_instr(const Builder *builder, Instr *instr, Treatment treatment,
                          Operand predicate) {
    Function *function = builder->function;
    Builder at = *builder;
    at.origin = instr;
    if (treatment != RUN_GUARDED)
        FOR_EACH_WRITE (result, instr) {
            Type type = ir_register(function, result->reg)->type;
            result->reg = result->value->reg = ir_register_new(function, type);
            // ptxas turns a guarded load into a branch unless its results already have a value.
            if (treatment == RUN_GUARDED_INTO_FRESH)
                build_clear(&at, result->reg);
        }
    if (treatment != RUN_ALWAYS) {
        Operand guard = ir_is_guarded(instr) ? build_and(&at, predicate, instr->guard) : predicate;
        if (guard.kind == OPERAND_INTEGER)
            guard = build_copy(&at, TYPE_PRED, guard);
        instr->guard = guard;
    }
    ir_insert(at.block, NULL, instr);
}

// Adds the ways out of a block to the predicates of its successors.
static void pass_on(const Builder *builder, const Region *region, const Block *block, Operand here,
                    Operand guard, Operand *predicates, const bool *derived) {
    FOR_EACH_SUCCESSOR (edge, block) {
        int target = region_target(region, *edge);
        if (target < 0 || derived[target])
            continue;
        Operand way = !block->taken ? here
                                    : build_and(builder, here,
                                                edge == &block->taken ? guard : operand_not(guard));
        predicates[target] = build_or(builder, predicates[target], way);
    }
}

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    const Region *region = &job->region;
    Block *head = region->nodes[0]->block;
    Builder builder = {function, head, NULL, head->last};
    Operand predicates[REGION_MAX_BLOCKS];
    unsigned joins[REGION_MAX_BLOCKS];
    bool derived[REGION_MAX_BLOCKS] = {false}; // its predicate is that of an earlier block
    region_joins(region, joins);
    for (unsigned i = 0; i < region->count; i++)
        predicates[i] = operand_integer(i == 0);

    const Treatment *treatment = job->treatments;
    for (unsigned i = 0; i < region->count; i++) {
        Block *block = region->nodes[i]->block;
        if (joins[i] < region->count && region->nodes[joins[i]]->dominator == region->nodes[i]) {
            predicates[joins[i]] = predicates[i];
            derived[joins[i]] = true;
        }
        Operand guard = {0};
        for (Instr *instr = i ? block->first : block->last, *next; instr; instr = next) {
            next = instr->next;
            ir_remove(instr);
            if (i)
                FOR_EACH_READ (operand, instr)
                    operand->reg = operand->value->reg;
            // The guard is copied, since the guarded code may overwrite it.
            if (instr->opcode == OP_BRA)
                guard = build_copy(&builder, TYPE_PRED, instr->guard);
            else
                convert_instr(&builder, instr, *treatment++, predicates[i]);
        }
        pass_on(&builder, region, block, predicates[i], guard, predicates, derived);
        block->taken = NULL;
        block->facts = NULL;
        if (i)
            ir_move_trip_marks(block, head);
    }
    head->fallthrough = region->join;
}

static Reason check_guardable(const Region *region) {
    FOR_EACH_IN_REGION (instr, region) {
        // ptxas brings the branch back round a guarded collective, and adds a WARPSYNC.
        if (instr->effects & EFFECT_WARP)
            return REASON_COLLECTIVE;
        if (ir_is_fragile(instr))
            return REASON_CONTRACTION;
    }
    return LEGAL;
}

// ptxas predicates short hammocks itself, but with the address arithmetic under the guard, where
// it cannot be shared or started early. That is worth undoing for a load from shared memory.
static bool is_promising(const Region *region) {
    unsigned shared_loads = 0;
    double others = 0;
    FOR_EACH_IN_REGION (instr, region) {
        bool loads_shared = instr->opcode == OP_LD && instr->mnemonic->space == SPACE_SHARED;
        shared_loads += loads_shared;
        others += loads_shared                                ? 0
                  : instr->effects && instr->opcode != OP_BRA ? LONGEST_PAYING
                                                              : cost_of_instr(instr);
    }
    return shared_loads && others <= LONGEST_PAYING;
}

static void try_step(PassContext *context, Region region) {
    region.start = branch_of(region.nodes[0]);
    if (!region.start || !region.join || region.leaves || region.count == 1)
        return;
    Candidate candidate = pass_candidate(context, region.start, 0, 0);
    candidate.legality = check_guardable(&region);
    candidate.is_promising = is_promising(&region);
    unsigned size = region_instr_count(&region);
    if (!pass_decide(context, &candidate, "a branch skips %u instruction%s", size - 1,
                     size == 2 ? "" : "s"))
        return;
    Job job = {region, ARENA_NEW(&context->arena, Treatment, size)};
    g_autoptr(GHashTable) exact = g_hash_table_new(NULL, NULL);
    unsigned count = 0;
    FOR_EACH_IN_REGION (instr, &region)
        if (instr->opcode != OP_BRA)
            job.treatments[count++] = treat(context, &region, exact, instr);
    pass_schedule(context, rewrite, &job, sizeof job);
    region_claim(context, &region);
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned step = 0; step < chain->count; step++)
        try_step(context, chain->steps[step]);
}

static void run(PassContext *context) {
    region_walk_chains(context, visit);
}

const Pass pass_if_convert = {
    .name = "if-convert",
    .summary = "triangles and diamonds, nested and short-circuit ones too, to @p",
    .run = run,
};
