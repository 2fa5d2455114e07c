// One seed in the interpreter: each pass alone, all together, the default, and random arguments.
#include <string.h>

#include "tests/differential/differential.h"
#include "tests/support/facts.h"
#include "tests/support/files.h"

typedef struct {
    Campaign *campaign;
    uint32_t seed;
    const Subject *subject;
    PassSet fired;
    bool refused[REASON_COUNT];
    bool assembles;
} Session;

static void keep_reduced(const Session *session, const Recipe *recipe) {
    const Trial *trial = session->subject->trial;
    g_autofree char *text = reduce(session->subject->kernel->module->text, trial, recipe);
    g_autoptr(Module) module = parse_valid("reduced.ptx", text);
    g_autoptr(Subject) subject =
        subject_new(ir_find_function(module, GENERATED_KERNEL), trial, NULL);
    long rewrites = 0;
    g_autoptr(Ruling) ruling = judge_bisect(subject, recipe, &rewrites);
    g_print("    reduced, with --bisect=%ld: %s\n", rewrites, ruling->failure);
    campaign_keep(session->campaign, session->seed, "", text);
    campaign_keep(session->campaign, session->seed, "-rewritten", ruling->text);
}

static void report(const Session *session, const char *name, const Recipe *recipe) {
    long rewrites = 0;
    g_autoptr(Ruling) ruling = judge_bisect(session->subject, recipe, &rewrites);
    const GArray *steps = ruling->outcome->plan->steps;
    g_autoptr(GString) last = g_string_new(NULL);
    if (steps->len) {
        const Step *step = &g_array_index(steps, Step, steps->len - 1);
        g_string_printf(last, " (%s at instruction %u, arguments %d and %d)", step->pass->name,
                        step->site, step->arguments[0], step->arguments[1]);
    }
    for (unsigned i = 0; i < recipe->plan->versions->len; i++)
        FOR_EACH_LAUNCH_FACT (fact, plan_version(recipe->plan, i)) {
            g_string_append(last, fact == plan_version(recipe->plan, i)->facts ? " if " : ",");
            launch_fact_describe(last, fact);
        }
    campaign_fail(session->campaign, session->seed, "%s, rewrite %ld%s: %s", name, rewrites,
                  last->str, ruling->failure);
    if (session->campaign->keep)
        keep_reduced(session, recipe);
}

static bool assembles(const Session *session, const char *name, const char *text) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Assembly) assembly = ptxas_finish(
        ptxas_start(session->campaign->ptxas, "sm_90", text, strlen(text), NULL), &error);
    if (!assembly)
        campaign_fail(session->campaign, session->seed, "%s: %s", name, error->message);
    return assembly;
}

static bool gives_same_text(const Session *session, const char *name, Recipe recipe,
                            const char *expected) {
    recipe.options.unvetted |= !session->subject->may_pin;
    g_autoptr(Outcome) again =
        optimise_function(session->subject->kernel, recipe.plan, &recipe.options);
    g_autofree char *text = again->rewritten ? module_text_with(again->rewritten) : NULL;
    if (g_strcmp0(text, expected) == 0)
        return true;
    campaign_fail(session->campaign, session->seed, "%s leads to other code", name);
    return false;
}

// A tuning file holds only the applied steps, and most runs want no remarks.
static bool is_reproducible(const Session *session, const Recipe *recipe, const Ruling *ruling) {
    Recipe replayed = {ruling->outcome->plan, recipe->options}, terse = *recipe;
    terse.options.terse = true;
    // Without ptxas, only force makes a rewrite that would spill under its register cap.
    bool may_need_force = recipe->plan->elsewhere == ELSEWHERE_FORCE &&
                          (recipe->options.unvetted || !session->subject->may_pin);
    return (may_need_force ||
            gives_same_text(session, "replaying the plan", replayed, ruling->text)) &&
           (recipe->plan->elsewhere != ELSEWHERE_IF_IT_PAYS ||
            gives_same_text(session, "doing without remarks", terse, ruling->text));
}

