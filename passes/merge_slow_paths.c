// merge-slow-paths: one range check for several IEEE divisions, reciprocals and square roots.
//
//     x = a / b;              x = fast(a, b); y = fast(c, d);
//     y = c / d;       =>     if (either was out of range) { undo; the original }
//
// ptxas gives each of them a branch to a subroutine, and schedules nothing across it. The fast
// paths here are exact wherever the check passes; tests/gpu/exact_fast_paths.cu shows it.
// With sticks = 1, a warp that has failed a check in a loop keeps to the original.
#include "ir/analysis/floats.h"
#include "ir/features.h"
#include "passes/framework/walk.h"

enum { GROUP, STICKS };
enum { DEFAULT_GROUP = 16, MOST_ROUNDS = 8 };

// 2^-50. While dividends and results stay above it, no step of a fast path underflows. An
// overflow, a zero or denormal divisor or a negative root ends in NaN, which fails the check too.
static const char threshold[] = "0f26800000";
static const char one[] = "0f3F800000", half[] = "0f3F000000";

typedef struct {
    Region region;
    Instr *stop; // the first instruction of the last block that does not belong; may be NULL
    GHashTable *large_divisors; // the divisions that have one
    Memory *memory;             // may be NULL
} Job;

static bool has_fast_path(const Instr *instr) {
    unsigned sources = instr->opcode == OP_DIV ? 2 : 1;
    return ir_has_slow_path(instr) && instr->mnemonic->type == TYPE_F32 &&
           instr->opcode != OP_REM && (instr->mnemonic->modifiers & ~MOD_FTZ) == MOD_RN &&
           !instr->effects && !ir_is_guarded(instr) && instr->operand_count == sources + 1 &&
           instr->operands[0].kind == OPERAND_REGISTER;
}

#define FLOAT(mnemonic, ...) BUILD_RESULT(builder, TYPE_F32, mnemonic, __VA_ARGS__)

