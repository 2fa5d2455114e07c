#include "passes/framework/pass.h"

#include "ir/arena.h"
#include "ir/features.h"
#include "passes/cost/cost.h"
#include "passes/cost/occupancy.h"
#include "passes/framework/runner.h"

#include <string.h>

// A sole version goes without saying.
static unsigned version_of(const PassContext *context, const Instr *site) {
    return context->plan->versions->len > 1 ? site->version : 0;
}

static const Step *planned_step(const PassContext *context, const Instr *site) {
    return plan_find_step(context->planned, site->version, site->ordinal);
}

bool pass_is_named(const PassContext *context, const Instr *site) {
    const Step *step = planned_step(context, site);
    return step && step->site != EVERY_SITE;
}

static Remark *earlier_remark(const PassContext *context, const Instr *site) {
    void *key = step_key(version_of(context, site), site->ordinal), *index;
    return g_hash_table_lookup_extended(context->decided, key, NULL, &index)
               ? &g_array_index(context->outcome->remarks, Remark, GPOINTER_TO_UINT(index))
               : NULL;
}

const Cue *pass_cue(const PassContext *context, const Instr *instr) {
    return script_cue(context->script, instr->ordinal);
}

static const LoopAdvice *advice_at(const PassContext *context, const Instr *site) {
    return &context->advice->loops[pass_cue(context, site)->loop];
}

Candidate pass_candidate(const PassContext *context, const Instr *site, int first, int second) {
    Candidate candidate = {.site = site, .arguments = {first, second}};
    const Step *step = planned_step(context, site);
    const Remark *earlier = earlier_remark(context, site);
    if (earlier && earlier->verdict != VERDICT_REFUSED)
        step = &earlier->step;
    if (step && !step->skip)
        memcpy(candidate.arguments, step->arguments, sizeof step->arguments);
    else if (context->advice)
        advice_adjust(advice_at(context, site), context->pass, candidate.arguments);
    SiteCopy offer = {site->ordinal, site->version, .own = {first, second}};
    memcpy(offer.given, candidate.arguments, sizeof offer.given);
    g_array_append_val(context->offers, offer);
    return candidate;
}

bool pass_whole_function(const PassContext *context, Instr *site) {
    const Block *block = context->function->first;
    while (block && !block->first)
        block = block->next;
    if (!block)
        return false;
    // Whatever has become of the first instruction.
    *site = *block->first;
    site->ordinal = 0;
    site->offset = site->offset ? site->offset : context->function->text.begin;
    return true;
}

// Why a legal candidate is left out, or LEGAL.
static Reason choose(const PassContext *context, const Candidate *candidate) {
    const Step *step = planned_step(context, candidate->site);
    if (step)
        return step->skip ? REASON_NOT_PLANNED : LEGAL;
    if (candidate->is_implied)
        return LEGAL;
    if (context->plan->elsewhere == ELSEWHERE_NOTHING)
        return REASON_NOT_PLANNED;
    if (context->plan->elsewhere == ELSEWHERE_FORCE)
        return LEGAL;
    if (!candidate->is_promising)
        return candidate->if_declined ? candidate->if_declined : REASON_UNPROFITABLE;
    return advice_on(advice_at(context, candidate->site), context->pass)->objection;
}

static double gain_of(const PassContext *context, const Candidate *candidate) {
    return context->advice && candidate->is_promising
               ? advice_on(advice_at(context, candidate->site), context->pass)->gain
               : 0;
}

// nvcc gives line 0 to the instructions that it makes up, such as a loop's first.
static const Location *location_near(const Instr *site) {
    enum { FARTHEST = 16 };
    const Instr *instr = site;
    for (unsigned step = 0; instr && step < FARTHEST; step++, instr = instr->next)
        if (instr->location && instr->location->line)
            return instr->location;
    return site->location;
}

static Remark judge(PassContext *context, const Candidate *candidate) {
    const Instr *site = candidate->site;
    Remark remark = {.verdict = VERDICT_REFUSED,
                     .reason = candidate->legality,
                     .step = {.pass = context->pass,
                              .site = site->ordinal,
                              .version = version_of(context, site)},
                     .location = location_near(site),
                     .offset = site->offset,
                     .gain = gain_of(context, candidate),
                     .growth = candidate->growth,
                     .loop = pass_cue(context, site)->loop,
                     .weight =
                         cost_frequency(cfg_node(analyses_cfg(&context->analyses), site->block))};
    memcpy(remark.step.arguments, candidate->arguments, sizeof candidate->arguments);
    if (!remark.reason && candidate->growth > context->growth_left)
        remark.reason = REASON_CODE_SIZE;
    if (!remark.reason) {
        remark.reason = choose(context, candidate);
        remark.verdict = remark.reason ? VERDICT_DECLINED : VERDICT_APPLIED;
    }
    return remark;
}

