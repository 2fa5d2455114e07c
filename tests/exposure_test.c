// Which of nvcc's kernels may wait, and in which occupancy shows. tests/exposure.cu holds them.
#include <string.h>

#include "ir/analysis/analyses.h"
#include "passes/framework/optimise.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"

typedef struct {
    const char *name;
    const Function *kernel;
} Case;

static bool may_wait(const Function *kernel) {
    g_autoptr(Function) copy = ir_function_copy(kernel);
    g_auto(Analyses) analyses = {.function = copy};
    const Cfg *cfg = analyses_cfg(&analyses);
    bool waits = false;
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        waits |= waits_reach(analyses_waits(&analyses), node);
    return waits;
}

static bool occupancy_shows(const Function *kernel, bool is_asked, bool was_not_asked) {
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    plan->occupancy_is_free = was_not_asked;
    OptimiseOptions options = {.passes = ALL_PASSES, .asks_occupancy = is_asked};
    g_autoptr(Outcome) outcome = optimise_function(kernel, plan, &options);
    return outcome->occupancy_shows;
}

static void is_what_its_name_says(void **state) {
    const Case *test = *state;
    bool for_blocks = g_str_has_prefix(test->name, "blocks_");
    bool sums = g_str_has_prefix(test->name, "sums_");
    assert_int_equal(may_wait(test->kernel), for_blocks || g_str_has_prefix(test->name, "lanes_"));
    assert_int_equal(occupancy_shows(test->kernel, false, false), for_blocks || sums);
    assert_int_equal(occupancy_shows(test->kernel, false, true), for_blocks);
    bool has_floats = strstr(test->name, "_element_") || strstr(test->name, "_maximum") ||
                      strstr(test->name, "_numbers_");
    assert_int_equal(occupancy_shows(test->kernel, true, false), for_blocks || sums || has_floats);
}

static bool pointer_call_shows(const char *linkage, const char *callee, bool is_whole_program) {
    g_autofree char *text =
        g_strconcat(".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 flag;\n", linkage,
                    " .func f() { .reg .b32 %r; ", callee,
                    " ret; }\n.entry k(.param .u64 p) { .reg .b64 %f; ld.param.u64 %f, [p];\n"
                    "{ form: .callprototype _ (); call %f, (), form; } ret; }\n",
                    NULL);
    g_autoptr(Module) module = parse_valid("pointer.ptx", text);
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    OptimiseOptions options = {.passes = ALL_PASSES, .is_whole_program = is_whole_program};
    g_autoptr(Outcome) outcome = optimise_function(ir_find_function(module, "k"), plan, &options);
    return outcome->occupancy_shows;
}

TEST(a_pointer_leads_to_the_functions_of_its_program) {
    assert_false(pointer_call_shows("", "ld.global.u32 %r, [flag];", true));
    assert_true(pointer_call_shows("", "ld.volatile.global.u32 %r, [flag];", true));
    assert_true(pointer_call_shows("", "ld.global.u32 %r, [flag];", false));
    assert_true(pointer_call_shows(".visible", "ld.global.u32 %r, [flag];", true));
}

int main(void) {
    g_autoptr(Module) module = compile_cuda("tests/exposure.cu");
    if (!module) {
        print_message("skipped: there is no nvcc\n");
        return EXIT_SKIPPED;
    }
    g_autoptr(GArray) cases = g_array_new(false, false, sizeof(Case));
    FOR_EACH_IN (Function, function, module->functions)
        if (function->is_kernel)
            g_array_append_vals(cases, &(Case){function->name, function}, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pointer_leads_to_the_functions_of_its_program)};
    return run_table("exposure", is_what_its_name_says, cases->data, cases->len, sizeof(Case)) ||
           cmocka_run_group_tests(tests, NULL, NULL);
}
