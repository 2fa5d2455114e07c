// Each kernel goes through rounds: optimise it, then ask ptxas about all that changed at once.
// The first round asks about the originals; later ones vet the rewrites and scale back.
#include "engine/rewrite.h"

#include "engine/vet.h"
#include "ir/print.h"

enum { MOST_CAUTION = 2 };

typedef struct {
    const Function *function;
    const Plan *plan;
    OptimiseOptions options;
    long rewrites_left; // before this function, for --bisect
    FunctionReport report;
    bool settled;
} Work;

typedef struct {
    const Module *module;
    const RewriteOptions *options;
    Rewrite *rewrite;
    GArray *work;
} Run;

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name being declared
#define FOR_EACH_WORK(w, run)                                                                      \
    for (Work *w = (Work *)(run)->work->data;                                                      \
         w && w < (Work *)(run)->work->data + (run)->work->len; w++)
// NOLINTEND(bugprone-macro-parentheses)

static void warn(Run *run, const Work *work, const char *problem) {
    g_ptr_array_add(
        run->rewrite->warnings,
        g_strdup_printf("%s: warning: %s is left as it was, because its rewrite was rejected (%s); "
                        "please report this to the ptxopt project, with the file",
                        run->module->path, work->function->name, problem));
}

// Returns how many rewrites --bisect still allows afterwards.
static long optimise(Run *run, Work *work) {
    long left = work->rewrites_left;
    OptimiseOptions options = work->options;
    options.rewrites_left = left < 0 ? NULL : &left;
    outcome_free(work->report.outcome);
    work->report.outcome = optimise_function(work->function, work->plan, &options);
    if (work->report.outcome->fault)
        warn(run, work, work->report.outcome->fault);
    work->settled = !work->report.outcome->rewritten;
    return left;
}

static void add_work(Run *run, const Plan *default_plan) {
    const RewriteOptions *options = run->options;
    long left = options->bisect;
    FOR_EACH_IN (Function, function, run->module->functions) {
        if (options->wanted && !options->wanted(function, options->data))
            continue;
        const Plan *measured =
            options->plan_for ? options->plan_for(function, options->data) : NULL;
        Work work = {
            .function = function,
            .plan = measured ? measured : default_plan,
            .options = {.passes = options->passes,
                        .verify_each = options->verify_each,
                        .terse = options->terse,
                        .pin_floats = options->ptxas,
                        .cap_registers = !options->ptxas,
                        .build_limits_registers = vet_limits_registers(options->ptxas),
                        .microseconds = run->rewrite->microseconds},
            .rewrites_left = left,
        };
        left = optimise(run, &work);
        g_array_append_val(run->work, work);
    }
}

static void do_without_ptxas(Run *run, Work *work) {
    work->options.pin_floats = false;
    work->options.cap_registers = true;
    optimise(run, work);
    work->settled = true;
}

static void measure_originals(Run *run) {
    g_autoptr(GArray) baselines = g_array_new(FALSE, TRUE, sizeof(Baseline));
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    FOR_EACH_WORK (work, run)
        if (!work->settled || (run->options->report_all && work->function->is_kernel)) {
            Baseline baseline = {.kernel = work->function,
                                 .try_pinning =
                                     !work->settled && work->report.outcome->has_loose_floats};
            g_array_append_val(baselines, baseline);
            g_ptr_array_add(owners, work);
        }
    if (!owners->len)
        return;
    g_autoptr(GError) error = NULL;
    bool measured = vet_originals(run->options->ptxas, (Baseline *)baselines->data, baselines->len,
                                  &run->rewrite->ptxas_runs, &error);
    if (!measured)
        g_ptr_array_add(run->rewrite->notices,
                        g_strdup_printf("%s: note: ptxas does not accept this file as it is, so "
                                        "ptxopt works without it: %s",
                                        run->module->path, error->message));
    for (unsigned i = 0; i < owners->len; i++) {
        Work *work = owners->pdata[i];
        const Baseline *baseline = &g_array_index(baselines, Baseline, i);
        work->report.before = work->report.after = baseline->resources;
        work->options.base_registers = baseline->resources.registers;
        work->options.fusion_is_unknown =
            measured && baseline->try_pinning && !baseline->pinning_is_exact;
        if (!work->settled && !measured)
            do_without_ptxas(run, work);
        else if (!work->settled &&
                 (work->report.outcome->uses_base_registers || work->options.fusion_is_unknown))
            optimise(run, work);
    }
}

