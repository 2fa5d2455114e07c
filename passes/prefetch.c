// prefetch: loads the next trip's flags, indices and data during this one.
//
//                                        next = a[0];
//     do {                               do {
//         x = a[i]; use(b[x]);    =>         x = next; @(i + 1 < n) next = a[i + 1]; use(b[x]);
//     } while (++i < n);                 } while (++i < n);
#include "passes/cost/cost.h"
#include "passes/framework/ahead.h"
#include "passes/framework/matrix.h"
#include "passes/framework/walk.h"

enum { WORDS };
enum { DEFAULT_WORDS = 16, MOST_PROMISING_LOADS = 4 };

static void rewrite(Function *function, void *data) {
    Ahead *ahead = data;
    Block *header = ahead_emit_first(function, ahead);
    Builder top = {function, header, header->first, ahead->loads[0].load};
    Instr *current[MOST_AHEAD];
    for (unsigned i = 0; i < ahead->count; i++) {
        current[i] = ir_instr_copy(function, ahead->loads[i].first);
        FOR_EACH_WRITE (result, current[i])
            result->reg = build_copy(&top, ir_register(function, result->reg)->type, *result).reg;
    }
    slice_emit(lifter_slice(ahead->next), &top);
    for (const AheadLoad *load = ahead->loads; load < ahead->loads + ahead->count; load++) {
        // Straight into the carried registers: a mov from the load would wait for it. So would
        // the select with which ptxas keeps the old value under a guarded global load.
        Instr *next = ir_instr_copy(function, load->next);
        top.origin = load->load;
        FOR_EACH_WRITE (carried, load->first) {
            next->operands[carried - load->first->operands].reg = carried->reg;
            if (cost_reads_global(next))
                build_clear(&top, carried->reg);
        }
        build_insert(&top, next);
    }
    for (unsigned i = 0; i < ahead->count; i++)
        lift_replace(function, ahead->loads[i].load, current[i]);
}

// A trip with many loads can overlap them with each other, at less cost in registers.
static bool is_promising(const Ahead *ahead) {
    return ahead->count <= MOST_PROMISING_LOADS || matrix_region_multiplies(&ahead->region);
}

static void try_loop(PassContext *context, const Region *region) {
    if (region->count == 1 || region_has_fallback(region))
        return;
    Candidate candidate = pass_candidate(context, region_first_instr(region), DEFAULT_WORDS, 0);
    Ahead ahead = ahead_begin(context, region, LIFT_FIRST_LOADS);
    unsigned words = 0;
    Reason obstacle = LEGAL;
    bool all_fit = true;
    FOR_EACH_IN_REGION (instr, region) {
        if (!cost_is_slow_load(instr) || !cost_load_steers(instr))
            continue;
        AheadLoad load = {.load = instr};
        Reason reason = ahead_lift(&ahead, &load);
        obstacle = obstacle ? obstacle : reason;
        if (reason)
            continue;
        words += cost_result_words(context->function, instr);
        all_fit &= words <= (unsigned)candidate.arguments[WORDS] && ahead.count < MOST_AHEAD;
        if (!all_fit)
            continue;
        ahead_add(&ahead, load);
        FOR_EACH_READ (operand, load.next)
            slice_keep_operand(lifter_slice(ahead.next), *operand);
    }
    if (!ahead.count && !obstacle)
        return;
    candidate.legality = ahead.count ? LEGAL : obstacle;
    candidate.is_promising = all_fit && !context->options->no_lookahead && is_promising(&ahead);
    if (pass_decide(context, &candidate,
                    "each trip of this loop first waits for its flags or indices"))
        pass_schedule(context, rewrite, &ahead, sizeof ahead);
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
    // A warp has few scoreboards, so a wait for one load is often a wait for the next trip's too.
    .overrated = 0.02,
};
