// merge-slow-paths: one range check for several IEEE divisions, reciprocals and square roots.
//
//     x = a / b;              x = fast(a, b); y = fast(c, d);
//     y = c / d;       =>     if (either was out of range) { undo; the original }
//
// ptxas gives each of them a branch to a subroutine, and schedules nothing across it. The fast
// paths here are exact wherever the check passes; tests/gpu/exact_fast_paths.cu shows it.
#include "passes/cost.h"
#include "passes/version.h"

enum { GROUP };
enum { DEFAULT_GROUP = 8, FMA_VERSION = 20 };

// 2^-60 and 2^-50. Above them no step of a fast path underflows, and an overflow, a zero or
// denormal divisor or a negative root ends in NaN, which fails the comparison too.
static const char least_quotient[] = "0f21800000", least_root[] = "0f26800000";
static const char one[] = "0f3F800000", half[] = "0f3F000000";

typedef struct {
    Region region;
    Instr *stop; // the first instruction of the last block that does not belong; may be NULL
} Job;

static bool has_fast_path(const Instr *instr) {
    unsigned sources = instr->opcode == OP_DIV ? 2 : 1;
    return cost_has_slow_path(instr) && instr->mnemonic->type == TYPE_F32 &&
           instr->opcode != OP_REM && (instr->mnemonic->modifiers & ~MOD_FTZ) == MOD_RN &&
           !instr->effects && !ir_is_guarded(instr) && instr->operand_count == sources + 1 &&
           instr->operands[0].kind == OPERAND_REGISTER;
}

#define FLOAT(mnemonic, ...) BUILD_RESULT(builder, TYPE_F32, mnemonic, __VA_ARGS__)

static void require_at_least(const Builder *builder, Operand exact, Operand value,
                             const char *least) {
    BUILD(builder, "setp.ge.and.f32", exact, FLOAT("abs.f32", value), operand_float(least), exact);
}

static Operand build_reciprocal(const Builder *builder, Operand x) {
    Operand guess = FLOAT("rcp.approx.ftz.f32", x);
    Operand error = FLOAT("fma.rn.f32", FLOAT("neg.f32", x), guess, operand_float(one));
    return FLOAT("fma.rn.f32", guess, error, guess);
}

static Operand build_quotient(const Builder *builder, Operand a, Operand b) {
    Operand reciprocal = build_reciprocal(builder, b), guess = FLOAT("mul.rn.f32", a, reciprocal);
    return FLOAT("fma.rn.f32", reciprocal, FLOAT("fma.rn.f32", FLOAT("neg.f32", b), guess, a),
                 guess);
}

static Operand build_root(const Builder *builder, Operand x) {
    Operand inverse = FLOAT("rsqrt.approx.ftz.f32", x), guess = FLOAT("mul.rn.f32", x, inverse);
    Operand error = FLOAT("fma.rn.f32", FLOAT("neg.f32", guess), guess, x);
    return FLOAT("fma.rn.f32", error, FLOAT("mul.rn.f32", inverse, operand_float(half)), guess);
}

static void take_fast_path(Function *function, Instr *instr, Operand exact) {
    Builder builder = build_before(function, instr);
    Operand x = instr->operands[1], result;
    if (instr->opcode == OP_DIV) {
        require_at_least(&builder, exact, x, least_quotient);
        result = build_quotient(&builder, x, instr->operands[2]);
    } else {
        result = instr->opcode == OP_RCP ? build_reciprocal(&builder, x) : build_root(&builder, x);
    }
    require_at_least(&builder, exact, result,
                     instr->opcode == OP_SQRT ? least_root : least_quotient);
    build_move(&builder, instr->operands[0].reg, result);
    ir_remove(instr);
}

// Saves every register that the region writes; dead-code removal keeps the few that matter.
static void save_registers(Version version, const Builder *save, const Builder *restore) {
    g_autoptr(GHashTable) saved = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < version.count; i++)
        FOR_EACH_INSTR (instr, version.blocks[i])
            FOR_EACH_WRITE (result, instr)
                if (g_hash_table_add(saved, GUINT_TO_POINTER(result->reg)))
                    build_move(
                        restore, result->reg,
                        build_copy(save, ir_register(save->function, result->reg)->type, *result));
}

static void rewrite(Function *function, void *data) {
    Job *job = data;
    Block *head = job->region.nodes[0]->block,
          *last = job->region.nodes[job->region.count - 1]->block;
    Block *join = job->region.join ? job->region.join : ir_block_split(function, last, job->stop);
    const Instr *origin = job->region.start;
    Version fast = version_detach(function, &job->region);
    Block *check = ir_block_new(function, fast.blocks[fast.count - 1]),
          *undo = ir_block_new(function, NULL);
    Version original = version_copy(function, fast, undo);
    version_mark_fallback(original);
    undo->fallback = true;
    undo->fallthrough = original.blocks[0];

    Builder before = {function, head, NULL, origin}, after = {function, check, NULL, origin};
    save_registers(fast, &before, &(Builder){function, undo, NULL, origin});
    Operand exact = build_copy(&before, TYPE_PRED, operand_integer(1));
    for (unsigned i = 0; i < fast.count; i++)
        FOR_EACH_INSTR_SAFE (instr, fast.blocks[i])
            if (has_fast_path(instr))
                take_fast_path(function, instr, exact);
    version_redirect(fast, join, check);
    version_dispatch(&after, operand_not(exact), false, undo, join);
}

