// prefetch: loads the next trip's flags, indices and data during this one.
//
//                                        next = a[0];
//     do {                               do {
//         x = a[i]; use(b[x]);    =>         x = next; @(i + 1 < n) next = a[i + 1]; use(b[x]);
//     } while (++i < n);                 } while (++i < n);
#include "passes/cleanup.h"
#include "passes/cost.h"
#include "passes/lift.h"
#include "passes/matrix.h"
#include "passes/version.h"

enum { WORDS };
enum { DEFAULT_WORDS = 8, MOST_LOADS = 32, MOST_BLOCKS_SEARCHED = 64, MOST_TRACED = 64 };

typedef struct {
    Instr *load;
    const Instr *first, *next; // its copies for the first trip and for the next
} Ahead;

typedef struct {
    Region region;
    Lifter *first, *next;
    Ahead loads[MOST_LOADS];
    unsigned count;
} Job;

static void rewrite(Function *function, void *data) {
    Job *job = data;
    Block *preheader = job->region.nodes[0]->block;
    Block *header = version_add_preheader(function, &job->region).blocks[0];
    Builder before = {function, preheader, NULL, job->loads[0].load};
    Builder top = {function, header, header->first, job->loads[0].load};
    slice_emit(lifter_slice(job->first), &before);

    // The first trip's result registers carry the values round the loop.
    Instr *current[MOST_LOADS];
    for (unsigned i = 0; i < job->count; i++) {
        current[i] = ir_instr_copy(function, job->loads[i].first);
        FOR_EACH_WRITE (result, current[i])
            result->reg = build_copy(&top, ir_register(function, result->reg)->type, *result).reg;
    }
    slice_emit(lifter_slice(job->next), &top);
    for (const Ahead *ahead = job->loads; ahead < job->loads + job->count; ahead++) {
        // Straight into them: a mov from the load would wait for it.
        Instr *load = ir_instr_copy(function, ahead->next);
        FOR_EACH_WRITE (carried, ahead->first)
            load->operands[carried - ahead->first->operands].reg = carried->reg;
        top.origin = ahead->load;
        build_insert(&top, load);
    }
    for (unsigned i = 0; i < job->count; i++)
        lift_replace(function, job->loads[i].load, current[i]);
}

static bool is_block_barrier(const Instr *instr) {
    return instr->opcode == OP_BAR && instr->operand_count == 1 && !ir_is_guarded(instr);
}

// Whether any thread may write what `load` reads, or order it, between the last barrier before
// the loop and the loop.
static bool is_disturbed_before(PassContext *context, const Region *region, const Instr *load) {
    const Node *seen[MOST_BLOCKS_SEARCHED] = {region->nodes[0]};
    for (unsigned next = 0, count = 1; next < count; next++)
        for (unsigned p = 0; p < seen[next]->predecessor_count; p++) {
            const Node *node = seen[next]->predecessors[p];
            bool known = node->loop == region->loop;
            for (unsigned i = 0; i < count; i++)
                known |= seen[i] == node;
            const Instr *instr = known ? NULL : node->block->last;
            for (; instr && !is_block_barrier(instr); instr = instr->previous)
                if (is_fence(instr) ||
                    aliases_may_write(analyses_aliases(&context->analyses), instr, load))
                    return true;
            if (known || instr)
                continue;
            if (count == MOST_BLOCKS_SEARCHED)
                return true;
            seen[count++] = node;
        }
    return false;
}

// The loop's barriers publish nothing to `load` if the whole block runs the loop together and
// nobody has written the data since the barrier before it. The lifter checks the loop's own stores.
static Reason check_barriers(PassContext *context, const Region *region, const Instr *load) {
    if (access_is_read_only(load))
        return LEGAL;
    const Uniformity *uniformity = analyses_uniformity(&context->analyses, ACROSS_BLOCK);
    if (!uniform_arrival(uniformity, region->nodes[0]))
        return REASON_ORDERED;
    if (is_disturbed_before(context, region, load))
        return REASON_ORDERED;
    return LEGAL;
}

