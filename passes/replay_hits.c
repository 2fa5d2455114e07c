// replay-hits: records like tests in a bit mask, and runs one body for each bit that is set.
//
//     if (a[0]) B(0);              hits = a[0] << 31 | a[1] << 30 | ...;
//     if (a[1]) B(1);      =>      if (few are set) for (each k in hits) B(k);
//     ...                          else the original;
//
// A warp then runs as many bodies as its busiest lane needs, and not all that any lane does. The
// count is known before the first, so dense data costs only the tests, and in a loop only once.
#include <string.h>

#include "ir/features.h"
#include "ir/transform/pragmas.h"
#include "ir/transform/roll.h"
#include "passes/cost/cost.h"
#include "passes/framework/walk.h"

enum { WORD_BITS = 32, MOST_WORDS = LONGEST_SERIES / WORD_BITS };
enum { SHORTEST_RUN = 4, SHORTEST_PAYING_RUN = 8 };
// nvcc folds what it knows into the first bodies, and puts the loads of all before those.
enum { MOST_IRREGULAR = 2 };
// Issue slots, for finding the next hit and for the waits that no other body now hides.
enum { COST_OF_TRIP = 14 };
enum { MOST_WRITERS = 4 * LONGEST_SERIES };

typedef struct {
    Region region;  // it may begin a few steps before the run
    unsigned first; // the index there of the run's first block
    unsigned count, blocks_each;
    Lifter *lifter;
    Series *series;
    GPtrArray *body;
    Operand masks[MOST_WORDS], are_few;
    Memory *memory; // may be NULL
} Job;

// Registers that the loops for all words of the mask share.
typedef struct {
    Operand hits, base;
} Cursor;

static unsigned words_for(unsigned bits) {
    return (bits + WORD_BITS - 1) / WORD_BITS;
}

// A loop over the hits that ends in the run's second step. Nothing leads to it.
static Version build_loop(Function *function, const Job *job, Version run, Cursor cursor) {
    Block *end = run.blocks[job->blocks_each];
    Version loop = cloner_copy(function, (Version){run.blocks, job->blocks_each + 1}, NULL);
    Block *top = loop.blocks[0], *bottom = loop.blocks[job->blocks_each];
    Instr **rolled = (Instr **)job->body->pdata;
    for (unsigned i = 0; i < loop.count; i++) {
        Block *block = loop.blocks[i];
        FOR_EACH_INSTR_SAFE (instr, block) {
            Instr *stand_in = block != top && block != bottom ? *rolled++ : NULL;
            if (stand_in)
                ir_insert(block, instr, stand_in);
            ir_remove(instr);
        }
        memset(block->trips, 0, sizeof block->trips);
    }
    top->taken = NULL;
    top->fallthrough = loop.blocks[1];

    Builder at = {function, top, NULL, run.blocks[0]->last};
    Operand place = BUILD_RESULT(&at, TYPE_B32, "clz.b32", cursor.hits);
    Operand bit = BUILD_RESULT(&at, TYPE_B32, "shr.u32", operand_integer(INT32_MIN), place);
    BUILD(&at, "xor.b32", cursor.hits, cursor.hits, bit);
    BUILD(&at, "add.s32", job->series->index, cursor.base, place);
    slice_emit(job->series->code, &at);
    at.block = bottom;
    Operand is_done = BUILD_RESULT(&at, TYPE_PRED, "setp.eq.s32", cursor.hits, operand_integer(0));
    cloner_dispatch_likely(&at, is_done, false, end, top);
    return loop;
}

