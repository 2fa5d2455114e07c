// The search, against made-up passes and made-up timings.
#include "runtime/tune/search.h"

#include <math.h>
#include <string.h>

#include "tests/support/unit.h"

// UNROLL makes room for HOIST. CLONE takes the site that STRIP wants, and is the default there.
enum { UNROLL, HOIST, CLONE, STRIP, CONVERT, MERGE, BUDGET, PASSES };
enum { CONVERT_SITES = 4, FACTS = 4 };
static const Pass passes[PASSES] = {
    {.name = "unroll", .parameters = {{"by", 3, .choices = {2, 4, 8}}}},
    {.name = "hoist"},
    {.name = "clone",
     .parameters = {{"group", 3, .choices = {2, 3, 4}}, {"early", 2, .choices = {1, 2}}}},
    {.name = "strip"},
    {.name = "convert"},
    {.name = "merge"},
    {.name = "budget", .parameters = {{"limit", 4, .choices = {32, 64, 128, 255}}}},
};

// What a plan came to: 0 where a pass was not applied.
typedef struct {
    int first[PASSES], second[PASSES]; // the arguments, or 1
    int converted;                     // a bit for each site
    int fails;                         // its facts never hold
    int cushioned;                     // a last version takes the launches that fail
    int known[FACTS];                  // of each parameter: 2 for its value, 1 for a factor of it
} Code;

typedef struct {
    const char *name;
    // The speed-up of each of two launches; 0 if the results are wrong, negative if oversized.
    double (*speedup)(const Code *code, unsigned launch);
    const char *expected;
    double noise;
    unsigned time; // in measurements; 0 for no limit
} Scenario;

typedef struct {
    const Scenario *scenario;
    GHashTable *codes;
    GRand *random;
    unsigned measured, remeasured;
    GPtrArray *waiting;
    bool has_given_default;
} Bench;

static void decide(Candidate *candidate, Code *code, unsigned pass, uint32_t site) {
    g_autoptr(Plan) plan = candidate_whole_plan(candidate);
    const Parameter *parameters = passes[pass].parameters;
    Offer offer = {
        {&passes[pass], site, false, {parameters[0].choices[0], parameters[1].choices[0]}, 0},
        plan->elsewhere == ELSEWHERE_FORCE ||
            (plan->elsewhere == ELSEWHERE_IF_IT_PAYS && pass == CLONE),
        1};
    for (unsigned i = 0; i < plan->steps->len; i++) {
        const Step *step = &g_array_index(plan->steps, Step, i);
        if (step->pass != &passes[pass] || (step->site != site && step->site != EVERY_SITE))
            continue;
        assert_true(step_is_valid(step));
        offer.applied = !step->skip;
        if (!step->skip)
            memcpy(offer.step.arguments, step->arguments, sizeof step->arguments);
    }
    g_array_append_val(candidate->offers, offer);
    offer.step.skip = !offer.applied;
    plan_add(offer.applied ? candidate->applied : candidate->passed_over, offer.step);
    if (!offer.applied)
        return;
    code->first[pass] = MAX(offer.step.arguments[0], 1);
    code->second[pass] = offer.step.arguments[1];
    code->converted |= (pass == CONVERT) << site;
}

static void time_candidate(Bench *bench, Candidate *candidate, double noise) {
    double speedups[2];
    for (unsigned i = 0; i < 2; i++)
        speedups[i] = bench->scenario->speedup(candidate->build, i) *
                      (1 + noise * g_rand_double_range(bench->random, -1, 1));
    double mean = sqrt(speedups[0] * speedups[1]);
    candidate->speedups = (Speedups){mean, mean * (1 - noise), MIN(speedups[0], speedups[1])};
    if (speedups[0] <= 0)
        candidate->state = speedups[0] < 0 ? CANDIDATE_OVERSIZED : CANDIDATE_REJECTED;
}

static double time_left(void *data) {
    const Bench *bench = data;
    return bench->scenario->time ? 1 - (double)bench->measured / bench->scenario->time : 1;
}

