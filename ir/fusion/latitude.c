#include "ir/fusion/latitude.h"

Latitude latitude_of(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    if (!type_is_float(mnemonic->type))
        return LATITUDE_NONE;
    if (mnemonic->modifiers & MOD_APPROX)
        return LATITUDE_APPROXIMATE;
    // ptxas 13 fuses packed floats in spite of .rn.
    bool loose = !(mnemonic->modifiers & (MOD_RN | MOD_DIRECTED)) || mnemonic->type == TYPE_F32X2;
    if (mnemonic->opcode == OP_ADD || mnemonic->opcode == OP_SUB)
        return loose ? LATITUDE_SUM : LATITUDE_ROUNDED_SUM;
    return mnemonic->opcode == OP_MUL && loose ? LATITUDE_PRODUCT : LATITUDE_NONE;
}

const Operand *latitude_argument(const Instr *approximate) {
    return &approximate->operands[approximate->operand_count - 1];
}
