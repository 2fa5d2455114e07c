// merge-arms: does the like work of a branch's two arms once, on selected operands.
//
//     if (p) x = a[i] / s;                 t = *(p ? &a[i] : &b[j]);
//     else   x = 1 + b[j] / r;     =>      q = t / (p ? s : r);
//                                          x = p ? q : 1 + q;
//
// The rest of each arm runs in fresh registers: under a guard if it has an effect, else always. So
// a choice that was inlined many times becomes straight code, whose copies ptxas merges.
#include "passes/cost/cost.h"
#include "passes/framework/pairing.h"
#include "passes/framework/walk.h"

enum { SIDES = 2 };

typedef struct {
    Block *head, *join;
    Block *arms[SIDES]; // where the branch is taken, and where not; NULL if it goes to the join
    Pairing pairing;
} Job;

typedef struct {
    Builder builder;
    Operand is_taken;
    GHashTable *latest[SIDES]; // a register of the source -> the fresh one that has its value
    GArray *written;           // RegId, in order
} Merger;

static Operand read_on(const Merger *merger, unsigned side, Operand operand) {
    void *fresh = operand.kind == OPERAND_REGISTER
                      ? g_hash_table_lookup(merger->latest[side], GUINT_TO_POINTER(operand.reg))
                      : NULL;
    operand.reg = fresh ? GPOINTER_TO_UINT(fresh) : operand.reg;
    return operand;
}

static void write_on(Merger *merger, unsigned side, RegId reg, RegId fresh) {
    if (g_hash_table_insert(merger->latest[side], GUINT_TO_POINTER(reg), GUINT_TO_POINTER(fresh)) &&
        !g_hash_table_contains(merger->latest[!side], GUINT_TO_POINTER(reg)))
        g_array_append_val(merger->written, reg);
}

static Operand select_operand(const Merger *merger, Operand taken, Operand other) {
    const Builder *builder = &merger->builder;
    if (operand_equal(&taken, &other))
        return taken;
    Type type =
        ir_register(builder->function, (taken.kind == OPERAND_REGISTER ? taken : other).reg)->type;
    Operand sides[] = {operand_plain(taken), operand_plain(other)};
    // An address keeps the first one's offset.
    int64_t offset = taken.form == FORM_ADDRESS ? taken.number : 0;
    if (taken.form == FORM_ADDRESS) {
        sides[0].number = sides[1].number = 0;
        if (other.number != offset)
            sides[1] = BUILD_RESULT(builder, type,
                                    build_typed(builder, "add", signed_type(type_bits(type))),
                                    sides[1], operand_integer(other.number - offset));
    }
    Operand selected = build_select(builder, type, merger->is_taken, sides[0], sides[1]);
    if (type == TYPE_PRED)
        selected = build_copy(builder, type, selected);
    return (Operand){.kind = OPERAND_REGISTER,
                     .form = taken.form,
                     .slot = taken.slot,
                     .reg = selected.reg,
                     .number = offset};
}

static void emit_pair(Merger *merger, Pair pair) {
    Function *function = merger->builder.function;
    unsigned first = !pair.sides[0];
    bool is_shared = pair.sides[0] && pair.sides[1];
    merger->builder.origin = pair.sides[first];
    Instr *made = ir_instr_copy(function, pair.sides[first]);
    for (unsigned i = 0; i < made->operand_count; i++) {
        Operand *operand = &made->operands[i];
        if (operand->written)
            continue;
        *operand = read_on(merger, first, *operand);
        if (is_shared)
            *operand =
                select_operand(merger, *operand, read_on(merger, 1, pair.sides[1]->operands[i]));
    }
    if (!is_shared && (made->effects || ir_has_slow_path(made)))
        made->guard = first ? operand_not(merger->is_taken) : merger->is_taken;
    FOR_EACH_WRITE (result, made) {
        result->reg = ir_register_new(function, ir_register(function, result->reg)->type);
        for (unsigned side = 0; side < SIDES; side++)
            if (pair.sides[side])
                write_on(merger, side, pair.sides[side]->operands[result - made->operands].reg,
                         result->reg);
        if (ir_is_guarded(made))
            build_clear(&merger->builder, result->reg);
    }
    build_insert(&merger->builder, made);
}

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    g_autoptr(GHashTable) on_taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) on_other = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) written = g_array_new(false, false, sizeof(RegId));
    Merger merger = {build_before(function, job->head->last), .latest = {on_taken, on_other},
                     .written = written};
    // An arm may overwrite the guard.
    merger.is_taken = build_copy(&merger.builder, TYPE_PRED, job->head->last->guard);
    for (unsigned i = 0; i < job->pairing.count; i++)
        emit_pair(&merger, job->pairing.pairs[i]);
    merger.builder.origin = job->head->last;
    for (unsigned i = 0; i < written->len; i++) {
        Operand result = operand_register(g_array_index(written, RegId, i));
        build_move(
            &merger.builder, result.reg,
            select_operand(&merger, read_on(&merger, 0, result), read_on(&merger, 1, result)));
    }
    for (unsigned side = 0; side < SIDES; side++)
        if (job->arms[side])
            ir_move_trip_marks(job->arms[side], job->head);
    build_jump(job->head, job->join);
    job->head->copied = true;
}

