#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/rewrite.h"
#include "tests/differential/differential.h"
#include "tests/support/facts.h"

enum { MAX_FAILURES = 20 };

typedef struct {
    Campaign *campaign;
    SeedTest *test;
    void *data;
} Work;

// Written beforehand, since a signal handler may not format text.
static _Thread_local char last_words[48];
static _Thread_local size_t last_words_length;

static void name_seed(int signal) {
    if (write(STDERR_FILENO, last_words, last_words_length) >= 0)
        raise(signal);
}

static void *work_through_seeds(void *data) {
    const Work *work = data;
    Campaign *campaign = work->campaign;
    while (g_atomic_int_get(&campaign->failures) < MAX_FAILURES) {
        uint32_t index = (uint32_t)g_atomic_int_add(&campaign->next, 1);
        if (index >= campaign->count)
            break;
        uint32_t seed = campaign->first + index;
        last_words_length =
            (size_t)g_snprintf(last_words, sizeof last_words, "seed %u: crashed\n", seed);
        work->test(campaign, seed, work->data);
        g_atomic_int_inc(&campaign->finished);
    }
    return NULL;
}

void campaign_run(Campaign *campaign, SeedTest *test, void *data) {
    struct sigaction action = {.sa_handler = name_seed, .sa_flags = SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
    Work work = {campaign, test, data};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (unsigned i = 0; i < campaign->jobs; i++)
        g_ptr_array_add(threads, g_thread_new("seeds", work_through_seeds, &work));
    FOR_EACH_IN (GThread, thread, threads)
        g_thread_join(thread);
}

void campaign_fail(Campaign *campaign, uint32_t seed, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_print("seed %u: %s\n", seed, message);
    g_atomic_int_inc(&campaign->failures);
}

void campaign_keep(const Campaign *campaign, uint32_t seed, const char *suffix, const char *text) {
    if (!campaign->keep || !text)
        return;
    g_autofree char *path = g_strdup_printf("%s/%u%s.ptx", campaign->keep, seed, suffix);
    if (g_file_set_contents(path, text, -1, NULL))
        g_print("    see %s\n", path);
}

PassSet passes_applied(const Outcome *outcome) {
    PassSet applied = 0;
    for (unsigned i = 0; outcome->rewritten && i < outcome->remarks->len; i++) {
        const Remark *remark = &g_array_index(outcome->remarks, Remark, i);
        for (unsigned pass = 0; pass < pass_count(); pass++)
            if (remark->verdict == VERDICT_APPLIED && remark->step.pass == pass_at(pass))
                applied |= 1U << pass;
    }
    return applied;
}

void campaign_count_passes(Campaign *campaign, PassSet fired) {
    for (unsigned pass = 0; pass < pass_count(); pass++)
        g_atomic_int_add(&campaign->fired[pass], (int)(fired >> pass & 1));
}

Plan *random_plan(GRand *random) {
    Plan *plan = plan_new(ELSEWHERE_FORCE);
    for (unsigned i = 0; i < pass_count(); i++) {
        Step step = {.pass = pass_at(i), .site = EVERY_SITE, .skip = g_rand_int(random) % 4 == 0};
        for (unsigned p = 0; p < pass_parameter_count(step.pass); p++) {
            const Parameter *parameter = &step.pass->parameters[p];
            step.arguments[p] = parameter->choices[g_rand_int(random) % parameter->choice_count];
        }
        plan_add(plan, step);
    }
    return plan;
}

bool has_loose_sum(const char *text) {
    return g_regex_match_simple("\\b(add|sub)(\\.ftz|\\.sat)*\\.b?f\\d", text, 0, 0);
}

static const Plan *given_plan(G_GNUC_UNUSED const Function *function, void *plan) {
    return plan;
}

char *campaign_rewrite(Campaign *campaign, uint32_t seed, const Module *module,
                       const Trial *trial) {
    g_autoptr(GRand) random = g_rand_new_with_seed(~seed);
    g_autoptr(Plan) plan = seed % 2 ? random_plan(random) : plan_new(ELSEWHERE_FORCE);
    if (seed % 3 == 0)
        add_random_versions(plan, random, ir_find_function(module, GENERATED_KERNEL), trial);
    RewriteOptions options = REWRITE_DEFAULTS;
    options.force = options.verify_each = true;
    // Of all that the rewriter asks ptxas, only what becomes of floats bears on results. A kernel
    // that waits for other blocks is not rewritten unasked.
    options.ptxas = campaign->ptxas;
    options.no_jit = true;
    options.no_ptxas =
        !campaign->ptxas || seed % 4 == 0 ||
        !g_regex_match_simple("(mul|add|sub)[.a-z]*\\.b?f\\d|approx|full|atom|volatile|acquire",
                              module->text, 0, 0);
    options.plan_for = given_plan;
    options.data = plan;
    g_autoptr(Rewrite) rewrite = rewrite_module(module, &options);
    FOR_EACH_IN (char, warning, rewrite->warnings)
        campaign_fail(campaign, seed, "%s", warning);
    PassSet fired = 0;
    for (unsigned i = 0; i < rewrite->functions->len; i++)
        fired |= passes_applied(g_array_index(rewrite->functions, FunctionReport, i).outcome);
    campaign_count_passes(campaign, fired);
    return g_strdup(rewrite->text->str);
}
