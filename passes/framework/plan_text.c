// A plan in words, for people.
#include <string.h>

#include "passes/framework/plan.h"

static bool differ_in_site_only(const Step *a, const Step *b) {
    return a->pass == b->pass && a->skip == b->skip && a->version == b->version &&
           a->site != EVERY_SITE && b->site != EVERY_SITE &&
           memcmp(a->arguments, b->arguments, sizeof a->arguments) == 0;
}

static void describe_versions(GString *text, const Plan *plan) {
    for (unsigned i = 0; i < plan->versions->len; i++) {
        const LaunchVersion *version = plan_version(plan, i);
        g_string_append(text, i ? " [" : plan->versions_fail ? "failing [" : "[");
        FOR_EACH_LAUNCH_FACT (fact, version) {
            g_string_append(text, fact == version->facts ? "" : ",");
            launch_fact_describe(text, fact);
        }
        g_string_append_c(text, ']');
    }
}

char *plan_describe(const Plan *plan) {
    unsigned length = plan->steps->len;
    GString *text = g_string_new(length || plan->versions->len ? NULL : "the original");
    describe_versions(text, plan);
    for (unsigned i = 0; i < length; i++) {
        const Step *step = &g_array_index(plan->steps, Step, i);
        bool continues = i && differ_in_site_only(step - 1, step);
        if (!continues)
            g_string_append_printf(text, "%s%s%s", text->len ? " " : "", step->skip ? "no-" : "",
                                   step->pass->name);
        if (!continues && step->version)
            g_string_append_printf(text, "#%u", step->version);
        if (step->site != EVERY_SITE)
            g_string_append_printf(text, "%c%u", continues ? ',' : '@', step->site);
        if (step->skip || (i + 1 < length && differ_in_site_only(step, step + 1)))
            continue;
        unsigned shown = 0;
        for (unsigned p = 0; p < pass_parameter_count(step->pass); p++)
            if (!step_omits(step, p))
                g_string_append_printf(text, "%c%s=%d", shown++ ? ',' : '(',
                                       step->pass->parameters[p].name, step->arguments[p]);
        g_string_append(text, shown ? ")" : "");
    }
    return g_string_free(text, false);
}