// False unless each way of the step's branch is one block, or none.
static bool find_arms(const Region *step, Job *job) {
    *job = (Job){.head = step->nodes[0]->block, .join = step->join};
    if (!job->head->taken || !step->join || step->leaves || step->count > 1 + SIDES)
        return false;
    Block *ways[] = {job->head->taken, job->head->fallthrough};
    for (unsigned side = 0; side < SIDES; side++) {
        job->arms[side] = ways[side] == step->join ? NULL : ways[side];
        if (job->arms[side] && (ir_terminator(ways[side]) || ways[side]->fallthrough != step->join))
            return false;
    }
    return step->count > 1;
}

static Reason check_arm(const Function *function, const Block *arm) {
    unsigned size = 0;
    for (const Instr *instr = arm ? arm->first : NULL; instr; instr = instr->next) {
        if (instr->effects & EFFECT_WARP)
            return REASON_COLLECTIVE;
        if (ir_is_fragile(instr))
            return REASON_CONTRACTION;
        bool is_plain =
            !(instr->effects & ~(EFFECT_READS | EFFECT_WRITES)) && !ir_is_guarded(instr);
        FOR_EACH_WRITE (result, instr)
            is_plain &= pairing_can_select(ir_register(function, result->reg)->type);
        if (!is_plain)
            return REASON_SIDE_EFFECT;
        if (++size > PAIRING_LONGEST_ARM)
            return REASON_TOO_LONG;
    }
    return LEGAL;
}

// Whether the step only computes, and another of the chain makes the same choice.
static bool repeats_choice(const Chain *chain, const Region *step) {
    const Instr *branch = branch_of(step->nodes[0]);
    Region arms = *step;
    arms.start = NULL;
    if (region_effects(&arms))
        return false;
    for (const Region *other = chain->steps; other < chain->steps + chain->count; other++)
        if (other != step && branch_of(other->nodes[0]) &&
            value_same(&branch_of(other->nodes[0])->guard, &branch->guard))
            return true;
    return false;
}

static void try_step(PassContext *context, const Chain *chain, const Region *step) {
    Job job;
    if (!find_arms(step, &job))
        return;
    bool repeats = repeats_choice(chain, step);
    if (!repeats && !(job.arms[0] && job.arms[1]))
        return;
    Candidate candidate = pass_candidate(context, job.head->last, 0, 0);
    candidate.legality = ir_is_fragile(job.head->last) ? REASON_CONTRACTION : LEGAL;
    for (unsigned side = 0; side < SIDES && !candidate.legality; side++)
        candidate.legality = check_arm(context->function, job.arms[side]);
    if (!candidate.legality) {
        job.pairing = pairing_find(&context->analyses, job.arms, &context->arena);
        if (!job.pairing.matched && !repeats)
            return;
    }
    // Estimates follow one arm, so they miss what a warp that takes both would gain.
    candidate.is_promising = repeats || job.pairing.matched_loads;
    if (pass_decide(context, &candidate,
                    repeats ? "this choice is made again nearby"
                            : "both arms of this branch may do the same work")) {
        pass_schedule(context, rewrite, &job, sizeof job);
        region_claim(context, step);
    }
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned step = 0; step < chain->count; step++)
        try_step(context, chain, &chain->steps[step]);
}

static void run(PassContext *context) {
    region_walk_chains(context, visit);
}

const Pass pass_merge_arms = {
    .name = "merge-arms",
    .summary = "the like work of a branch's two arms once, on selected operands",
    .run = run,
};