static void measure_one(Bench *bench, Candidate *candidate) {
    Code code = {0};
    candidate->applied = plan_new(ELSEWHERE_NOTHING);
    plan_set_versions(candidate->applied, candidate->plan);
    code.fails = candidate->plan->versions_fail;
    code.cushioned = candidate->plan->versions->len > 1;
    if (candidate->plan->versions->len)
        FOR_EACH_LAUNCH_FACT (fact, plan_version(candidate->plan, 0))
            code.known[fact->quantity.index] =
                fact->relation == RELATION_EQUALS ? 2 : fact->relation == RELATION_MULTIPLE;
    for (unsigned pass = 0; pass < PASSES; pass++) {
        bool absent =
            (pass == HOIST && !code.first[UNROLL]) || (pass == STRIP && code.first[CLONE]);
        for (uint32_t site = 0; !absent && site < (pass == CONVERT ? CONVERT_SITES : 1); site++)
            decide(candidate, &code, pass, site);
    }
    g_autoptr(GBytes) key = g_bytes_new(&code, sizeof code);
    const Candidate *twin = g_hash_table_lookup(bench->codes, key);
    if (twin) {
        candidate->state = MIN(twin->state, CANDIDATE_REPEATED);
        candidate->speedups = twin->speedups;
        candidate->build = twin->build;
        return;
    }
    g_hash_table_insert(bench->codes, g_bytes_ref(key), candidate);
    candidate->build = (void *)g_bytes_get_data(key, NULL);
    candidate->state = candidate->applied->steps->len || candidate->applied->versions->len
                           ? CANDIDATE_MEASURED
                           : CANDIDATE_REPEATED;
    time_candidate(bench, candidate, bench->scenario->noise);
    bench->measured++;
}

static void submit(Candidate *candidate, void *data) {
    g_ptr_array_add(((Bench *)data)->waiting, candidate);
}

static Candidate *await(void *data) {
    Bench *bench = data;
    if (time_left(bench) <= 0)
        return NULL;
    Candidate *best = bench->waiting->pdata[0];
    FOR_EACH_IN (Candidate, candidate, bench->waiting)
        best = candidate->promise > best->promise ? candidate : best;
    g_ptr_array_remove(bench->waiting, best);
    measure_one(bench, best);
    return best;
}

static Plan *default_plan(bool waits G_GNUC_UNUSED, void *data) {
    Bench *bench = data;
    assert_false(bench->has_given_default);
    bench->has_given_default = true;
    return plan_new(ELSEWHERE_IF_IT_PAYS);
}

static void close_search(void *data) {
    g_ptr_array_set_size(((Bench *)data)->waiting, 0);
}

static void remeasure(Candidate *candidate, bool is_final G_GNUC_UNUSED, void *data) {
    Bench *bench = data;
    bench->remeasured++;
    candidate->state = CANDIDATE_MEASURED;
    time_candidate(bench, candidate, bench->scenario->noise / 10);
}

// Each rewrite costs 3%, unless the scenario says more.
static double overhead(const Code *code) {
    double speedup = pow(0.97, __builtin_popcount(code->converted));
    for (unsigned pass = 0; pass < PASSES; pass++)
        speedup *= code->first[pass] && pass != CONVERT ? 0.97 : 1;
    return speedup;
}

#define SCENARIO(name, factor)                                                                     \
    static double name(const Code *code, unsigned launch G_GNUC_UNUSED) {                          \
        G_GNUC_UNUSED const int *uses = code->first;                                               \
        return overhead(code) * (factor);                                                          \
    }

SCENARIO(flat, 1 / overhead(code))
SCENARIO(two_arguments, uses[CLONE] ? 1 + 0.1 * uses[CLONE] + 0.2 * code->second[CLONE] : 1)
SCENARIO(pair, uses[MERGE] && code->converted == 15 ? 1.6 : uses[MERGE] ? 0.8 : 1)
SCENARIO(made_room, uses[HOIST] ? 1 + 0.1 * uses[UNROLL] : uses[UNROLL] ? 0.9 : 1)
SCENARIO(rival, uses[STRIP] && uses[MERGE] && uses[UNROLL]
                    ? 2
                    : (1 + 0.2 * uses[MERGE]) * (uses[UNROLL] == 2 ? 1.1 : 1) *
                          (uses[CLONE] ? 1.2 : 1) * (uses[UNROLL] > 2 ? 0.5 : 1))
SCENARIO(with_budget, !uses[STRIP] ? 1 : uses[BUDGET] == 128 ? 1.5 : 0.9)
SCENARIO(oversized, !uses[MERGE] ? 1 : uses[BUDGET] == 64 ? 1.5 : -1)
SCENARIO(some_sites, (code->converted & 1 ? 1.3 : 1) * (code->converted & 4 ? 1.2 : 1))
SCENARIO(one_is_wrong, uses[MERGE] ? 0 : uses[STRIP] ? 1.2 : 1)
SCENARIO(slows_one, uses[MERGE] ? (launch ? 0.9 : 4) / overhead(code) : uses[STRIP] ? 1.2 : 1)
SCENARIO(by_facts, code->fails                             ? 1 / overhead(code)
                   : code->known[1] == 2 && code->known[3] ? (uses[STRIP] ? 1.8 : 1.3)
                                                           : 1)
SCENARIO(slow_fallback, code->fails ? (uses[STRIP] ? 0.8 : 1)
                                    : (code->known[1] == 2 ? 1.3 : 1) * (uses[STRIP] ? 1.2 : 1))
