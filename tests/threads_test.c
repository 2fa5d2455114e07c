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

static void *rewritten_text(void *data) {
    const Errand *errand = data;
    g_autoptr(Plan) plan = plan_new(errand->elsewhere);
    OptimiseOptions options = {.passes = ALL_PASSES, .estimates = errand->estimates};
    g_autoptr(Outcome) outcome =
        optimise_function(ir_find_function(errand->module, GENERATED_KERNEL), plan, &options);
    return outcome->rewritten ? module_text_with(outcome->rewritten) : g_strdup("");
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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_agree_with_one_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
