#include "ir/analysis/invariance.h"

#include <string.h>

typedef struct {
    bool invariant; // in the loop that computes it
    bool from_special;
} Facts;

struct Invariance {
    Facts *by_value;
};

bool is_invariant(const Invariance *invariance, const Operand *operand, const Loop *loop) {
    return operand->kind != OPERAND_REGISTER || operand->value->node->loop != loop ||
           invariance->by_value[operand->value->id].invariant;
}

bool is_rematerialised(const Invariance *invariance, const Operand *operand) {
    if (operand->kind == OPERAND_NAME)
        return g_str_has_prefix(operand->text, "%tid") || !strcmp(operand->text, "%laneid");
    if (operand->kind == OPERAND_SYMBOL)
        return operand->symbol->space == SPACE_SHARED;
    return operand->kind == OPERAND_REGISTER &&
           invariance->by_value[operand->value->id].from_special;
}

Invariance *invariance_new(const Values *values) {
    Invariance *invariance = g_new(Invariance, 1);
    invariance->by_value = g_new0(Facts, values->all->len);
    FOR_EACH_IN (Value, value, values->all) {
        const Instr *instr = value->instr;
        if (!instr || value->previous ||
            (instr->effects &&
             !(instr->effects == EFFECT_READS && instr->mnemonic->space == SPACE_PARAM)))
            continue;
        Facts facts = {.invariant = true};
        for (const Operand *operand = instr->operands;
             operand < instr->operands + instr->operand_count; operand++)
            if (!operand->written) {
                facts.invariant &= is_invariant(invariance, operand, value->node->loop);
                facts.from_special |= is_rematerialised(invariance, operand);
            }
        invariance->by_value[value->id] = facts;
    }
    return invariance;
}

void invariance_free(Invariance *invariance) {
    if (invariance)
        g_free(invariance->by_value);
    g_free(invariance);
}
