#include "ir/analysis/condition.h"

enum { LONGEST_TRACE = 32 };

static const struct {
    Compare opposite, mirror;
} compares[] = {
    [COMPARE_EQ] = {COMPARE_NE, COMPARE_EQ}, [COMPARE_NE] = {COMPARE_EQ, COMPARE_NE},
    [COMPARE_LT] = {COMPARE_GE, COMPARE_GT}, [COMPARE_LE] = {COMPARE_GT, COMPARE_GE},
    [COMPARE_GT] = {COMPARE_LE, COMPARE_LT}, [COMPARE_GE] = {COMPARE_LT, COMPARE_LE},
};

// The one register that a predicate is a copy or a negation of, or NULL.
static const Operand *copied_from(const Value *value, bool *sense) {
    const Instr *move = value_made_by(value, OP_MOV), *negation = value_made_by(value, OP_NOT);
    const Instr *exclusive = value_made_by(value, OP_XOR);
    const Instr *instr = move ? move : negation ? negation : exclusive;
    int64_t flips = negation != NULL;
    if (!instr || instr->operand_count != (exclusive ? 3 : 2) ||
        instr->operands[1].kind != OPERAND_REGISTER ||
        (exclusive && !value_constant(&instr->operands[2], &flips)))
        return NULL;
    *sense ^= flips != 0;
    return &instr->operands[1];
}

const Value *condition_root(const Operand *predicate, bool *sense) {
    for (unsigned step = 0;; step++) {
        *sense ^= predicate->negated;
        const Operand *source = step < LONGEST_TRACE ? copied_from(predicate->value, sense) : NULL;
        if (!source)
            return predicate->value;
        predicate = source;
    }
}

bool condition_of_setp(const Instr *setp, bool sense, Comparison *comparison) {
    const Mnemonic *mnemonic = setp->mnemonic;
    if (setp->operand_count != 3 || !type_is_integer(mnemonic->type) || mnemonic->modifiers ||
        mnemonic->compare == COMPARE_NONE)
        return false;
    Compare compare = sense ? mnemonic->compare : compares[mnemonic->compare].opposite;
    *comparison = (Comparison){&setp->operands[1], &setp->operands[2], compare, mnemonic->type};
    if (value_source(comparison->left)->kind == OPERAND_INTEGER)
        *comparison = condition_swapped(*comparison);
    return true;
}

bool condition_comparison(const Operand *predicate, bool sense, Comparison *comparison) {
    if (predicate->kind != OPERAND_REGISTER)
        return false;
    const Instr *setp = value_made_by(condition_root(predicate, &sense), OP_SETP);
    return setp && condition_of_setp(setp, sense, comparison);
}

Comparison condition_swapped(Comparison comparison) {
    return (Comparison){comparison.right, comparison.left, compares[comparison.compare].mirror,
                        comparison.type};
}

bool condition_is_null_test(const Instr *instr) {
    Comparison test;
    return instr->opcode == OP_SETP && condition_of_setp(instr, true, &test) &&
           (test.compare == COMPARE_EQ || test.compare == COMPARE_NE) &&
           test.right->kind == OPERAND_INTEGER && !test.right->number;
}
