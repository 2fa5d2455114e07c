// Each kernel goes through rounds: optimise it, then ask ptxas about all that changed at once.
// The first round asks about the originals; later ones vet the rewrites and scale back.
// The later GPUs, which cost a run each, are asked only when the first has no objection left.
#include "engine/rewrite.h"

#include "engine/gpus.h"
#include "engine/parallel.h"
#include "ir/print.h"
#include "passes/framework/guess.h"

enum { MOST_CAUTION = 2 };

typedef struct {
    const Function *function;
    const Plan *plan;
    Plan *guess; // it is tried in place of the default plan; may be NULL
    OptimiseOptions options;
    long rewrites_left; // before this function, for --bisect
    FunctionReport report;
    Examination examination;
    bool settled;
    GPtrArray *warnings;
    gint64 microseconds[MAX_PASSES];
} Work;

typedef struct {
    const Module *module;
    const RewriteOptions *options;
    Rewrite *rewrite;
    GArray *work;
    Vetter *vetter;
} Run;

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_WORK(w, run)                                                                      \
    for (Work *w = (Work *)(run)->work->data;                                                      \
         w && w < (Work *)(run)->work->data + (run)->work->len; w++)
// NOLINTEND(bugprone-macro-parentheses)

typedef void (*Action)(const Run *run, Work *work);

typedef struct {
    const Run *run;
    Action action;
} Round;

static void act(unsigned index, void *data) {
    const Round *round = data;
    round->action(round->run, &g_array_index(round->run->work, Work, index));
}

// Side by side, so the action may change nothing but its own Work.
static void for_all_work(const Run *run, Action action) {
    parallel_for(run->work->len, act, &(Round){run, action});
}

static void warn(const Run *run, const Work *work, const char *problem) {
    g_ptr_array_add(
        work->warnings,
        g_strdup_printf("%s: warning: %s is left as it was, because its rewrite was rejected (%s); "
                        "please report this to the ptxopt project, with the file",
                        run->module->path, work->function->name, problem));
}

static const Plan *plan_of(const Work *work) {
    return work->guess ? work->guess : work->plan;
}

static void settle(Work *work) {
    work->settled = true;
    g_clear_pointer(&work->options.estimates, estimates_free);
}

// Returns how many rewrites --bisect still allows afterwards.
static long optimise(const Run *run, Work *work) {
    long left = work->rewrites_left;
    OptimiseOptions options = work->options;
    options.rewrites_left = left < 0 ? NULL : &left;
    options.microseconds = work->microseconds;
    outcome_free(work->report.outcome);
    work->report.outcome = optimise_function(work->function, plan_of(work), &options);
    if (work->report.outcome->fault)
        warn(run, work, work->report.outcome->fault);
    if (!work->report.outcome->rewritten)
        settle(work);
    return left;
}

static void add_work(Run *run, const Plan *default_plan) {
    const RewriteOptions *options = run->options;
    FOR_EACH_IN (Function, function, run->module->functions) {
        if (options->wanted && !options->wanted(function, options->data))
            continue;
        const Plan *measured =
            options->plan_for ? options->plan_for(function, options->data) : NULL;
        const KernelProfile *profile =
            options->profiles ? profile_find(options->profiles, function) : NULL;
        Work work = {
            .function = function,
            .plan = measured ? measured : default_plan,
            .options = {.passes = options->passes,
                        .verify_each = options->verify_each,
                        .terse = options->terse,
                        .unvetted = options->no_ptxas,
                        .asks_occupancy = options->asks_occupancy,
                        .sm = options->sm,
                        .branches = profile ? profile->branches : NULL,
                        .estimates = options->no_ptxas ? NULL : estimates_new(),
                        .is_whole_program = ptxas_sees_whole_program(options->ptxas),
                        .build_limits_registers = ptxas_limits_registers(options->ptxas)},
            .rewrites_left = options->bisect,
            .warnings = g_ptr_array_new_with_free_func(g_free),
        };
        g_array_append_val(run->work, work);
    }
}

