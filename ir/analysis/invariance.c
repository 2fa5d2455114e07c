#include "ir/analysis/invariance.h"

#include <string.h>

enum { MOST_STEPS = 64 };

typedef struct {
    bool invariant; // in the loop that computes it
    bool from_special;
    unsigned steps; // in the expression that gives it, if it is fixed for the thread; else 0
} Facts;

struct Invariance {
    Facts *by_value;
};

bool is_invariant(const Invariance *invariance, const Operand *operand, const Loop *loop) {
    return operand->kind != OPERAND_REGISTER || operand->value->node->loop != loop ||
           invariance->by_value[operand->value->id].invariant;
}

static bool is_from_special(const Invariance *invariance, const Operand *operand) {
    if (operand->kind == OPERAND_NAME)
        return g_str_has_prefix(operand->text, "%tid") || !strcmp(operand->text, "%laneid");
    if (operand->kind == OPERAND_SYMBOL)
        return operand->symbol->space == SPACE_SHARED;
    return operand->kind == OPERAND_REGISTER &&
           invariance->by_value[operand->value->id].from_special;
}

bool is_rematerialised(const Invariance *invariance, const Operand *operand) {
    return operand->kind == OPERAND_REGISTER && invariance->by_value[operand->value->id].steps &&
           is_from_special(invariance, operand);
}

static unsigned count_steps(const Invariance *invariance, const Instr *instr) {
    // Floats are left out, since moving one could change what ptxas fuses.
    if (instr->operands[0].form != FORM_PLAIN || type_is_float(instr->mnemonic->type) ||
        type_is_float(instr->mnemonic->source_type))
        return 0;
    const Operand *address = ir_address(instr);
    if (address)
        return address->kind == OPERAND_SYMBOL;
    unsigned steps = 1;
    FOR_EACH_READ (operand, instr) {
        unsigned behind = invariance->by_value[operand->value->id].steps;
        steps += behind ? behind : MOST_STEPS;
    }
    return steps <= MOST_STEPS ? steps : 0;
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
        Facts facts = {.invariant = true, .steps = count_steps(invariance, instr)};
        for (const Operand *operand = instr->operands;
             operand < instr->operands + instr->operand_count; operand++)
            if (!operand->written) {
                facts.invariant &= is_invariant(invariance, operand, value->node->loop);
                facts.from_special |= is_from_special(invariance, operand);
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