static bool try_recipe(Session *session, const char *name, const Recipe *given) {
    g_autoptr(Estimates) estimates = estimates_new();
    Recipe *recipe = &(Recipe){given->plan, given->options};
    recipe->options.estimates = estimates;
    g_autoptr(Ruling) ruling = judge(session->subject, recipe);
    if (ruling->failure) {
        report(session, name, given);
        return false;
    }
    session->fired |= passes_applied(ruling->outcome);
    for (unsigned i = 0; i < ruling->outcome->remarks->len; i++)
        session->refused[g_array_index(ruling->outcome->remarks, Remark, i).reason] = true;
    if (recipe->options.passes != ALL_PASSES)
        return true;
    if (!is_reproducible(session, recipe, ruling))
        return false;
    return !ruling->text || !session->assembles || assembles(session, name, ruling->text);
}

static void try_recipes(Session *session) {
    g_autoptr(GRand) random = g_rand_new_with_seed(~session->seed);
    g_autoptr(Plan) forced = plan_new(ELSEWHERE_FORCE);
    g_autoptr(Plan) priced = plan_new(ELSEWHERE_IF_IT_PAYS);
    g_autoptr(Plan) varied = random_plan(random);
    g_autoptr(Plan) versioned = plan_copy(varied);
    add_random_versions(versioned, random, session->subject->kernel, session->subject->trial);
    PassSet launch_passes = pass_set_named("specialize-launch");
    OptimiseOptions options = {.unvetted = g_rand_int(random) % 4 == 0, .base_registers = 32};
    for (unsigned i = 0; i < pass_count(); i++) {
        // The parts of specialize-launch can only run with it.
        bool needs_versions = launch_passes >> i & 1;
        if (needs_versions && pass_at(i)->part_of)
            continue;
        options.passes = needs_versions ? launch_passes : 1U << i;
        const Plan *plan = needs_versions ? versioned : g_rand_boolean(random) ? forced : varied;
        if (!try_recipe(session, pass_at(i)->name, &(Recipe){plan, options}))
            return;
    }
    options.passes = ALL_PASSES;
    // Each copy takes as long as the kernel, so the other passes get only some.
    Plan *const hosts[] = {varied, varied, forced, priced, NULL, NULL, NULL, NULL};
    Plan *host = hosts[g_rand_int(random) % G_N_ELEMENTS(hosts)];
    if (host)
        plan_set_versions(host, versioned);
    if (try_recipe(session, "all passes", &(Recipe){forced, options}) &&
        try_recipe(session, "random arguments", &(Recipe){varied, options}))
        try_recipe(session, "the default", &(Recipe){priced, options});
}

void test_in_interpreter(Campaign *campaign, uint32_t seed, G_GNUC_UNUSED void *data) {
    g_autoptr(Trial) trial = NULL;
    g_autofree char *text = generate_kernel(campaign->grammar, seed, &trial);
    g_autofree char *name = g_strdup_printf("seed %u", seed);
    g_autoptr(Module) module = parse_valid(name, text);
    g_autoptr(GError) error = NULL;
    g_autoptr(Subject) subject =
        subject_new(ir_find_function(module, GENERATED_KERNEL), trial, &error);
    if (!subject) {
        campaign_fail(campaign, seed, "the generator's kernel is wrong: %s", error->message);
        return;
    }
    Session session = {campaign, seed, .subject = subject};
    session.assembles =
        campaign->ptxas && campaign->assemble_every && seed % campaign->assemble_every == 0;
    if (!session.assembles || assembles(&session, "the generator's kernel", text))
        try_recipes(&session);

    campaign_count_passes(campaign, session.fired);
    g_atomic_int_add(&campaign->assembled, session.assembles);
    g_atomic_int_add(&campaign->unpinnable, !subject->may_pin);
    for (unsigned reason = 0; reason < REASON_COUNT; reason++)
        g_atomic_int_add(&campaign->refused[reason], session.refused[reason]);
}
