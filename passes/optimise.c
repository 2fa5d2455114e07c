#include "passes/optimise.h"

#include "ir/analysis/liveness.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "passes/cleanup.h"
#include "passes/contraction.h"
#include "passes/cost.h"
#include "passes/matrix.h"
#include "passes/occupancy.h"
#include "passes/pass.h"

// Copies may add this many instructions, and this many for each that the function has.
enum { GROWTH_ALLOWANCE = 8192, GROWTH_PER_INSTR = 2 };
enum { DEEPEST_NESTING = 1000, LEAST_PERCENT_GAINED = 5 };
// ptxas needs up to this many registers more than liveness_pressure says.
enum { PRESSURE_MARGIN = 20 };

static void clear_remark(void *remark) {
    g_free(((Remark *)remark)->finding);
}

void outcome_free(Outcome *outcome) {
    if (!outcome)
        return;
    ir_function_free(outcome->rewritten);
    plan_free(outcome->plan);
    g_array_unref(outcome->remarks);
    g_free(outcome->fault);
    g_free(outcome);
}

void outcome_abandon(Outcome *outcome, Reason reason) {
    g_clear_pointer(&outcome->rewritten, ir_function_free);
    g_array_set_size(outcome->plan->steps, 0);
    for (unsigned i = 0; i < outcome->remarks->len; i++) {
        Remark *remark = &g_array_index(outcome->remarks, Remark, i);
        if (remark->verdict == VERDICT_APPLIED) {
            remark->verdict = VERDICT_DECLINED;
            remark->reason = reason;
        }
    }
}

static Census take_census(const Function *function) {
    Census census = {0};
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block) {
            census.size++;
            census.effects |= instr->effects;
            census.calls |= instr->opcode == OP_CALL;
            census.multiplies |= matrix_is_multiply(instr);
            census.has_rare_block |= block->rare;
            census.has_slow_path |=
                cost_has_slow_path(instr) && type_is_float(instr->mnemonic->type);
        }
    return census;
}

static Reason check_function(const Function *function, Census census) {
    if (function->module->debug)
        return REASON_DEBUG_BUILD;
    if (!function->is_kernel)
        return REASON_NOT_A_KERNEL;
    if (function->frozen)
        return REASON_FROZEN;
    if (census.effects & EFFECT_ASYNC)
        return REASON_ASYNC_REGISTERS;
    // Merges of values grow with the square of the depth.
    g_autoptr(Cfg) cfg = function->block_limit > DEEPEST_NESTING ? cfg_new(function) : NULL;
    if (cfg && cfg_nesting(cfg) > DEEPEST_NESTING)
        return REASON_TOO_DEEP;
    return LEGAL;
}

// Makes sure, without ptxas's word for it, that launches which worked still work.
static Reason cap_registers(PassContext *context) {
    Function *function = context->function;
    unsigned base = context->options->base_registers, own = function->bounds.max_registers;
    unsigned limit = occupancy_register_limit(function, base);
    // ptxas keeps to launch bounds by itself.
    if (function->added_max_registers || (own && own <= limit) ||
        (ir_max_threads(function) && !occupancy_is_cooperative(function)))
        return LEGAL;
    if (own || context->census.calls || context->options->build_limits_registers)
        return REASON_NEEDS_PTXAS;
    // The cap is always safe, but would make a kernel that needs more than that spill.
    Analyses *analyses = &context->analyses;
    if (!base && context->plan->elsewhere != ELSEWHERE_FORCE &&
        liveness_pressure(function, analyses_cfg(analyses), analyses_values(analyses)) +
                PRESSURE_MARGIN >
            limit)
        return REASON_NEEDS_PTXAS;
    function->added_max_registers = limit;
    return LEGAL;
}

