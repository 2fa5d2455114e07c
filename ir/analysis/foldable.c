#include "ir/analysis/foldable.h"

static bool operand_may_fold(const Operand *operand, const bool *foldable) {
    if (operand->kind == OPERAND_REGISTER)
        return operand->written || foldable[operand->value->id];
    return operand->kind != OPERAND_SYMBOL && operand->kind != OPERAND_NAME;
}

static bool instr_may_fold(const Instr *instr, const bool *foldable) {
    // ptxas may keep local memory in registers.
    if (instr->opcode == OP_LD)
        return instr->mnemonic->space == SPACE_LOCAL;
    if (instr->opcode == OP_SELP && instr->operand_count == 4)
        return operand_may_fold(&instr->operands[1], foldable) ||
               operand_may_fold(&instr->operands[2], foldable);
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (!operand_may_fold(&instr->operands[i], foldable))
            return false;
    return !instr->effects;
}

static void mark(bool *foldable, GPtrArray *pending, const Value *value) {
    if (!foldable[value->id])
        g_ptr_array_add(pending, (void *)value);
    foldable[value->id] = true;
}

bool *foldable_values(const Values *values) {
    bool *foldable = g_new0(bool, values->all->len);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    FOR_EACH_IN (Value, value, values->all)
        if (value->kind == VALUE_RESULT && instr_may_fold(value->instr, foldable))
            mark(foldable, pending, value);
    while (pending->len) {
        const Value *value = g_ptr_array_steal_index(pending, pending->len - 1);
        for (const Use *use = value->uses; use; use = use->next) {
            if (use->merge || use->operand->written)
                mark(foldable, pending, use->merge ? use->merge : use->operand->value);
            else if (instr_may_fold(use->instr, foldable))
                FOR_EACH_WRITE (result, use->instr)
                    mark(foldable, pending, result->value);
        }
    }
    return foldable;
}