static void rewrite(Function *function, void *data) {
    const Job *job = data;
    Fork fork = cloner_fork(function, &job->region, job->memory);
    slice_emit(lifter_slice(job->lifter), &(Builder){function, fork.head, NULL, NULL});
    cloner_test_fork(function, &fork, job->memory, fork.head, FACT_FEW_HITS, job->are_few,
                     fork.fast.blocks[0]);
    Version run = {fork.fast.blocks + job->first, job->count * job->blocks_each};
    Cursor cursor = {operand_register(ir_register_new(function, TYPE_B32)),
                     operand_register(ir_register_new(function, TYPE_B32))};
    Version loop = build_loop(function, job, run, cursor);
    Block *end = run.blocks[job->blocks_each], *next = end;
    for (unsigned word = words_for(job->count); word--;) {
        Builder at = {function, ir_block_new(function, run.blocks[0]), NULL, run.blocks[0]->last};
        Version copy = cloner_copy(function, loop, at.block);
        cloner_redirect(copy, end, next);
        forbid_unrolling(function, copy.blocks[0]);
        build_move(&at, cursor.hits.reg, job->masks[word]);
        build_move(&at, cursor.base.reg, operand_integer((int64_t)word * WORD_BITS));
        Operand any = BUILD_RESULT(&at, TYPE_PRED, "setp.ne.s32", cursor.hits, operand_integer(0));
        cloner_dispatch_likely(&at, any, false, copy.blocks[0], next);
        next = at.block;
    }
    build_jump(run.blocks[0], next);
    for (unsigned head = job->blocks_each; head < run.count; head += job->blocks_each) {
        unsigned join = head + job->blocks_each;
        build_jump(run.blocks[head], join < run.count ? run.blocks[join] : job->region.join);
    }
}

// How many of the steps have tests that can be made at the region's start.
static unsigned lift_tests(Job *job, const Region *steps, unsigned count, Operand *hits) {
    for (unsigned k = 0; k < count; k++) {
        const Block *head = steps[k].nodes[0]->block;
        if (lift_operand(job->lifter, &head->last->guard, 0, &hits[k]))
            return k;
        hits[k] = step_guarded_entry(&steps[k]) == head->taken ? hits[k] : operand_not(hits[k]);
    }
    return count;
}

// ptxas makes one predicated sum of each sum and select.
static void build_masks(Job *job, const Operand *hits, unsigned most_hits) {
    Slice *slice = lifter_slice(job->lifter);
    const Builder *builder = slice_builder(slice);
    Operand total = operand_integer(0);
    for (unsigned word = 0; word < words_for(job->count); word++) {
        Operand mask = build_copy(builder, TYPE_B32, operand_integer(0));
        for (unsigned k = word * WORD_BITS; k < job->count && k / WORD_BITS == word; k++) {
            Operand bit = operand_integer((int32_t)(0x80000000U >> k % WORD_BITS));
            mask = build_select(builder, TYPE_B32, hits[k],
                                BUILD_RESULT(builder, TYPE_B32, "add.s32", mask, bit), mask);
        }
        job->masks[word] = mask;
        total = BUILD_RESULT(builder, TYPE_B32, "add.s32",
                             BUILD_RESULT(builder, TYPE_B32, "popc.b32", mask), total);
    }
    job->are_few =
        BUILD_RESULT(builder, TYPE_PRED, "setp.le.u32", total, operand_integer(most_hits));
    slice_keep_operand(slice, job->are_few);
}

// An index in place of a constant would keep ptxas from computing it in advance.
static bool would_lose_folding(Analyses *analyses, const Instr *instr) {
    for (unsigned i = 1; (instr->mnemonic->modifiers & MOD_APPROX) && i < instr->operand_count; i++)
        if (foldable_operand(analyses_foldable(analyses), &instr->operands[i]) == FOLDS_ALWAYS)
            return true;
    return false;
}

// Loads outside the bodies are made again among them, and the heads run after them all.
static Reason check_order(Analyses *analyses, const Job *job) {
    g_autoptr(GPtrArray) loads = g_ptr_array_new(), writers = g_ptr_array_new();
    FOR_EACH_IN_REGION (instr, &job->region) {
        int place = region_index(&job->region, instr->block) - (int)job->first;
        bool is_in_body = place > 0 && (unsigned)place % job->blocks_each;
        if (ir_is_fragile(instr) || would_lose_folding(analyses, instr))
            return REASON_CONTRACTION;
        if ((instr->effects & EFFECT_STAYS) ||
            (place > 0 && !is_in_body && (instr->effects & EFFECT_WRITES)))
            return REASON_SIDE_EFFECT;
        if (instr->effects & EFFECT_WRITES)
            g_ptr_array_add(writers, instr);
        else if (!is_in_body && (instr->effects & EFFECT_READS))
            g_ptr_array_add(loads, instr);
    }
    if (writers->len > MOST_WRITERS)
        return REASON_TOO_LONG;
    FOR_EACH_IN (Instr, load, loads)
        FOR_EACH_IN (Instr, writer, writers)
            if (aliases_may_write(analyses_aliases(analyses), writer, load))
                return REASON_MAY_ALIAS;
    return feature_is_available(analyses->function->module, FEATURE_CLZ) ? LEGAL : REASON_OLD_PTX;
}

