#include "ir/transform/settle.h"

#include "ir/analysis/float_inputs.h"
#include "ir/transform/rules.h"

static bool holds(const Ranges *ranges, const Operand *a, Compare compare, const Operand *b,
                  Type type) {
    return ranges_imply(ranges, (Comparison){a, b, compare, type});
}

// What the instruction's result is always equal to; OPERAND_NONE if that is not known.
static Operand result_of(const Ranges *ranges, const Instr *instr, bool feeds_floats) {
    const Operand *in = instr->operands;
    Type type = instr->mnemonic->type;
    Comparison test;
    for (int sense = 0; instr->opcode == OP_SETP && sense < 2; sense++)
        if (condition_of_setp(instr, sense, &test) && ranges_imply(ranges, test))
            return operand_integer(-sense);
    if (feeds_floats || instr->opcode == OP_SETP || instr->opcode == OP_MOV)
        return (Operand){0};
    // Compared as bits, both must be natural.
    if (instr->opcode == OP_REM &&
        holds(ranges, &in[1], COMPARE_LT, &in[2], type_of_bits(type_bits(type))))
        return in[1];
    for (int i = 1; (instr->opcode == OP_MIN || instr->opcode == OP_MAX) && i <= 2; i++)
        if (holds(ranges, &in[i], COMPARE_LE, &in[3 - i], type))
            return in[instr->opcode == OP_MIN ? i : 3 - i];
    Range range = range_of(ranges, &in[0], 0);
    return range_is_constant(range) ? operand_integer(range.min) : (Operand){0};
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
