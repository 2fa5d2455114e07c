#include "passes/framework/plan.h"

Plan *plan_new(Elsewhere elsewhere) {
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){g_array_new(FALSE, FALSE, sizeof(Step)), elsewhere, false};
    return plan;
}

Plan *plan_copy(const Plan *plan) {
    Plan *copy = g_new(Plan, 1);
    *copy = (Plan){g_array_copy(plan->steps), plan->elsewhere, plan->occupancy_is_free};
    return copy;
}

void plan_free(Plan *plan) {
    if (plan)
        g_array_unref(plan->steps);
    g_free(plan);
}

void plan_add(Plan *plan, Step step) {
    g_array_append_val(plan->steps, step);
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
