#include "passes/framework/optimise.h"

#include "ir/analysis/grid.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/low_words.h"
#include "ir/analysis/traits.h"
#include "ir/transform/cleanup.h"
#include "ir/transform/warp.h"
#include "passes/cost/occupancy.h"
#include "passes/framework/choose.h"
#include "passes/framework/matrix.h"
#include "passes/framework/pass.h"
#include "passes/framework/runner.h"

// Copies may add this many instructions, and this many for each that the function has.
enum { GROWTH_ALLOWANCE = 8192, GROWTH_PER_INSTR = 2 };
enum { DEEPEST_NESTING = 1000 };
// Placing the merges of values may take this many steps, and this many for each instruction.
enum { MERGE_ALLOWANCE = 1 << 18, MERGE_STEPS_PER_INSTR = 64, FEW_BLOCKS = 64 };
// ptxas needs up to this many registers more than liveness_pressure says.
enum { PRESSURE_MARGIN = 20 };

static bool shares_callee(Module *module, const Instr *call, const OptimiseOptions *options) {
    return options->is_whole_program ? traits_of_instr(module, call) & TRAIT_IS_LINKED
                                     : !traits_call_reports(module, call);
}

static Census take_census(const Function *function, const OptimiseOptions *options) {
    Census census = {0};
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block) {
            census.size++;
            census.effects |= instr->effects;
            bool calls = instr->opcode == OP_CALL;
            census.calls |= calls;
            census.shares_callee |= calls && shares_callee(function->module, instr, options);
            census.multiplies |= matrix_is_multiply(instr);
            census.reads_constants |= instr->mnemonic->space == SPACE_CONST;
            census.has_rows |= ir_reads_name(instr, "%tid.y");
            census.has_rare_block |= block->rare;
            census.has_slow_path |= ir_has_slow_path(instr) && type_is_float(instr->mnemonic->type);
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
    g_autoptr(Cfg) cfg = function->block_limit > FEW_BLOCKS ? cfg_new(function) : NULL;
    int64_t steps = MERGE_ALLOWANCE + (int64_t)MERGE_STEPS_PER_INSTR * census.size;
    if (cfg && (cfg_nesting(cfg) > DEEPEST_NESTING || !values_fit(function, cfg, steps)))
        return REASON_TOO_DEEP;
    return low_words_split_extremum(function) ? REASON_PTXAS_FAULT : LEGAL;
}

// A grid that is sized by occupancy decides the order of float sums, and blocks that wait for each
// other must all be resident.
static bool occupancy_shows(PassContext *context) {
    Analyses *analyses = &context->analyses;
    bool may_leave_file = context->census.calls && !context->options->is_whole_program &&
                          (traits_of_function(context->function) & TRAIT_IS_ANONYMOUS);
    if (may_leave_file || analyses_waits(analyses)->for_blocks)
        return true;
    if (context->plan->occupancy_is_free)
        return false;
    return context->options->asks_occupancy
               ? traits_of_function(context->function) & TRAIT_ROUNDS
               : grid_orders_sums(context->function, analyses_cfg(analyses),
                                  analyses_values(analyses));
}

static Reason cap_registers(PassContext *context) {
    Function *function = context->function;
    unsigned limit = pass_most_registers(context), own = function->bounds.max_registers;
    // ptxas keeps to launch bounds by itself.
    if (function->added_max_registers || (own && own <= limit) ||
        (ir_max_threads(function) && !context->outcome->occupancy_shows))
        return LEGAL;
    // Beside a call, only measuring shows what a cap costs.
    if (pass_check_register_budget(context) ||
        (context->census.calls && context->plan->elsewhere == ELSEWHERE_IF_IT_PAYS))
        return context->outcome->occupancy_shows ? REASON_VISIBLE_OCCUPANCY : REASON_NARROWS_LAUNCH;
    function->added_max_registers = limit;
    return LEGAL;
}

// Why no rewrite of the kernel could be shown to keep its launches and bits, or LEGAL.
static Reason check_provable(const PassContext *context) {
    const Outcome *outcome = context->outcome;
    if (outcome->fence.is_uncheckable)
        return REASON_UNKNOWN_FUSION;
    if (context->options->unvetted && (outcome->occupancy_shows || outcome->fence.hides_operands))
        return REASON_NEEDS_PTXAS;
    return LEGAL;
}