// Only bodies that ptxas predicates are sure to cost the original more, and only a loop forgets the
// price of a failed test.
static bool is_promising(const PassContext *context, const Job *job, const Region *first) {
    const Cue *cue = pass_cue(context, branch_of(first->nodes[0]));
    return job->count >= SHORTEST_PAYING_RUN && cost_ptxas_predicates(first) && job->memory &&
           cue->kind == CUE_FLAG && !script_loop(context->script, cue->loop)->strides;
}

// Tries the like steps from `from` on, in a region that begins at `start`. Returns how many of them
// have been dealt with.
static unsigned try_run(PassContext *context, const Chain *chain, unsigned start, unsigned from,
                        unsigned count) {
    Function *function = context->function;
    const Region *steps = &chain->steps[from];
    Job job = {.region = region_of_steps(chain, start, from + count), .blocks_each = steps->count};
    if (job.region.leaves)
        return 0;
    job.first = (unsigned)region_index(&job.region, steps->nodes[0]->block);
    job.lifter = pass_lifter(context, &job.region, LIFT_ALL_LOADS);
    Operand hits[LONGEST_SERIES];
    job.count = lift_tests(&job, steps, count, hits);
    if (job.count < SHORTEST_RUN)
        return 0;
    job.region = region_of_steps(chain, start, from + job.count);
    job.series = series_new(lifter_slice(job.lifter),
                            operand_register(ir_register_new(function, TYPE_B32)), job.count);
    pass_own(context, job.series, (GDestroyNotify)series_free);
    job.body = roll_bodies(job.lifter, job.series, steps);
    if (!job.body)
        return 0;
    pass_own(context, job.body, (GDestroyNotify)g_ptr_array_unref);
    job.memory = cloner_choose_memory(&context->analyses, &job.region, context->memories);

    Candidate candidate = pass_candidate(context, branch_of(steps->nodes[0]), 0, 0);
    candidate.legality = cloner_legality(function, &job.region, ACROSS_COUNT);
    candidate.legality =
        candidate.legality ? candidate.legality : check_order(&context->analyses, &job);
    candidate.growth = region_instr_count(&job.region);
    candidate.is_promising = is_promising(context, &job, steps);
    if (pass_decide(context, &candidate,
                    "a warp runs each of %u like bodies if any of its lanes needs it", job.count)) {
        Region body = roll_body(steps);
        unsigned cost = MAX(cost_of_region(&body), 1);
        build_masks(&job, hits,
                    MAX(job.count * (cost - 1) / (cost + job.series->size + COST_OF_TRIP), 1));
        pass_schedule(context, rewrite, &job, sizeof job);
        region_claim(context, &job.region);
    }
    return job.count;
}

static void visit(PassContext *context, const Chain *chain) {
    for (unsigned from = 0, free_from = 0; from < chain->count;) {
        unsigned end = from + 1, dealt = 0;
        while (end < chain->count && end - from < LONGEST_SERIES &&
               roll_are_alike(context->function, &chain->steps[from], &chain->steps[end]))
            end++;
        unsigned start = MAX(from, free_from + MOST_IRREGULAR) - MOST_IRREGULAR;
        for (unsigned last = from + MOST_IRREGULAR;
             !dealt && from <= last && end - from >= SHORTEST_RUN; from += !dealt)
            dealt = try_run(context, chain, start, from, end - from);
        from = dealt ? from + dealt : end;
        free_from = dealt ? from : free_from;
    }
}

static void run(PassContext *context) {
    region_walk_chains(context, visit);
}

const Pass pass_replay_hits = {
    .name = "replay-hits",
    .summary = "like tests into a bit mask, and one body for each bit that is set",
    .run = run,
};