// The region must be able to run twice, and its first run must be safe with wrong results.
static Reason check_replayable(const Job *job) {
    g_autoptr(GHashTable) tainted = g_hash_table_new(NULL, NULL);
    FOR_EACH_IN_REGION (instr, &job->region) {
        if (instr == job->stop)
            break;
        if (instr->flags & INSTR_FRAGILE)
            return REASON_CONTRACTION;
        // Registers rather than values: a write on one path taints the register on all.
        bool reads_result = false;
        FOR_EACH_READ (operand, instr)
            reads_result |= g_hash_table_contains(tainted, GUINT_TO_POINTER(operand->reg));
        if (reads_result && instr->effects)
            return REASON_RESULT_STEERS;
        if (reads_result || has_fast_path(instr))
            FOR_EACH_WRITE (result, instr)
                g_hash_table_add(tainted, GUINT_TO_POINTER(result->reg));
    }
    return LEGAL;
}

static bool can_run_twice(const Instr *instr) {
    return !(instr->effects & ~EFFECT_READS) || instr->opcode == OP_BRA;
}

static bool is_replayable_hammock(const Region *step) {
    FOR_EACH_IN_REGION (instr, step)
        if (!can_run_twice(instr))
            return false;
    return step->count > 1 && step->join && !step->leaves;
}

static unsigned count_fast_paths(const Region *region) {
    unsigned count = 0;
    FOR_EACH_IN_REGION (instr, region)
        count += has_fast_path(instr);
    return count;
}

// Where to start in a step's first block: at the first division after the last store.
static Instr *find_start(const Region *step) {
    Instr *start = NULL;
    unsigned count = 0;
    FOR_EACH_INSTR (instr, step->nodes[0]->block) {
        if (!can_run_twice(instr) && count >= 2)
            break;
        if (!can_run_twice(instr))
            count = 0;
        if (!count)
            start = has_fast_path(instr) || instr->opcode == OP_BRA ? instr : NULL;
        count += has_fast_path(instr);
    }
    return start;
}

// Takes the divisions that lead a block; returns how many.
static unsigned take_leading(Instr *from, Instr **stop) {
    unsigned count = 0;
    for (Instr *instr = from; instr && can_run_twice(instr) && instr->opcode != OP_BRA;
         instr = instr->next)
        if (has_fast_path(instr)) {
            count++;
            *stop = instr->next;
        }
    return count;
}

// A zero dividend fails the check, and data holds zeros more often than parameters do.
static bool dividends_are_fixed(PassContext *context, const Job *job) {
    FOR_EACH_IN_REGION (instr, &job->region) {
        if (instr == job->stop)
            break;
        if (has_fast_path(instr) && instr->opcode == OP_DIV &&
            instr->operands[1].kind == OPERAND_REGISTER) {
            const Operand *source = value_source(&instr->operands[1]);
            const Instr *maker = source->kind == OPERAND_REGISTER ? source->value->instr : NULL;
            bool is_parameter = maker && (maker->effects & EFFECT_READS) && !cost_latency(maker);
            if (!is_parameter &&
                !uniform_operand(analyses_uniformity(&context->analyses, ACROSS_BLOCK), source))
                return false;
        }
    }
    return true;
}

static unsigned try_window(PassContext *context, const Chain *chain, unsigned from) {
    Region step = chain->steps[from];
    step.start = find_start(&step);
    if (!step.start || !count_fast_paths(&step))
        return from + 1;
    Candidate candidate = pass_candidate(context, step.start, DEFAULT_GROUP, 0);
    Job job = {.region = {.nodes = step.nodes, .start = step.start}};
    unsigned to = from, count = 0;
    while (count < (unsigned)candidate.arguments[GROUP] && to < chain->count) {
        step = to == from ? step : chain->steps[to];
        if (!is_replayable_hammock(&step)) {
            unsigned leading = take_leading(step.start, &job.stop);
            job.region.count += leading != 0;
            job.region.join = leading ? NULL : job.region.join;
            count += leading;
            to += leading != 0;
            break;
        }
        job.region.count += step.count;
        job.region.join = step.join;
        count += count_fast_paths(&step);
        to++;
    }
    if (count < 2)
        return from + 1;
    candidate.legality =
        context->function->module->version < FMA_VERSION ? REASON_OLD_PTX : check_replayable(&job);
    candidate.growth = region_instr_count(&job.region);
    candidate.gain = dividends_are_fixed(context, &job) ? (count - 2.0) * COST_BRANCH / 2 : 0;
    if (pass_decide(context, &candidate,
                    "%u IEEE divisions or roots each end in a branch of their own", count)) {
        pass_schedule(context, rewrite, &job, sizeof job);
        region_claim(context, &job.region);
    }
    return to;
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0; from < chain->count;)
        from = try_window(context, chain, from);
}

static void run(PassContext *context) {
    region_walk_chains(context, visit);
}

const Pass pass_merge_slow_paths = {
    .name = "merge-slow-paths",
    .summary = "one range check for several IEEE divisions, reciprocals and square roots",
    .parameters = {{"group", CHOICES(2, 4, 8, 32)}},
    .run = run,
};