// Makes sure, without ptxas's word for it, that launches hold.
static Reason secure_unvetted(PassContext *context) {
    Function *function = context->function;
    bool was_capped = function->added_max_registers;
    if (cap_registers(context))
        return REASON_NEEDS_PTXAS;
    // The cap is always safe, but would make a kernel that needs more than that spill.
    Analyses *analyses = &context->analyses;
    if (!was_capped && function->added_max_registers &&
        context->plan->elsewhere != ELSEWHERE_FORCE &&
        liveness_pressure(function, analyses_cfg(analyses), analyses_values(analyses)) +
                PRESSURE_MARGIN >
            function->added_max_registers)
        return REASON_NEEDS_PTXAS;
    return LEGAL;
}

// What every rewrite must pass, whichever passes made it.
static Reason finish(PassContext *context) {
    const OptimiseOptions *options = context->options;
    Reason reason = check_provable(context);
    if (!reason && !context->outcome->fault && (options->unvetted || options->cap_registers))
        reason = options->unvetted ? secure_unvetted(context) : cap_registers(context);
    if (!reason)
        pass_verify(context, "the last pass");
    if (!reason && !context->outcome->fault && warp_exchange_may_hang(&context->analyses))
        reason = REASON_MAY_WAIT;
    return reason;
}

static void refuse_function(Outcome *outcome, Reason reason) {
    Remark remark = {.verdict = VERDICT_REFUSED,
                     .reason = reason,
                     .offset = outcome->original->text.begin,
                     .finding = g_strdup("the function is left as it is")};
    g_array_append_val(outcome->remarks, remark);
}

// Whether anybody will see more of the passes' work than the code that is kept.
static bool is_watched(const OptimiseOptions *options) {
    return !options->terse || options->predicts || options->rewrites_left || options->print_after;
}

static void run_as_chosen(PassContext *context) {
    g_autoptr(Bench) bench = bench_new(context);
    g_autofree Advice *advice = choose_plan(context, bench);
    context->advice = advice;
    // Versions lie in the function's own memory, so then that cannot be replaced.
    if (is_watched(context->options) || context->function->versions)
        pass_run_all(context, context->options->passes);
    else
        bench_apply(bench);
    context->advice = NULL;
}

// Says why the result must not be kept, or LEGAL.
static Reason carry_out(PassContext *context) {
    const OptimiseOptions *options = context->options;
    Outcome *outcome = context->outcome;
    Reason hopeless = is_watched(options) ? LEGAL : check_provable(context);
    if (hopeless)
        return hopeless;
    cleanup(&context->analyses);
    g_autoptr(Script) script = script_new(&context->analyses);
    context->script = script;
    pass_make_versions(context, options->passes);
    if (context->plan->elsewhere == ELSEWHERE_IF_IT_PAYS)
        run_as_chosen(context);
    else
        pass_run_all(context, options->passes);
    Reason reason = outcome->plan->steps->len ? finish(context) : REASON_NOT_PLANNED;
    if (options->predicts && !outcome->fault)
        outcome->cycles = predict_cycles(context);
    context->script = NULL;
    return reason;
}

Outcome *optimise_function(const Function *function, const Plan *plan,
                           const OptimiseOptions *options) {
    Outcome *outcome = outcome_new(function);
    outcome->plan->occupancy_is_free = plan->occupancy_is_free;
    if (!options->passes)
        return outcome;
    Census census = take_census(function, options);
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
    outcome->occupancy_shows = occupancy_shows(&context);
    outcome->fence = fence_raise(&context.analyses, !options->unvetted);
    reason = carry_out(&context);
    analyses_drop(&context.analyses);
    if (reason || outcome->fault)
        outcome_abandon(outcome, reason ? reason : REASON_NOT_PLANNED);
    else
        cleanup_registers(context.function);
    return outcome;
}

Function *optimise_fenced(const Function *function) {
    g_auto(Analyses) analyses = {.function = ir_function_copy(function)};
    fence_raise(&analyses, true);
    return analyses.function;
}