static void guess(const Run *run, Work *work) {
    if (work->plan->elsewhere == ELSEWHERE_IF_IT_PAYS && !run->options->no_ptxas &&
        (run->options->passes & pass_set_named("specialize-launch")))
        work->guess = guess_plan(work->function);
}

static void begin(const Run *run, Work *work) {
    guess(run, work);
    optimise(run, work);
}

// --bisect counts through the functions in order.
static void begin_in_order(const Run *run) {
    long left = run->options->bisect;
    FOR_EACH_WORK (work, run) {
        guess(run, work);
        work->rewrites_left = left;
        left = optimise(run, work);
    }
}

static void abandon(Work *work, Reason reason) {
    outcome_abandon(work->report.outcome, reason);
    settle(work);
}

// What could not be vetted stays as it was.
static void abandon_unvetted(Run *run, const char *cause) {
    unsigned lost = 0;
    FOR_EACH_WORK (work, run)
        if (!work->settled) {
            abandon(work, REASON_NEEDS_PTXAS);
            examination_clear(&work->examination);
            lost++;
        }
    const char *path = run->module->path;
    if (lost)
        g_ptr_array_add(run->rewrite->warnings,
                        g_strdup_printf("%s: warning: %u kernel%s not rewritten, because ptxas "
                                        "could not vet %s: %s",
                                        path, lost, lost == 1 ? " is" : "s are",
                                        lost == 1 ? "it" : "them", cause));
    else
        g_ptr_array_add(run->rewrite->notices,
                        g_strdup_printf("%s: note: ptxas could not be asked: %s", path, cause));
}

// Says whether the limit has become tighter.
static bool learn_registers(const Run *run, Work *work) {
    unsigned before = work->options.most_registers;
    work->options.most_registers =
        vetter_most_registers(run->vetter, work->function, work->report.outcome->occupancy_shows);
    return work->options.most_registers != before;
}

static bool is_to_be_measured(const Run *run, const Work *work) {
    return !work->settled || (run->options->report_all && work->function->is_kernel);
}

static void learn_from_original(const Run *run, Work *work) {
    if (!is_to_be_measured(run, work))
        return;
    work->report.before = vetter_original(run->vetter, work->function)->resources;
    work->report.after = work->report.before;
    work->options.base_registers = work->report.before.registers;
    learn_registers(run, work);
    if (!work->settled && work->report.outcome->uses_base_registers)
        optimise(run, work);
}

// False unless the plan has steps that take no registers, and may have others.
static bool keep_light_passes(Work *work) {
    PassSet light = 0;
    for (unsigned i = 0; i < pass_count(); i++)
        if (pass_at(i)->is_light && plan_uses(work->report.outcome->plan, pass_at(i)))
            light |= (PassSet)1 << i;
    if (!light || work->options.passes == light)
        return false;
    work->options.passes = light;
    return true;
}

// Gives up as little as may cure the rewrite's need of registers. False if nothing is left to try.
static bool scale_back(Work *work, Reason reason) {
    OptimiseOptions *options = &work->options;
    if (reason == REASON_SPILLS && !options->needs_room && !options->caution) {
        options->needs_room = true;
        return true;
    }
    options->no_lookahead =
        !options->no_lookahead && plan_uses(work->report.outcome->plan, pass_named("prefetch"));
    if (options->no_lookahead)
        return true;
    options->needs_room = false;
    return options->caution++ < MOST_CAUTION || keep_light_passes(work);
}

// What has been estimated is of its versions.
static void drop_guess(Work *work) {
    g_clear_pointer(&work->guess, plan_free);
    estimates_free(work->options.estimates);
    work->options.estimates = estimates_new();
}

static GString *text_of_rewrite(const Work *work) {
    GString *text = g_string_new(NULL);
    ir_print_function(text, work->report.outcome->rewritten, PRINT_ALL);
    return text;
}