SCENARIO(dear_tests, (uses[STRIP] ? 1.2 : 1) * (code->fails ? (code->cushioned ? 0.9 : 0.7)
                                                : code->known[1] == 2 ? 1.5
                                                                      : 1))
SCENARIO(idle_facts, uses[STRIP] ? 1.2 : 1)
SCENARIO(default_gains, uses[CLONE] ? 1.3 : 1)

static const Scenario scenarios[] = {
    {"noise is no gain", flat, "the original", 0.03, 0},
    {"both arguments are searched", two_arguments, "clone@0(group=4,early=2)", 0.005, 0},
    {"two that lose alone", pair, "convert@0,1,2,3 merge@0", 0.005, 0},
    {"one makes room for another", made_room, "unroll@0(by=8) hoist@0", 0.005, 0},
    {"a rival takes the site", rival, "strip@0 merge@0", 0.005, 0},
    {"the budget decides", with_budget, "strip@0 budget@0(limit=128)", 0.005, 0},
    {"the budget makes it legal", oversized, "merge@0 budget@0(limit=64)", 0.005, 0},
    {"sites are chosen singly", some_sites, "convert@0,2", 0.005, 0},
    {"a wrong plan is passed over", one_is_wrong, "strip@0", 0.005, 0},
    {"no launch is slowed", slows_one, "strip@0", 0.005, 0},
    {"the fewest and weakest facts", by_facts, "[p1=768,p3%4=0] strip@0", 0.003, 0},
    {"the fallback is not slowed", slow_fallback, "[p1=768]", 0.003, 0},
    {"other launches make up for the tests", dear_tests, "[p1=768] [] strip@0", 0.003, 0},
    {"facts must earn their place", idle_facts, "strip@0", 0.003, 0},
    {"time runs out", default_gains, "clone@0(group=2,early=1)", 0, 2},
};

static GPtrArray *versions_for(const Scenario *scenario) {
    if (scenario->speedup != by_facts && scenario->speedup != idle_facts &&
        scenario->speedup != slow_fallback && scenario->speedup != dear_tests)
        return NULL;
    LaunchVersion version = {0};
    for (unsigned i = 0; i < FACTS; i++)
        launch_version_add(
            &version, (LaunchFact){{SOURCE_PARAMETER, i, .bytes = 4}, RELATION_EQUALS, 768, 0});
    Plan *plan = plan_new(ELSEWHERE_NOTHING);
    g_array_append_val(plan->versions, version);
    GPtrArray *plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    g_ptr_array_add(plans, plan);
    return plans;
}

static void finds_the_best_plan(void **state) {
    const Scenario *scenario = *state;
    for (unsigned seed = 0; seed < 20; seed++) {
        g_autoptr(GHashTable) codes =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GPtrArray) waiting = g_ptr_array_new();
        g_autoptr(GPtrArray) versions = versions_for(scenario);
        Bench bench = {scenario, codes, random, .waiting = waiting};
        const Judge judge = {submit,       await,     time_left, default_plan,
                             close_search, remeasure, &bench};
        Found result =
            search_run(&(SearchSetup){&judge, &passes[BUDGET], versions, SEARCH_MOST_FINALISTS, 0});
        g_autoptr(Plan) plan = result.plan;
        g_autofree char *found = plan_describe(plan);
        if (scenario->speedup == rival)
            assert_contains(found, scenario->expected); // any unrolling will do
        else
            assert_string_equal(found, scenario->expected);
        assert_true(result.speedups.worst >= SEARCH_LEAST_SPEEDUP);
        assert_in_range(bench.remeasured, plan->steps->len || plan->versions->len ? 2 : 0,
                        SEARCH_MOST_REMEASUREMENTS);
    }
}

TEST(a_pass_in_use_takes_the_sites_that_a_move_makes) {
    const Pass *clone = &passes[CLONE];
    g_autoptr(Plan) skips = plan_new(ELSEWHERE_NOTHING), own = plan_new(ELSEWHERE_NOTHING);
    plan_add(skips, (Step){clone, 2, .skip = true});
    plan_add(own, (Step){clone, 1, .arguments = {2, 1}});
    plan_add(own, (Step){clone, 1, .arguments = {4, 1}});
    const Candidate parent = {.passed_over = skips}, child = {.plan = own, .parent = &parent};
    g_autoptr(Plan) whole = candidate_whole_plan(&child);
    g_autoptr(GHashTable) steps = plan_index_steps(whole, clone);
    assert_true(plan_find_step(steps, 0, 2)->skip);
    assert_false(plan_find_step(steps, 0, 3)->skip);
    assert_int_equal(plan_find_step(steps, 0, 3)->arguments[0], 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_in_use_takes_the_sites_that_a_move_makes)};
    return RUN_TABLE(finds_the_best_plan, scenarios) + cmocka_run_group_tests(tests, NULL, NULL);
}
