#include "ir/analysis/spread.h"

static void mark(bool *marked, GPtrArray *pending, Value *value) {
    if (!marked[value->id])
        g_ptr_array_add(pending, value);
    marked[value->id] = true;
}

void spread_marks(const Values *values, bool *marked, Carries *carries, const void *data) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    FOR_EACH_IN (Value, value, values->all)
        if (marked[value->id])
            g_ptr_array_add(pending, value);
    FOR_EACH_IN (Value, value, pending)
        for (const Use *use = value->uses; use; use = use->next) {
            if (!carries(value, use, data))
                continue;
            if (use->merge || use->operand->written)
                mark(marked, pending, use->merge ? use->merge : use->operand->value);
            else
                FOR_EACH_WRITE (result, use->instr)
                    mark(marked, pending, result->value);
        }
}

void spread_mark_results(bool *marked, const Instr *instr) {
    FOR_EACH_WRITE (result, instr)
        marked[result->value->id] = true;
}

bool spread_reaches(const bool *marked, const Instr *instr) {
    FOR_EACH_READ (operand, instr)
        if (marked[operand->value->id])
            return true;
    return false;
}