// Says whether the new options have led to the same code.
static bool optimise_in_vain(const Run *run, Work *work) {
    g_autoptr(GString) rejected = text_of_rewrite(work);
    optimise(run, work);
    g_autoptr(GString) text = work->settled ? NULL : text_of_rewrite(work);
    return text && g_string_equal(text, rejected);
}

// A rewrite that breaks a launch is tried under a register cap. Says whether the verdict holds for
// the next attempt too, so that ptxas need not be asked.
static bool act_on_verdict(const Run *run, Work *work) {
    const Examination *examination = &work->examination;
    Reason reason = examination->reason;
    bool breaks_launch = reason == REASON_NARROWS_LAUNCH || reason == REASON_VISIBLE_OCCUPANCY;
    if (!reason) {
        work->report.after = examination->assay->resources;
        work->report.cubin = g_bytes_ref(examination->assay->cubin);
        settle(work);
    } else if (examination->error) {
        warn(run, work, g_strdelimit(examination->error->message, "\n", ' '));
        abandon(work, reason);
    } else if (work->guess) {
        drop_guess(work);
        return optimise_in_vain(run, work);
    } else if (breaks_launch && (learn_registers(run, work) || !work->options.cap_registers)) {
        work->options.cap_registers = true;
        return optimise_in_vain(run, work);
    } else if (examination->priced && reason != REASON_UNKNOWN_FUSION && scale_back(work, reason)) {
        return optimise_in_vain(run, work);
    } else {
        abandon(work, reason);
    }
    return false;
}

static bool has_passed_first_gpu(const Work *work) {
    return work->examination.assay && !work->examination.reason;
}

// Says whether any rewrite was left to examine.
static bool examine(Run *run, bool on_later_gpus) {
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    FOR_EACH_WORK (work, run)
        if (!work->settled && has_passed_first_gpu(work) == on_later_gpus) {
            work->examination.outcome = work->report.outcome;
            work->examination.priced = work->plan->elsewhere == ELSEWHERE_IF_IT_PAYS;
            g_ptr_array_add(batch, &work->examination);
        }
    if (!on_later_gpus)
        (run->options->in_haste ? vetter_examine_at_once : vetter_examine_first)(run->vetter,
                                                                                 batch);
    else if (!run->options->in_haste && !run->options->no_jit)
        vetter_examine_later(run->vetter, batch);
    return batch->len;
}

static bool has_broken_ptxas(const Work *work) {
    return g_error_matches(work->examination.error, PTXAS_ERROR, PTXAS_ERROR_BROKEN);
}

static void heed_verdict(const Run *run, Work *work) {
    if (work->settled || has_broken_ptxas(work))
        return;
    while (act_on_verdict(run, work))
        continue;
    examination_clear(&work->examination);
}

static void heed_objection(const Run *run, Work *work) {
    if (!has_passed_first_gpu(work))
        heed_verdict(run, work);
}

// False if all is settled, or ptxas has stopped working.
static bool vet_round(Run *run, GError **error) {
    bool is_last_word = !examine(run, false);
    if (is_last_word && !examine(run, true))
        return false;
    for_all_work(run, is_last_word ? heed_verdict : heed_objection);
    FOR_EACH_WORK (work, run)
        if (has_broken_ptxas(work)) {
            g_propagate_error(error, g_steal_pointer(&work->examination.error));
            return false;
        }
    return true;
}

