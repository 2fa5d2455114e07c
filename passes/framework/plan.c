#include "passes/framework/plan.h"

Plan *plan_new(Elsewhere elsewhere) {
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){.steps = g_array_new(FALSE, FALSE, sizeof(Step)),
                   .elsewhere = elsewhere,
                   .versions = g_array_new(FALSE, FALSE, sizeof(LaunchVersion))};
    return plan;
}

Plan *plan_copy(const Plan *plan) {
    Plan *copy = g_memdup2(plan, sizeof *plan);
    copy->steps = g_array_copy(plan->steps);
    copy->versions = g_array_copy(plan->versions);
    return copy;
}

void plan_free(Plan *plan) {
    if (!plan)
        return;
    g_array_unref(plan->steps);
    g_array_unref(plan->versions);
    g_free(plan);
}

void plan_add(Plan *plan, Step step) {
    g_array_append_val(plan->steps, step);
}

void plan_set_versions(Plan *plan, const Plan *from) {
    GArray *versions = g_array_copy(from->versions);
    g_array_unref(plan->versions);
    plan->versions = versions;
    plan->versions_fail = from->versions_fail;
}

bool plan_has_facts(const Plan *plan) {
    return plan->versions->len && plan_version(plan, 0)->count;
}

bool plan_uses(const Plan *plan, const Pass *pass) {
    const GArray *steps = plan->steps;
    for (unsigned i = 0; i < steps->len; i++)
        if (!pass || g_array_index(steps, Step, i).pass == pass)
            return true;
    return false;
}

bool step_omits(const Step *step, unsigned index) {
    const Parameter *parameter = &step->pass->parameters[index];
    return step->skip ||
           (parameter->is_optional && step->arguments[index] == parameter->choices[0]);
}

bool step_is_valid(const Step *step) {
    for (unsigned p = 0; !step->skip && p < pass_parameter_count(step->pass); p++) {
        const Parameter *parameter = &step->pass->parameters[p];
        bool listed = false;
        for (unsigned c = 0; c < parameter->choice_count; c++)
            listed |= parameter->choices[c] == step->arguments[p];
        if (!listed)
            return false;
    }
    return true;
}

void *step_key(unsigned version, uint32_t site) {
    return GSIZE_TO_POINTER((uint64_t)version << 32 | site);
}

GHashTable *plan_index_steps(const Plan *plan, const Pass *pass) {
    GHashTable *steps = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < plan->steps->len; i++) {
        Step *step = &g_array_index(plan->steps, Step, i);
        if (step->pass == pass && step_is_valid(step))
            g_hash_table_insert(steps, step_key(step->version, step->site), step);
    }
    return steps;
}

const Step *plan_find_step(GHashTable *steps, unsigned version, uint32_t site) {
    void *keys[] = {step_key(0, site), step_key(0, EVERY_SITE), step_key(version, site),
                    step_key(version, EVERY_SITE)};
    const Step *last = NULL;
    for (unsigned i = 0; i < (version ? 4 : 2); i++) {
        const Step *step = g_hash_table_lookup(steps, keys[i]);
        last = !last || (step && step > last) ? step : last;
    }
    return last;
}
