#include "passes/framework/outcome.h"

static void clear_remark(void *remark) {
    g_free(((Remark *)remark)->finding);
}

void outcome_free(Outcome *outcome) {
    if (!outcome)
        return;
    ir_function_free(outcome->rewritten);
    plan_free(outcome->plan);
    g_array_unref(outcome->remarks);
    g_free(outcome->fault);
    g_free(outcome);
}

void outcome_abandon(Outcome *outcome, Reason reason) {
    g_clear_pointer(&outcome->rewritten, ir_function_free);
    g_array_set_size(outcome->plan->steps, 0);
    g_array_set_size(outcome->plan->versions, 0);
    for (unsigned i = 0; i < outcome->remarks->len; i++) {
        Remark *remark = &g_array_index(outcome->remarks, Remark, i);
        if (remark->verdict == VERDICT_APPLIED) {
            remark->verdict = VERDICT_DECLINED;
            remark->reason = reason;
        }
    }
}

Outcome *outcome_new(const Function *original) {
    Outcome *outcome = g_new0(Outcome, 1);
    outcome->original = original;
    outcome->plan = plan_new(ELSEWHERE_NOTHING);
    outcome->remarks = g_array_new(FALSE, FALSE, sizeof(Remark));
    g_array_set_clear_func(outcome->remarks, clear_remark);
    return outcome;
}
