// Runs tests/passes/*.ptx. The comment lines above a function say what must become of it:
//
//     // run: PASS... [OPTION...]   forced, unless an option in apply_option() says otherwise
//     // version: FACT, FACT        one of the plan's, as in a tuning file
//     // expect: applied            or the reason's code, or "nothing": then it must not change
//     // has: PATTERN               in the output, where each run of white space is one space
//     // lacks: PATTERN
//     // blocks: N                  in the launch that compares results (1)
//     // not run: WHY               otherwise no rewrite of it may change its results
//     // ptxas says: R S, R S       registers and spilled bytes, before and after
//
// A line that ends in "// N times" stands for that many copies of itself.
#include <stdlib.h>
#include <string.h>

#include "engine/formats/tuning_versions.h"
#include "engine/vet.h"
#include "ir/print.h"
#include "tests/support/files.h"
#include "tests/support/judge.h"
#include "tests/support/unit.h"

typedef struct {
    char *name;
    const Function *function;
    char **comments; // the lines between the function before and this one
} Case;

static GArray *cases;

static const char *field(const char *line, const char *key) {
    bool is_field = g_str_has_prefix(line, "// ") && g_str_has_prefix(line + 3, key);
    return is_field && line[3 + strlen(key)] == ':' ? line + strlen(key) + 5 : NULL;
}

static const char *first_field(const Case *test, const char *key) {
    for (char **line = test->comments; *line; line++)
        if (field(*line, key))
            return field(*line, key);
    return NULL;
}

// "trips=4" gives that argument to each chosen pass that takes it.
static void add_argument(Plan *plan, PassSet passes, const char *word) {
    for (unsigned i = 0; i < pass_count(); i++) {
        Step step = {.pass = pass_at(i), .site = EVERY_SITE};
        bool takes_it = false;
        for (unsigned p = 0; p < pass_parameter_count(step.pass); p++) {
            const Parameter *parameter = &step.pass->parameters[p];
            bool is_named = g_str_has_prefix(word, parameter->name);
            step.arguments[p] =
                is_named
                    ? (int)strtol(strchr(word, '=') + 1, NULL, 10)
                    : parameter->choices[parameter->is_optional ? 0 : parameter->choice_count - 1];
            takes_it = takes_it || is_named;
        }
        if (takes_it && (passes >> i & 1))
            plan_add(plan, step);
    }
}

static void apply_option(const char *word, Plan *plan, OptimiseOptions *options) {
    for (unsigned i = 0; i < pass_count(); i++)
        if (g_str_equal(word, pass_at(i)->name)) {
            options->passes |= 1U << i;
            return;
        }
    if (g_str_equal(word, "priced")) {
        plan->elsewhere = ELSEWHERE_IF_IT_PAYS;
    } else if (g_str_equal(word, "unplanned")) {
        plan->elsewhere = ELSEWHERE_NOTHING;
    } else if (g_str_equal(word, "without-ptxas")) {
        options->unvetted = true;
    } else if (g_str_equal(word, "whole-program")) {
        options->is_whole_program = true;
    } else if (g_str_equal(word, "asks-occupancy")) {
        options->asks_occupancy = true;
    } else {
        assert_contains(word, "=");
        add_argument(plan, options->passes, word);
    }
}

static void add_versions(const Case *test, Plan *plan) {
    for (char **line = test->comments; *line; line++) {
        if (!field(*line, "version"))
            continue;
        g_autofree char *text = g_strdup_printf("[[%s]]", field(*line, "version"));
        g_autoptr(json_t) versions = json_loads(text, 0, NULL);
        char *unknown = NULL;
        assert_true(tuning_versions_read(versions, plan, &unknown, NULL));
        assert_no_failure(unknown);
    }
}

static void vet(const char *figures, const Plan *plan, Outcome *outcome) {
    unsigned numbers[4];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = (unsigned)strtoul(figures + strspn(figures, ", "), (char **)&figures, 10);
    assert_non_null(outcome->rewritten);
    // These have no machine code that could be read.
    Reason reason = vet_assay(outcome, outcome->original->module->sm,
                              &(Assay){.resources = {numbers[0], .spill_bytes = numbers[1]}},
                              &(Assay){.resources = {numbers[2], .spill_bytes = numbers[3]}},
                              plan->elsewhere == ELSEWHERE_IF_IT_PAYS);
    if (reason)
        outcome_abandon(outcome, reason);
}

