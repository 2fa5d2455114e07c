#include "ir/transform/settle.h"

#include "ir/analysis/condition.h"
#include "ir/analysis/float_inputs.h"
#include "ir/transform/rules.h"

// Whether the instruction's type orders the numbers in the range as the range does.
static bool is_ordered(Range range, Type type) {
    return range.known && !range.base && (range.min >= 0 || type_is_signed(type));
}

// Whether a + margin <= b.
static bool lies_below(const Ranges *ranges, const Operand *a, const Operand *b, Type type,
                       int margin) {
    Range low = range_of(ranges, a, type_bits(type)), high = range_of(ranges, b, type_bits(type));
    return is_ordered(low, type) && is_ordered(high, type) && low.max + margin <= high.min;
}

static bool always_holds(const Ranges *ranges, Comparison test) {
    if (test.compare == COMPARE_GT || test.compare == COMPARE_GE)
        test = condition_swapped(test);
    if (test.compare == COMPARE_LT || test.compare == COMPARE_LE)
        return lies_below(ranges, test.left, test.right, test.type, test.compare == COMPARE_LT);
    Type type = signed_type(type_bits(test.type));
    bool differ = test.compare == COMPARE_NE;
    bool up = lies_below(ranges, test.left, test.right, type, differ),
         down = lies_below(ranges, test.right, test.left, type, differ);
    return differ ? up || down : up && down;
}

static bool is_natural(const Ranges *ranges, const Operand *operand, Type type) {
    return lies_below(ranges, &(Operand){.kind = OPERAND_INTEGER}, operand, type, 0);
}

// What the instruction's result is always equal to; OPERAND_NONE if that is not known.
static Operand result_of(const Ranges *ranges, const Instr *instr, bool feeds_floats) {
    const Operand *in = instr->operands;
    Type type = instr->mnemonic->type;
    Comparison test;
    for (int sense = 0; instr->opcode == OP_SETP && sense < 2; sense++)
        if (condition_of_setp(instr, sense, &test) && always_holds(ranges, test))
            return operand_integer(-sense);
    if (feeds_floats || instr->opcode == OP_SETP || instr->opcode == OP_MOV)
        return (Operand){0};
    if (instr->opcode == OP_REM && is_natural(ranges, &in[1], type) &&
        lies_below(ranges, &in[1], &in[2], type, 1))
        return in[1];
    for (int i = 1; (instr->opcode == OP_MIN || instr->opcode == OP_MAX) && i <= 2; i++)
        if (lies_below(ranges, &in[i], &in[3 - i], type, 0))
            return in[instr->opcode == OP_MIN ? i : 3 - i];
    Range range = range_of(ranges, &in[0], 0);
    return range.known && !range.base && range.min == range.max ? operand_integer(range.min)
                                                                : (Operand){0};
}

bool settle_by_ranges(Analyses *analyses) {
    Function *function = analyses->function;
    const Cfg *cfg = analyses_cfg(analyses);
    const Ranges *ranges = analyses_ranges(analyses);
    g_autofree bool *feeds_floats = float_inputs_find(function, cfg, analyses_values(analyses));
    bool changed = false;
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block) {
            // What has been added may be a veil, whose zero must stay unknown.
            if (!instr->version || instr->flags || !rules_cover(function, instr))
                continue;
            Operand result = result_of(ranges, instr, feeds_floats[instr->operands[0].value->id]);
            if (result.kind != OPERAND_NONE)
                rules_make_move(function, instr, result);
            changed |= result.kind != OPERAND_NONE;
        }
    if (changed)
        analyses_drop(analyses);
    return changed;
}