static void judge(Run *run, Work *work, Resources after) {
    bool by_default = work->plan->elsewhere == ELSEWHERE_IF_IT_PAYS;
    Reason reason =
        vet_resources(work->report.outcome, vet_sm(run->options->ptxas->arch, run->module),
                      work->report.before, after, by_default);
    if (!reason) {
        work->report.after = after;
        work->settled = true;
    } else if (reason == REASON_NARROWS_LAUNCH && !work->options.cap_registers) {
        work->options.cap_registers = true;
        optimise(run, work);
    } else if (by_default && work->options.caution < MOST_CAUTION) {
        work->options.caution++;
        optimise(run, work);
    } else {
        outcome_abandon(work->report.outcome, reason);
        work->settled = true;
    }
}

// If ptxas rejects a batch, halves are tried until the culprits are found.
static void vet_batch(Run *run, Work **batch, unsigned count) {
    g_autoptr(GPtrArray) rewritten = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(rewritten, batch[i]->report.outcome->rewritten);
    g_autoptr(GError) error = NULL;
    run->rewrite->ptxas_runs++;
    g_autoptr(Assembly) assembly =
        ptxas_finish(vet_start(run->options->ptxas, run->module, rewritten, rewritten), &error);
    if (assembly) {
        for (unsigned i = 0; i < count; i++)
            judge(run, batch[i], vet_read(assembly, batch[i]->function));
    } else if (count > 1) {
        vet_batch(run, batch, count / 2);
        vet_batch(run, batch + count / 2, count - count / 2);
    } else {
        warn(run, *batch, g_strdelimit(error->message, "\n", ' '));
        outcome_abandon((*batch)->report.outcome, REASON_NOT_PLANNED);
        (*batch)->settled = true;
    }
}

static void vet_rewrites(Run *run) {
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    do {
        g_ptr_array_set_size(batch, 0);
        FOR_EACH_WORK (work, run)
            if (!work->settled)
                g_ptr_array_add(batch, work);
        if (batch->len)
            vet_batch(run, (Work **)batch->pdata, batch->len);
    } while (batch->len);
}

// Runs the final choice again, so that the trace shows that and not the attempts before it.
static void trace(Run *run, const Work *work) {
    long left = work->rewrites_left;
    OptimiseOptions options = work->options;
    options.rewrites_left = left < 0 ? NULL : &left;
    options.print_after = run->options->print_after;
    options.trace = run->rewrite->trace;
    options.microseconds = NULL;
    outcome_free(optimise_function(work->function, work->plan, &options));
}

static void clear_report(void *report) {
    outcome_free(((FunctionReport *)report)->outcome);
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

Rewrite *rewrite_module(const Module *module, const RewriteOptions *options) {
    g_autoptr(GArray) work_list = g_array_new(FALSE, FALSE, sizeof(Work));
    g_autoptr(Plan) default_plan =
        plan_new(options->force ? ELSEWHERE_FORCE : ELSEWHERE_IF_IT_PAYS);
    Run run = {module, options, rewrite_new(module), work_list};
    add_work(&run, default_plan);
    if (options->ptxas) {
        gint64 started = g_get_monotonic_time();
        measure_originals(&run);
        vet_rewrites(&run);
        run.rewrite->ptxas_microseconds =
            run.rewrite->ptxas_runs ? g_get_monotonic_time() - started : 0;
    }

    g_autoptr(GPtrArray) replacements = g_ptr_array_new();
    FOR_EACH_WORK (work, &run) {
        if (options->print_after)
            trace(&run, work);
        if (work->report.outcome->rewritten)
            g_ptr_array_add(replacements, work->report.outcome->rewritten);
        g_array_append_val(run.rewrite->functions, work->report);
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

bool rewrite_prepare(const Function *kernel, const Ptxas *ptxas, OptimiseOptions *options,
                     Resources *before, GError **error) {
    Baseline baseline = {.kernel = kernel, .try_pinning = true};
    unsigned runs = 0;
    if (!vet_originals(ptxas, &baseline, 1, &runs, error))
        return false;
    *before = baseline.resources;
    *options = (OptimiseOptions){.passes = ALL_PASSES,
                                 .pin_floats = true,
                                 .fusion_is_unknown = !baseline.pinning_is_exact,
                                 .base_registers = before->registers,
                                 .build_limits_registers = vet_limits_registers(ptxas)};
    return true;
}