// Any change makes ptxas decide everything anew, which moves the time by a few percent.
static Reason check_worth(const Outcome *outcome, double cost) {
    double gain = 0;
    for (unsigned i = 0; i < outcome->remarks->len; i++) {
        const Remark *remark = &g_array_index(outcome->remarks, Remark, i);
        gain += remark->verdict == VERDICT_APPLIED ? remark->gain : 0;
    }
    return gain * 100 < cost * LEAST_PERCENT_GAINED ? REASON_UNPROFITABLE : LEGAL;
}

static void verify(PassContext *context, const char *when) {
    g_autofree char *problem = context->outcome->fault ? NULL : ir_verify(context->function);
    if (problem)
        context->outcome->fault = g_strdup_printf("after %s: %s", when, problem);
}

static void run_passes(PassContext *context) {
    const OptimiseOptions *options = context->options;
    for (unsigned index = 0; index < pass_count() && !context->outcome->fault; index++) {
        const Pass *pass = pass_at(index);
        gint64 started = options->microseconds ? g_get_monotonic_time() : 0;
        if ((options->passes >> index & 1) && pass_run(context, pass)) {
            if (options->verify_each)
                verify(context, pass->name);
            if (!context->outcome->fault)
                cleanup(&context->analyses);
        }
        if (options->microseconds)
            options->microseconds[index] += g_get_monotonic_time() - started;
        if (options->print_after == pass) {
            ir_print_function(options->trace, context->function, PRINT_ALL);
            g_string_append_c(options->trace, '\n');
        }
    }
}

static void refuse_function(Outcome *outcome, Reason reason) {
    Remark remark = {.verdict = VERDICT_REFUSED,
                     .reason = reason,
                     .offset = outcome->original->text.begin,
                     .finding = g_strdup("the function is left as it is")};
    g_array_append_val(outcome->remarks, remark);
}

Outcome *optimise_function(const Function *function, const Plan *plan,
                           const OptimiseOptions *options) {
    Outcome *outcome = g_new0(Outcome, 1);
    outcome->original = function;
    outcome->plan = plan_new(ELSEWHERE_NOTHING);
    outcome->remarks = g_array_new(FALSE, FALSE, sizeof(Remark));
    g_array_set_clear_func(outcome->remarks, clear_remark);
    if (!options->passes)
        return outcome;
    Census census = take_census(function);
    Reason reason = check_function(function, census);
    if (reason) {
        refuse_function(outcome, reason);
        return outcome;
    }

    Function *copy = outcome->rewritten = ir_function_copy(function);
    PassContext context = {.function = copy,
                           .analyses = {.function = copy},
                           .plan = plan,
                           .options = options,
                           .outcome = outcome,
                           .census = census,
                           .growth_left = GROWTH_ALLOWANCE + GROWTH_PER_INSTR * census.size};
    outcome->has_loose_floats = contraction_settle(&context.analyses, options->pin_floats);
    cleanup(&context.analyses);
    double cost = cost_of_function(analyses_cfg(&context.analyses));
    if (outcome->has_loose_floats && options->fusion_is_unknown)
        refuse_function(outcome, REASON_UNKNOWN_FUSION);
    else
        run_passes(&context);
    bool changed = outcome->plan->steps->len != 0;
    if (changed)
        verify(&context, "the last pass");
    if (changed && plan->elsewhere == ELSEWHERE_IF_IT_PAYS && !plan->steps->len &&
        !options->rewrites_left)
        reason = check_worth(outcome, cost);
    if (changed && !reason && !outcome->fault && options->cap_registers)
        reason = cap_registers(&context);
    analyses_drop(&context.analyses);
    if (!changed || reason || outcome->fault)
        outcome_abandon(outcome, reason ? reason : REASON_NOT_PLANNED);
    else
        cleanup_registers(copy);
    return outcome;
}

Function *optimise_pinned(const Function *function) {
    g_auto(Analyses) analyses = {.function = ir_function_copy(function)};
    contraction_settle(&analyses, true);
    return analyses.function;
}