static void check_verdict(const char *expected, const Outcome *outcome, const char *output) {
    g_autoptr(GString) codes = g_string_new(" nothing ");
    for (unsigned i = 0; i < outcome->remarks->len; i++) {
        Reason reason = g_array_index(outcome->remarks, Remark, i).reason;
        g_string_append_printf(codes, "%s ", reason ? reason_code(reason) : "applied");
    }
    g_autofree char *word = g_strdup_printf(" %s ", expected);
    if (!strstr(codes->str, word) ||
        (outcome->rewritten != NULL) != g_str_equal(expected, "applied"))
        fail_msg("expected %s, but the remarks are%sand the output is\n%s", expected,
                 codes->str + strlen(" nothing"), output);
}

static void check_patterns(const Case *test, const char *output) {
    g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(blanks, output, -1, 0, " ", 0, NULL);
    for (char **comment = test->comments; *comment; comment++) {
        const char *wanted = field(*comment, "has"), *forbidden = field(*comment, "lacks");
        if ((wanted && !g_regex_match_simple(wanted, line, 0, 0)) ||
            (forbidden && g_regex_match_simple(forbidden, line, 0, 0)))
            fail_msg("the output breaks \"%s\":\n%s", *comment, output);
    }
}

static void check_results(const Case *test, const Outcome *outcome) {
    const char *blocks = first_field(test, "blocks");
    g_autoptr(Trial) trial = standard_trial();
    trial->grid[0] = blocks ? (unsigned)strtoul(blocks, NULL, 10) : 1;
    g_autoptr(GError) error = NULL;
    g_autoptr(Subject) subject = subject_new(test->function, trial, &error);
    assert_string_equal(error ? error->message : "", "");
    assert_false(g_bytes_equal(subject->expected->buffers->pdata[1], trial->buffers[1]));
    g_autofree char *text = outcome->rewritten ? module_text_with(outcome->rewritten) : NULL;
    assert_no_failure(text ? judge_text(subject, text) : NULL);
    assert_no_failure(judge_thoroughly(subject, NULL));
}

static void check_replay(const Outcome *outcome, const OptimiseOptions *options) {
    g_autoptr(Outcome) replay = optimise_function(outcome->original, outcome->plan, options);
    assert_non_null(replay->rewritten);
    g_autofree char *text = module_text_with(outcome->rewritten);
    g_autofree char *again = module_text_with(replay->rewritten);
    assert_string_equal(text, again);
}

static void meets_its_expectations(void **state) {
    const Case *test = *state;
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_FORCE);
    OptimiseOptions options = {.verify_each = true};
    g_auto(GStrv) words = g_strsplit(first_field(test, "run"), " ", -1);
    for (char **word = words; *word; word++)
        apply_option(*word, plan, &options);
    add_versions(test, plan);

    g_autoptr(Outcome) outcome = optimise_function(test->function, plan, &options);
    assert_no_failure(g_strdup(outcome->fault));
    if (first_field(test, "ptxas says"))
        vet(first_field(test, "ptxas says"), plan, outcome);
    g_autoptr(GString) output = g_string_new(NULL);
    ir_print_function(output, outcome->rewritten ? outcome->rewritten : test->function, PRINT_ALL);
    check_verdict(first_field(test, "expect"), outcome, output->str);
    check_patterns(test, output->str);
    if (outcome->rewritten)
        check_replay(outcome, &options);
    if (!first_field(test, "not run"))
        check_results(test, outcome);
}

static bool some_case(const char *expectation, const char *pass) {
    for (unsigned i = 0; i < cases->len; i++) {
        const Case *test = &g_array_index(cases, Case, i);
        if (g_str_equal(first_field(test, "expect"), expectation) &&
            g_str_has_prefix(first_field(test, "run"), pass))
            return true;
    }
    return false;
}

static const Function *kernel_named(const char *name) {
    for (unsigned i = 0; i < cases->len; i++)
        if (g_str_has_suffix(g_array_index(cases, Case, i).name, name))
            return g_array_index(cases, Case, i).function;
    return NULL;
}

static Plan *plan_for_two_blocks(void) {
    Plan *plan = plan_new(ELSEWHERE_NOTHING);
    for (int64_t threads = 64; threads <= 128; threads *= 2) {
        LaunchVersion version = {
            1, {{quantity_of_axis(SOURCE_BLOCK, 0), RELATION_EQUALS, threads, 0}}};
        g_array_append_val(plan->versions, version);
    }
    return plan;
}

static char *rewritten_by(const Plan *plan, Plan **applied) {
    g_autoptr(Outcome) outcome = optimise_function(kernel_named(": straight_loop_unrolls_deeply"),
                                                   plan, &(OptimiseOptions){.passes = ALL_PASSES});
    if (applied)
        *applied = plan_copy(outcome->plan);
    GString *text = g_string_new(NULL);
    ir_print_function(text, outcome->rewritten, PRINT_ALL);
    return g_string_free(text, false);
}

static unsigned count_of(const char *text, const char *part) {
    g_auto(GStrv) pieces = g_strsplit(text, part, -1);
    return g_strv_length(pieces) - 1;
}

