#include "ir/analysis/foldable.h"

#include "ir/analysis/spread.h"

// By Value.id.
struct Foldable {
    bool *by_path; // it depends on which way control or a selp went
    bool *may_fold;
};

Folding foldable_operand(const Foldable *foldable, const Operand *operand) {
    if (operand->kind == OPERAND_SYMBOL || operand->kind == OPERAND_NAME)
        return FOLDS_NEVER;
    if (operand->kind != OPERAND_REGISTER)
        return FOLDS_ALWAYS;
    unsigned id = operand->value->id;
    return !foldable->may_fold[id] ? FOLDS_NEVER
           : foldable->by_path[id] ? FOLDS_ON_SOME_PATH
                                   : FOLDS_ALWAYS;
}

// ptxas may keep local memory in registers.
static bool loads_local(const Instr *instr) {
    return instr->opcode == OP_LD && instr->mnemonic->space == SPACE_LOCAL;
}

static bool selects(const Instr *instr) {
    return (instr->opcode == OP_SELP || instr->opcode == OP_SLCT) && instr->operand_count == 4;
}

// As in x * 0 and x & 0. Floats have no such operand, because of NaN.
static bool one_operand_may_decide(const Instr *instr) {
    switch (instr->opcode) {
    case OP_ADD:
    case OP_SUB:
    case OP_XOR:
    case OP_MOV:
    case OP_SETP:
        return false;
    default:
        return type_is_integer(instr->mnemonic->source_type);
    }
}

static bool instr_may_fold(const Foldable *foldable, const Instr *instr) {
    if (instr->effects)
        return loads_local(instr);
    if (selects(instr))
        return foldable_operand(foldable, &instr->operands[1]) ||
               foldable_operand(foldable, &instr->operands[2]);
    bool all = true, decided = false;
    for (unsigned i = 0; i < instr->operand_count; i++) {
        const Operand *operand = &instr->operands[i];
        Folding folding = operand->written ? FOLDS_ALWAYS : foldable_operand(foldable, operand);
        if (instr->opcode == OP_MAD && operand->slot == 3) {
            decided &= folding != FOLDS_NEVER;
        } else {
            decided |= folding == FOLDS_ON_SOME_PATH;
        }
        all &= folding != FOLDS_NEVER;
    }
    return all || (decided && one_operand_may_decide(instr));
}

static bool carries_path(const Value *from G_GNUC_UNUSED, const Use *use,
                         const void *data G_GNUC_UNUSED) {
    return use->merge || !use->instr->effects;
}

static bool carries_constant(const Value *from G_GNUC_UNUSED, const Use *use,
                             const void *foldable) {
    return use->merge || use->operand->written || instr_may_fold(foldable, use->instr);
}

Foldable *foldable_new(const Values *values) {
    Foldable *foldable = g_new(Foldable, 1);
    *foldable = (Foldable){g_new0(bool, values->all->len + 1), g_new0(bool, values->all->len + 1)};
    FOR_EACH_IN (Value, value, values->all)
        foldable->by_path[value->id] =
            value->kind == VALUE_MERGE || value->previous ||
            (value->instr && (selects(value->instr) || loads_local(value->instr)));
    spread_marks(values, foldable->by_path, carries_path, NULL);
    FOR_EACH_IN (Value, value, values->all)
        foldable->may_fold[value->id] = value->instr && instr_may_fold(foldable, value->instr);
    spread_marks(values, foldable->may_fold, carries_constant, foldable);
    return foldable;
}

void foldable_free(Foldable *foldable) {
    g_free(foldable->by_path);
    g_free(foldable->may_fold);
    g_free(foldable);
}