// Lowers `least` to the value's magnitude; a NaN sticks.
static void include_in_check(const Builder *builder, Operand least, Operand value) {
    Operand magnitude = FLOAT("abs.f32", value);
    if (feature_is_available(builder->function->module, FEATURE_MIN_NAN)) {
        BUILD(builder, "min.NaN.f32", least, least, magnitude);
        return;
    }
    Operand passes =
        BUILD_RESULT(builder, TYPE_PRED, "setp.ge.f32", magnitude, operand_float(threshold));
    BUILD(builder, "selp.f32", least, least, build_zero(TYPE_F32), passes);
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

// The flush makes a denormal of either sign end in NaN.
static Operand build_root(const Builder *builder, Operand x) {
    Operand inverse = FLOAT("rsqrt.approx.ftz.f32", x), guess = FLOAT("mul.rn.ftz.f32", x, inverse);
    Operand error = FLOAT("fma.rn.f32", FLOAT("neg.f32", guess), guess, x);
    return FLOAT("fma.rn.f32", error, FLOAT("mul.rn.f32", inverse, operand_float(half)), guess);
}

static void take_fast_path(Function *function, const Job *job, Instr *instr, Operand least) {
    Builder builder = build_before(function, instr);
    Operand x = instr->operands[1], result;
    if (instr->opcode == OP_DIV) {
        // A quotient that passes vouches for the dividend if the divisor is not small.
        if (!g_hash_table_contains(job->large_divisors, instr))
            include_in_check(&builder, least, x);
        result = build_quotient(&builder, x, instr->operands[2]);
    } else {
        result = instr->opcode == OP_RCP ? build_reciprocal(&builder, x) : build_root(&builder, x);
    }
    include_in_check(&builder, least, result);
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
    Block *last = job->region.nodes[job->region.count - 1]->block;
    Block *join = job->region.join ? job->region.join : ir_block_split(function, last, job->stop);
    Fork fork = cloner_fork(function, &job->region, job->memory);
    Version fast = fork.fast;
    Block *check = ir_block_new(function, fast.blocks[fast.count - 1]);

    Builder before = {function, fork.head, NULL, fork.origin},
            after = {function, check, NULL, fork.origin};
    save_registers(fast, &before, &(Builder){function, fork.failure, NULL, fork.origin});
    Operand least = build_copy(&before, TYPE_F32, operand_float(one));
    for (unsigned i = 0; i < fast.count; i++)
        FOR_EACH_INSTR_SAFE (instr, fast.blocks[i])
            if (has_fast_path(instr))
                take_fast_path(function, job, instr, least);
    cloner_redirect(fast, join, check);
    Operand exact = BUILD_RESULT(&after, TYPE_PRED, "setp.ge.f32", least, operand_float(threshold));
    cloner_test_fork(function, &fork, job->memory, check, FACT_IN_RANGE, exact, join);
}

// Taints registers rather than values: a write on one path taints the register on all.
static Reason spread_taint(const Job *job, GHashTable *tainted) {
    FOR_EACH_IN_REGION (instr, &job->region) {
        if (instr == job->stop)
            break;
        if (ir_is_fragile(instr))
            return REASON_CONTRACTION;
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

// The first run must be safe with wrong results.
static Reason check_replayable(const Function *function, const Job *job) {
    if (!feature_is_available(function->module, FEATURE_FMA_F32))
        return REASON_OLD_PTX;
    g_autoptr(GHashTable) tainted = g_hash_table_new(NULL, NULL);
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        unsigned known = g_hash_table_size(tainted);
        Reason reason = spread_taint(job, tainted);
        if (reason || !job->region.loop || known == g_hash_table_size(tainted))
            return reason;
    }
    return REASON_TOO_LONG;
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

static void find_large_divisors(PassContext *context, Job *job) {
    job->large_divisors = g_hash_table_new(NULL, NULL);
    pass_own(context, job->large_divisors, (GDestroyNotify)g_hash_table_unref);
    FOR_EACH_IN_REGION (instr, &job->region)
        if (has_fast_path(instr) && instr->opcode == OP_DIV &&
            float_lower_bound(&instr->operands[2]) >= 0x1p-40)
            g_hash_table_add(job->large_divisors, instr);
}

static void decide(PassContext *context, Candidate *candidate, Job *job, unsigned count) {
    candidate->legality = check_replayable(context->function, job);
    candidate->growth = region_instr_count(&job->region);
    // One zero, such as a point's distance to itself, would have a whole loop run twice.
    candidate->is_promising = !job->region.loop;
    if (candidate->arguments[STICKS] && !job->region.loop)
        job->memory = cloner_choose_memory(&context->analyses, &job->region, context->memories);
    if (pass_decide(context, candidate, "%u IEEE division%s in a branch to a slow path", count,
                    count == 1 ? " or root ends" : "s or roots each end")) {
        find_large_divisors(context, job);
        pass_schedule(context, rewrite, job, sizeof *job);
        region_claim(context, &job->region);
    }
}

// A zero dividend fails the check, and data is often full of zeros.
static bool divides_data(const Region *step) {
    FOR_EACH_IN_REGION (instr, step)
        if (has_fast_path(instr) && instr->opcode == OP_DIV &&
            value_depends_on_load(&instr->operands[1]))
            return true;
    return false;
}

static unsigned try_window(PassContext *context, const Chain *chain, unsigned from) {
    Region step = chain->steps[from];
    step.start = find_start(&step);
    if (!step.start || !count_fast_paths(&step))
        return from + 1;
    Candidate candidate = pass_candidate(context, step.start, DEFAULT_GROUP,
                                         step.nodes[0]->loop && divides_data(&step));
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
    decide(context, &candidate, &job, count);
    return to;
}

// A loop with no effects and one way out can run to its end before the check.
static void try_loop(PassContext *context, const Region *region) {
    Job job = {.region = *region};
    FOR_EACH_IN_REGION (instr, region)
        if (!can_run_twice(instr))
            return;
    for (unsigned i = 0; i < region->count; i++)
        FOR_EACH_SUCCESSOR (edge, region->nodes[i]->block) {
            if (region_index(region, *edge) >= 0)
                continue;
            if (job.region.join && job.region.join != *edge)
                return;
            job.region.join = *edge;
        }
    unsigned count = count_fast_paths(region);
    // The site is the loop's last branch, at which no group inside it can start.
    const Instr *site = branch_of(region->nodes[region->count - 1]);
    if (!count || !site || !job.region.join || region_has_fallback(region))
        return;
    Candidate candidate = pass_candidate(context, site, DEFAULT_GROUP, 0);
    decide(context, &candidate, &job, count);
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0; from < chain->count;)
        from = try_window(context, chain, from);
}

static void run(PassContext *context) {
    if (!context->census.has_slow_path)
        return;
    region_walk_loops(context, try_loop);
    region_walk_chains(context, visit);
}

const Pass pass_merge_slow_paths = {
    .name = "merge-slow-paths",
    .summary = "one range check for several IEEE divisions, reciprocals and square roots",
    .parameters = {{"group", WINDOWS(2, 4, 8, 16, 64)}, {"sticks", OPTIONS(0, 1)}},
    .run = run,
};
