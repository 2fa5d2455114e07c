#include "ir/fusion/veil.h"

Operand veil_zero(Veil *veil) {
    if (veil->zero.kind == OPERAND_NONE) {
        Block *entry = veil->function->first;
        Builder builder = {veil->function, entry, entry->first, NULL};
        Operand depth = build_special(&builder, "%nctaid.z");
        veil->zero = BUILD_RESULT(&builder, TYPE_B32, "shr.u32", depth, operand_integer(31));
    }
    return veil->zero;
}

static Operand zero_for(Veil *veil, const Builder *builder, Type bits) {
    Operand zero = veil_zero(veil);
    if (bits == TYPE_PRED)
        return BUILD_RESULT(builder, bits, "setp.ne.u32", zero, operand_integer(0));
    if (bits == TYPE_B64)
        return build_pair(builder, bits, zero, zero);
    return bits == TYPE_B16 ? BUILD_RESULT(builder, bits, "cvt.u16.u32", zero) : zero;
}

// Into a new register, unless `in_place`.
static RegId hide(Veil *veil, Instr *instr, RegId reg, bool in_place) {
    Builder builder = build_before(veil->function, instr);
    Type held = ir_register(veil->function, reg)->type, bits = type_of_bits(type_bits(held));
    Operand zero = zero_for(veil, &builder, bits);
    RegId hidden = in_place ? reg : ir_register_new(veil->function, held);
    BUILD(&builder, build_typed(&builder, "xor", bits), operand_register(hidden),
          operand_register(reg), zero);
    return hidden;
}

void veil_hide(Veil *veil, Instr *instr, Operand *operand) {
    operand->reg = hide(veil, instr, operand->reg, false);
}

void veil_hide_in_place(Veil *veil, Instr *instr, RegId reg) {
    hide(veil, instr, reg, true);
}
