#include "ir/analysis/floats.h"

#include <math.h>

enum { DEEPEST = 4 };

double float_constant(const Operand *operand) {
    operand = value_source(operand);
    if (operand->kind != OPERAND_FLOAT && operand->kind != OPERAND_INTEGER)
        return NAN;
    const char *text = operand->kind == OPERAND_FLOAT ? operand->text : "0f";
    double sign = *text == '-' ? -1 : 1;
    text += sign < 0;
    char width = g_ascii_tolower(text[1]);
    if (width != 'f' && width != 'd')
        return sign * g_ascii_strtod(text, NULL);
    union {
        uint64_t bits;
        float single;
        double twice;
    } number = {operand->kind == OPERAND_FLOAT ? g_ascii_strtoull(text + 2, NULL, 16)
                                               : (uint64_t)operand->number};
    return sign * (width == 'f' ? number.single : number.twice);
}

double float_magnitude(const Operand *operand) {
    return fabs(float_constant(operand));
}

static double lower_bound(const Operand *operand, unsigned depth) {
    operand = value_source(operand);
    if (operand->kind == OPERAND_FLOAT)
        return float_constant(operand) >= 0 ? float_constant(operand) : -1;
    const Instr *instr = operand->kind == OPERAND_REGISTER ? operand->value->instr : NULL;
    if (!instr || !value_made_by(operand->value, instr->opcode) ||
        instr->mnemonic->type != TYPE_F32 || (instr->mnemonic->modifiers & MOD_SAT) ||
        depth == DEEPEST)
        return -1;
    if (instr->opcode == OP_EX2 || instr->opcode == OP_ABS)
        return 0;
    if (instr->operand_count != (instr->opcode == OP_FMA ? 4 : 3))
        return -1;
    double a = lower_bound(&instr->operands[1], depth + 1),
           b = lower_bound(&instr->operands[2], depth + 1);
    if (instr->opcode == OP_ADD)
        return a >= 0 && b >= 0 ? MAX(a, b) : -1;
    if ((instr->opcode != OP_MUL && instr->opcode != OP_FMA) ||
        !(value_same(&instr->operands[1], &instr->operands[2]) || (a >= 0 && b >= 0)))
        return -1;
    return instr->opcode == OP_FMA ? lower_bound(&instr->operands[3], depth + 1) : 0;
}

double float_lower_bound(const Operand *operand) {
    return lower_bound(operand, 0);
}