static void vet(Run *run) {
    const RewriteOptions *options = run->options;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    FOR_EACH_WORK (work, run)
        if (is_to_be_measured(run, work))
            g_ptr_array_add(kernels, (void *)work->function);
    if (!kernels->len)
        return;
    if (!options->ptxas) {
        abandon_unvetted(run, "there is no ptxas; name one with --ptxas, or give --no-ptxas");
        return;
    }
    gint64 started = g_get_monotonic_time();
    g_autoptr(GError) error = NULL;
    g_autoptr(Vetter) own =
        options->vetter ? NULL : vetter_new(run->module, options->ptxas, !options->no_jit, &error);
    run->vetter = own ? own : options->vetter;
    if (run->vetter) {
        bool works = vetter_measure(run->vetter, kernels, &error);
        if (works)
            for_all_work(run, learn_from_original);
        while (works)
            works = vet_round(run, &error);
        run->rewrite->sm = gpus_number(vetter_first_gpu(run->vetter));
        run->rewrite->ptxas_runs = vetter_runs(run->vetter);
    }
    if (error)
        abandon_unvetted(run, error->message);
    run->rewrite->ptxas_microseconds = g_get_monotonic_time() - started;
}

// Runs the final choice again, so that the trace shows that and not the attempts before it.
static void trace(Run *run, const Work *work) {
    long left = work->rewrites_left;
    OptimiseOptions options = work->options;
    options.rewrites_left = left < 0 ? NULL : &left;
    options.print_after = run->options->print_after;
    options.trace = run->rewrite->trace;
    outcome_free(optimise_function(work->function, plan_of(work), &options));
}

static void clear_report(void *report) {
    outcome_free(((FunctionReport *)report)->outcome);
    g_bytes_unref(((FunctionReport *)report)->cubin);
}

static Rewrite *rewrite_new(const Module *module) {
    Rewrite *rewrite = g_new0(Rewrite, 1);
    rewrite->text = g_string_sized_new(module->length);
    rewrite->functions = g_array_new(FALSE, FALSE, sizeof(FunctionReport));
    g_array_set_clear_func(rewrite->functions, clear_report);
    rewrite->warnings = g_ptr_array_new_with_free_func(g_free);
    rewrite->notices = g_ptr_array_new_with_free_func(g_free);
    rewrite->trace = g_string_new(NULL);
    rewrite->microseconds = g_new0(gint64, pass_count());
    return rewrite;
}

static void hand_in(Rewrite *rewrite, Work *work) {
    g_array_append_val(rewrite->functions, work->report);
    g_ptr_array_extend_and_steal(rewrite->warnings, work->warnings);
    for (unsigned i = 0; i < pass_count(); i++)
        rewrite->microseconds[i] += work->microseconds[i];
    plan_free(work->guess);
}

Rewrite *rewrite_module(const Module *module, const RewriteOptions *options) {
    g_autoptr(GArray) work_list = g_array_new(FALSE, FALSE, sizeof(Work));
    g_autoptr(Plan) default_plan =
        plan_new(options->force ? ELSEWHERE_FORCE : ELSEWHERE_IF_IT_PAYS);
    Run run = {module, options, rewrite_new(module), work_list, NULL};
    add_work(&run, default_plan);
    if (options->bisect < 0)
        for_all_work(&run, begin);
    else
        begin_in_order(&run);
    if (!options->no_ptxas)
        vet(&run);

    g_autoptr(GPtrArray) replacements = g_ptr_array_new();
    FOR_EACH_WORK (work, &run) {
        if (options->print_after)
            trace(&run, work);
        if (work->report.outcome->rewritten)
            g_ptr_array_add(replacements, work->report.outcome->rewritten);
        hand_in(run.rewrite, work);
    }
    (options->reprint ? ir_reprint_module : ir_print_module)(run.rewrite->text, module,
                                                             replacements);
    return run.rewrite;
}

void rewrite_free(Rewrite *rewrite) {
    if (!rewrite)
        return;
    g_string_free(rewrite->text, TRUE);
    g_array_unref(rewrite->functions);
    g_ptr_array_unref(rewrite->warnings);
    g_ptr_array_unref(rewrite->notices);
    g_string_free(rewrite->trace, TRUE);
    g_free(rewrite->microseconds);
    g_free(rewrite);
}
