#include "tests/support/judge.h"

#include <string.h>

#include "ir/print.h"
#include "parser/parse.h"
#include "passes/framework/pass.h"
#include "tests/support/facts.h"
#include "tests/support/files.h"

static char *judge_kernel(const Subject *subject, const Function *kernel) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Aftermath) actual = interpret(kernel, subject->trial, &error);
    return actual ? aftermath_difference(subject->expected, actual) : g_strdup(error->message);
}

char *judge_text(const Subject *subject, const char *text) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = parse_text("rewritten.ptx", text, strlen(text), &error);
    if (!module)
        return g_strdup(error->message);
    return judge_kernel(subject, ir_find_function(module, subject->kernel->name));
}

char *module_text_with(const Function *rewritten) {
    g_autoptr(GPtrArray) replacements = g_ptr_array_new();
    g_ptr_array_add(replacements, (Function *)rewritten);
    GString *text = g_string_new(NULL);
    ir_print_module(text, rewritten->module, replacements);
    return g_string_free(text, false);
}

Subject *subject_new(const Function *kernel, const Trial *trial, GError **error) {
    Aftermath *expected = interpret(kernel, trial, error);
    if (!expected)
        return NULL;
    Subject *subject = g_new(Subject, 1);
    *subject = (Subject){kernel, trial, expected, false};
    g_autoptr(Function) pinned = optimise_fenced(kernel);
    g_autofree char *difference = judge_kernel(subject, pinned);
    subject->may_pin = !difference;
    return subject;
}

void subject_free(Subject *subject) {
    aftermath_free(subject->expected);
    g_free(subject);
}

Ruling *judge(const Subject *subject, const Recipe *recipe) {
    OptimiseOptions options = recipe->options;
    options.verify_each = true;
    options.unvetted |= !subject->may_pin;
    Ruling *ruling = g_new0(Ruling, 1);
    ruling->outcome = optimise_function(subject->kernel, recipe->plan, &options);
    if (ruling->outcome->fault) {
        ruling->failure = g_strdup(ruling->outcome->fault);
    } else if (ruling->outcome->rewritten) {
        ruling->text = module_text_with(ruling->outcome->rewritten);
        ruling->failure = judge_text(subject, ruling->text);
    }
    return ruling;
}

static Ruling *judge_first(const Subject *subject, const Recipe *recipe, long *rewrites_left) {
    Recipe limited = *recipe;
    limited.options.rewrites_left = rewrites_left;
    return judge(subject, &limited);
}

Ruling *judge_bisect(const Subject *subject, const Recipe *recipe, long *rewrites) {
    long left = G_MAXLONG;
    Ruling *first_bad = judge_first(subject, recipe, &left);
    long good = 0, bad = G_MAXLONG - left;
    while (bad - good > 1) {
        long middle = left = good + (bad - good) / 2;
        g_autoptr(Ruling) ruling = judge_first(subject, recipe, &left);
        if (ruling->failure) {
            ruling_free(first_bad);
            first_bad = g_steal_pointer(&ruling);
            bad = middle;
        } else {
            good = middle;
        }
    }
    *rewrites = bad;
    return first_bad;
}

char *judge_thoroughly(const Subject *subject, unsigned *changes) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    // After each pass alone come all together, first without a version and then with one.
    for (unsigned pass = 0; pass <= pass_count() + 1; pass++)
        for (unsigned mode = 0; mode < 3; mode++) {
            const char *const modes[] = {"priced", "forced", "forced and unvetted"};
            g_autoptr(Plan) plan = plan_new(mode ? ELSEWHERE_FORCE : ELSEWHERE_IF_IT_PAYS);
            if (pass > pass_count() ||
                (pass < pass_count() && pass_at(pass) == &pass_specialize_launch))
                add_proposed_version(plan, subject->kernel, subject->trial);
            OptimiseOptions options = {pass < pass_count() ? 1U << pass : ALL_PASSES,
                                       .verify_each = true,
                                       .unvetted = !subject->may_pin || mode == 2};
            g_autoptr(Outcome) outcome = optimise_function(subject->kernel, plan, &options);
            char *text = outcome->rewritten ? module_text_with(outcome->rewritten) : NULL;
            g_autofree char *failure = text && g_hash_table_add(seen, text)
                                           ? judge_text(subject, text)
                                           : g_strdup(outcome->fault);
            if (failure)
                return g_strdup_printf(
                    "%s, %s%s: %s", pass < pass_count() ? pass_at(pass)->name : "all passes",
                    modes[mode], plan->versions->len ? ", in a version" : "", failure);
        }
    if (changes)
        *changes = g_hash_table_size(seen);
    return NULL;
}

void ruling_free(Ruling *ruling) {
    outcome_free(ruling->outcome);
    g_free(ruling->text);
    g_free(ruling->failure);
    g_free(ruling);
}

Trial *standard_trial(void) {
    enum { WORDS = 4096 };
    Trial *trial = trial_new(4, 128);
    uint32_t *in = trial_add_buffer(trial, WORDS), state = 1;
    for (size_t i = 0; i < WORDS; i++)
        in[i] = state = xorshift32(state);
    trial_add_buffer(trial, WORDS);
    trial_add_value(trial, 300);
    return trial;
}
