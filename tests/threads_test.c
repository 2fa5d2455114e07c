// Threads that share a fresh module, and the estimates of its kernel, get what one thread gets.
#include "tests/generator/generator.h"
#include "tests/support/files.h"
#include "tests/support/judge.h"
#include "tests/support/unit.h"

enum { THREADS = 4, SEEDS = 24 };

typedef struct {
    const Module *module;
    Elsewhere elsewhere;
    Estimates *estimates;
} Errand;

static char *text_under(const Function *kernel, const Plan *plan, OptimiseOptions options) {
    g_autoptr(Outcome) outcome = optimise_function(kernel, plan, &options);
    return outcome->rewritten ? module_text_with(outcome->rewritten) : g_strdup("");
}

static void *rewritten_text(void *data) {
    const Errand *errand = data;
    g_autoptr(Plan) plan = plan_new(errand->elsewhere);
    return text_under(ir_find_function(errand->module, GENERATED_KERNEL), plan,
                      (OptimiseOptions){.passes = ALL_PASSES, .estimates = errand->estimates});
}

// Says whether the kernel was rewritten.
static bool check_threads_agree(const char *text, Elsewhere elsewhere) {
    g_autoptr(Module) own = parse_valid("own.ptx", text);
    g_autofree char *expected = rewritten_text(&(Errand){own, elsewhere, NULL});
    g_autoptr(Module) shared = parse_valid("shared.ptx", text);
    g_autoptr(Estimates) estimates = estimates_new();
    Errand errand = {shared, elsewhere, estimates};
    GThread *threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("errand", rewritten_text, &errand);
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < THREADS; i++)
        g_ptr_array_add(results, g_thread_join(threads[i]));
    FOR_EACH_IN (char, result, results)
        assert_string_equal(result, expected);
    return *expected;
}

TEST(threads_agree_with_one_alone) {
    g_autoptr(Grammar) grammar = generator_grammar();
    unsigned forced = 0, priced = 0;
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(Trial) trial = NULL;
        g_autofree char *text = generate_kernel(grammar, seed, &trial);
        forced += check_threads_agree(text, ELSEWHERE_FORCE);
        priced += check_threads_agree(text, ELSEWHERE_IF_IT_PAYS);
    }
    assert_true(forced && priced);
}

// As the tuner varies its plans, and the engine its options.
TEST(what_one_plan_has_taught_misleads_no_other) {
    g_autoptr(Grammar) grammar = generator_grammar();
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(Trial) trial = NULL;
        g_autofree char *text = generate_kernel(grammar, seed, &trial);
        g_autoptr(Module) module = parse_valid("own.ptx", text);
        const Function *kernel = ir_find_function(module, GENERATED_KERNEL);
        g_autoptr(Estimates) estimates = estimates_new();
        for (unsigned i = 0; i < pass_count(); i++) {
            g_autoptr(Plan) plan = plan_new(ELSEWHERE_IF_IT_PAYS);
            Step step = {pass_at(i), EVERY_SITE, .skip = seed % 2};
            for (unsigned p = 0; p < pass_parameter_count(step.pass); p++)
                step.arguments[p] = step.pass->parameters[p].choices[0];
            plan_add(plan, step);
            OptimiseOptions options = {.passes = ALL_PASSES, .caution = i % 2};
            g_autofree char *expected = text_under(kernel, plan, options);
            options.estimates = estimates;
            options.terse = true;
            g_autofree char *recalled = text_under(kernel, plan, options);
            assert_string_equal(recalled, expected);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_agree_with_one_alone),
        cmocka_unit_test(what_one_plan_has_taught_misleads_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