TEST(a_step_is_for_its_version_and_replays) {
    g_autoptr(Plan) plan = plan_for_two_blocks();
    plan_add(plan, (Step){pass_named("unroll"), EVERY_SITE, .arguments = {8}, .version = 2});
    g_autoptr(Plan) applied = NULL;
    g_autofree char *text = rewritten_by(plan, &applied), *again = rewritten_by(applied, NULL);
    g_auto(GStrv) copies = g_strsplit(text, "ret;", -1);
    assert_int_equal(count_of(copies[0], "ld.global"), 1);
    assert_int_equal(count_of(copies[1], "ld.global"), 8 + 1);
    assert_int_equal(count_of(copies[2], "ld.global"), 1);
    assert_string_equal(text, again);
}

TEST(a_step_that_a_profile_chose_replays_without_it) {
    const Function *kernel = kernel_named(": lone_test_without_a_hint");
    BranchCount rare = {.skipped = 1000, .entered = 1};
    FOR_EACH_BLOCK (block, kernel)
        rare.site = block->taken ? block->last->ordinal : rare.site;
    g_autoptr(GArray) counts = g_array_append_val(g_array_new(false, false, sizeof rare), rare);
    g_autoptr(Plan) forced = plan_new(ELSEWHERE_FORCE);
    OptimiseOptions options = {pass_set_named("skip-rare"), .branches = counts};
    g_autoptr(Outcome) chosen = optimise_function(kernel, forced, &options);
    options.branches = NULL;
    g_autoptr(Outcome) replayed = optimise_function(kernel, chosen->plan, &options);
    assert_int_equal(replayed->plan->steps->len, 1);
}

TEST(failing_tests_differ_only_in_their_comparison) {
    g_autoptr(Plan) plan = plan_for_two_blocks();
    g_autofree char *text = rewritten_by(plan, NULL);
    plan->versions_fail = true;
    g_autofree char *failing = rewritten_by(plan, NULL);
    g_autoptr(GString) expected = g_string_new(text);
    assert_int_equal(g_string_replace(expected, "setp.le.u32", "setp.lt.u32", 0), 2);
    assert_string_equal(failing, expected->str);
}

TEST(every_reason_has_a_case) {
    for (Reason reason = LEGAL + 1; reason < REASON_COUNT; reason++)
        if (!some_case(reason_code(reason), ""))
            fail_msg("no case expects %s", reason_code(reason));
}

TEST(every_pass_has_a_case) {
    for (unsigned i = 0; i < pass_count(); i++)
        if (!some_case("applied", pass_at(i)->name))
            fail_msg("no case applies %s", pass_at(i)->name);
}

static gboolean repeat_line(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data) {
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    for (long left = strtol(parts[2], NULL, 10); left > 0; left--)
        g_string_append(out, parts[1]);
    return false;
}

static Module *load(const char *path) {
    g_autofree char *text = read_text(path, NULL);
    g_autoptr(GRegex) repeat = g_regex_new("^(.*)// (\\d+) times$", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *whole = g_regex_replace_eval(repeat, text, -1, 0, 0, repeat_line, NULL, NULL);
    return parse_valid(path, whole);
}

static void add_cases(const Module *module) {
    uint32_t from = 0;
    FOR_EACH_IN (Function, function, module->functions) {
        g_autofree char *above = g_strndup(module->text + from, function->text.begin - from);
        from = function->text.end;
        if (!strstr(above, "// run:"))
            continue;
        Case test = {g_strdup_printf("%s: %s", strrchr(module->path, '/') + 1, function->name),
                     function, g_strsplit(above, "\n", -1)};
        g_array_append_val(cases, test);
    }
}

static void case_clear(void *data) {
    g_free(((Case *)data)->name);
    g_strfreev(((Case *)data)->comments);
}

int main(void) {
    g_autoptr(GPtrArray) paths = ptx_files("tests/passes");
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func((GDestroyNotify)ir_module_free);
    cases = g_array_new(false, false, sizeof(Case));
    g_array_set_clear_func(cases, case_clear);
    FOR_EACH_IN (char, path, paths) {
        g_ptr_array_add(modules, load(path));
        add_cases(modules->pdata[modules->len - 1]);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_is_for_its_version_and_replays),
        cmocka_unit_test(a_step_that_a_profile_chose_replays_without_it),
        cmocka_unit_test(failing_tests_differ_only_in_their_comparison),
        cmocka_unit_test(every_reason_has_a_case),
        cmocka_unit_test(every_pass_has_a_case),
    };
    int failures =
        run_table("cases", meets_its_expectations, cases->data, cases->len, sizeof(Case));
    failures += cmocka_run_group_tests(tests, NULL, NULL);
    g_array_unref(cases);
    return failures != 0;
}