// Whether a branch or another load waits for the result.
static bool steers(const Instr *load, const Loop *loop) {
    const Value *reached[MOST_TRACED];
    unsigned count = 0, visits = 0;
    FOR_EACH_WRITE (result, load)
        if (count < MOST_TRACED)
            reached[count++] = result->value;
    for (unsigned next = 0; next < count; next++)
        for (const Use *use = reached[next]->uses; use && visits++ < 4 * MOST_TRACED;
             use = use->next) {
            const Instr *user = use->instr;
            if (user && (user->opcode == OP_BRA || cost_latency(user)))
                return true;
            if (user && !user->effects)
                FOR_EACH_WRITE (result, user)
                    if (count < MOST_TRACED && result->value->node->loop == loop)
                        reached[count++] = result->value;
        }
    return false;
}

static Reason lift_ahead(PassContext *context, Job *job, bool has_barrier, Ahead *ahead) {
    Reason reason = has_barrier ? check_barriers(context, &job->region, ahead->load) : LEGAL;
    if (!reason)
        reason = lift_instr(job->next, ahead->load, 1, &ahead->next);
    return reason ? reason : lift_instr(job->first, ahead->load, 0, &ahead->first);
}

typedef struct {
    bool has_barrier, has_other_fence, has_multiply, has_fallback;
} Survey;

static Survey survey(const Region *region) {
    Survey found = {0};
    FOR_EACH_IN_REGION (instr, region) {
        found.has_barrier |= is_block_barrier(instr);
        found.has_other_fence |= is_fence(instr) && !is_block_barrier(instr);
        found.has_multiply |= matrix_is_multiply(instr);
        found.has_fallback |= instr->block->fallback;
    }
    return found;
}

static void try_loop(PassContext *context, const Region *region) {
    Survey loop = survey(region);
    if (region->count == 1 || loop.has_fallback)
        return;
    Candidate candidate = pass_candidate(context, region_first_instr(region), DEFAULT_WORDS, 0);
    g_autoptr(Lifter) first = lifter_new(context, region, LIFT_FIRST_LOADS);
    g_autoptr(Lifter) next = lifter_new(context, region, LIFT_FIRST_LOADS);
    Job job = {.region = *region, .first = first, .next = next};
    if (!loop.has_other_fence) {
        lifter_ignore_fences(first);
        lifter_ignore_fences(next);
    }
    unsigned words = 0, latency = 0;
    Reason obstacle = LEGAL;
    bool all_fit = true;
    FOR_EACH_IN_REGION (instr, region) {
        if (instr->opcode != OP_LD || !cost_latency(instr) || !steers(instr, region->loop))
            continue;
        Ahead ahead = {.load = instr};
        Reason reason = lift_ahead(context, &job, loop.has_barrier, &ahead);
        obstacle = obstacle ? obstacle : reason;
        if (reason)
            continue;
        words += cost_result_words(context->function, instr);
        all_fit &= words <= (unsigned)candidate.arguments[WORDS] && job.count < MOST_LOADS;
        if (!all_fit)
            continue;
        job.loads[job.count++] = ahead;
        latency = MAX(latency, cost_latency(instr));
        slice_keep(lifter_slice(first), ahead.first);
        FOR_EACH_READ (operand, ahead.next)
            slice_keep_operand(lifter_slice(next), *operand);
    }
    if (!job.count && !obstacle)
        return;
    candidate.legality = job.count ? LEGAL : obstacle;
    // Other warps hide a shared-memory wait, unless big accumulators leave room for few of them.
    bool pays =
        all_fit && !context->options->caution &&
        (latency == COST_GLOBAL_LATENCY ? !region->nodes[1]->block->unrolled : loop.has_multiply);
    candidate.gain = pays ? latency / 4.0 : 0;
    if (pass_decide(context, &candidate,
                    "each trip of this loop first waits for its flags or indices")) {
        lifter_retain(context, &first);
        lifter_retain(context, &next);
        pass_schedule(context, rewrite, &job, sizeof job);
    }
}

static void run(PassContext *context) {
    region_walk_loops(context, try_loop);
}

const Pass pass_prefetch = {
    .name = "prefetch",
    .part_of = "hoist-loads",
    .summary = "loads the next trip's flags and indices during this one",
    .parameters = {{"words", CHOICES(8, 16, 32)}},
    .run = run,
};