bool pass_decide(PassContext *context, const Candidate *candidate, const char *finding, ...) {
    long *rewrites_left = context->options->rewrites_left;
    if (rewrites_left && *rewrites_left <= 0)
        return false;
    Remark remark = judge(context, candidate);
    const Remark *earlier = earlier_remark(context, candidate->site);
    if (earlier && remark.verdict == VERDICT_REFUSED)
        return false;
    if (earlier && earlier->verdict != VERDICT_REFUSED) {
        remark.verdict = earlier->verdict;
    } else {
        va_list arguments;
        va_start(arguments, finding);
        remark.finding = g_strdup_vprintf(finding, arguments);
        va_end(arguments);
        GArray *remarks = context->outcome->remarks;
        g_hash_table_insert(context->decided, step_key(remark.step.version, remark.step.site),
                            GUINT_TO_POINTER(remarks->len));
        g_array_append_val(remarks, remark);
        if (remark.verdict == VERDICT_APPLIED)
            plan_add(context->outcome->plan, remark.step);
        // Unless it is forbidden there too, the applied plan would imply it again.
        if (remark.verdict == VERDICT_DECLINED && candidate->is_implied &&
            context->function->versions)
            plan_add(context->outcome->plan,
                     (Step){.pass = context->pass, .site = EVERY_SITE, .skip = true});
    }
    if (remark.verdict != VERDICT_APPLIED)
        return false;
    context->growth_left -= candidate->growth;
    if (rewrites_left)
        --*rewrites_left;
    return true;
}

void pass_schedule(PassContext *context, Rewriter rewrite, const void *job, size_t bytes) {
    Scheduled scheduled = {rewrite, arena_copy(&context->arena, job, bytes)};
    g_array_append_val(context->jobs, scheduled);
}

void pass_own(PassContext *context, void *data, GDestroyNotify release) {
    Owned owned = {data, release};
    g_ptr_array_add(context->owned, arena_copy(&context->arena, &owned, sizeof owned));
}

Lifter *pass_lifter(PassContext *context, const Region *region, LoadPolicy policy) {
    Lifter *lifter = lifter_new(&context->analyses, region, policy);
    pass_own(context, lifter, (GDestroyNotify)lifter_free);
    return lifter;
}

Guard *pass_guard(PassContext *context, const Region *region, Lifter *lifter) {
    Guard *guard = guard_new(&context->analyses, region, lifter);
    pass_own(context, guard, (GDestroyNotify)guard_free);
    return guard;
}

Flags *pass_flags(PassContext *context) {
    Flags *flags = arena_zeroed(&context->arena, sizeof *flags);
    pass_own(context, flags, (GDestroyNotify)cloner_free_flags);
    return flags;
}

bool pass_has_applied(const PassContext *context, const Pass *pass) {
    return plan_uses(context->outcome->plan, pass);
}

unsigned pass_sm(const PassContext *context) {
    return context->options->sm ? context->options->sm : context->function->module->sm;
}

unsigned pass_most_registers(const PassContext *context) {
    const OptimiseOptions *options = context->options;
    return options->most_registers
               ? options->most_registers
               : occupancy_register_limit(context->function, context->function->module->sm,
                                          (Resources){.registers = options->base_registers}, false);
}

// Beside launch bounds, ptxas keeps to whichever allows fewer registers.
Reason pass_check_register_budget(const PassContext *context) {
    const Function *function = context->function;
    if (function->bounds.max_registers || context->options->build_limits_registers)
        return REASON_OWN_BUDGET;
    // With separate compilation, the budget would bind a callee for all its callers, or fail the
    // link if that is in another file.
    if (context->census.shares_callee)
        return REASON_OPAQUE;
    return feature_is_available(function->module, FEATURE_MAXNREG) ? LEGAL : REASON_OLD_PTX;
}

Reason pass_check_kernel_copies(const PassContext *context, const Region *kernel) {
    if (!feature_is_available(context->function->module, FEATURE_GRID_DEPTH))
        return REASON_OLD_PTX;
    // Only the machine code can show that a stretch has fared alike in code that is so different.
    if (context->options->unvetted && ir_function_has(context->function, ir_is_fragile))
        return REASON_CONTRACTION;
    return cloner_legality(context->function, kernel, ACROSS_BLOCK);
}

bool pass_wants_only_gains(const PassContext *context) {
    return context->options->terse && context->plan->elsewhere != ELSEWHERE_FORCE &&
           !g_hash_table_size(context->planned);
}
