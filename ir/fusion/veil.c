#include "ir/fusion/veil.h"

static Operand unknown_zero(Veil *veil) {
    if (veil->zero.kind == OPERAND_NONE) {
        Block *entry = veil->function->first;
        Builder builder = {veil->function, entry, entry->first, NULL};
        Operand depth =
            build_copy(&builder, TYPE_B32, (Operand){.kind = OPERAND_NAME, .text = "%nctaid.z"});
        veil->zero = BUILD_RESULT(&builder, TYPE_B32, "shr.u32", depth, operand_integer(31));
    }
    return veil->zero;
}

void veil_hide(Veil *veil, Instr *instr, Operand *operand) {
    Operand zero = unknown_zero(veil);
    Builder builder = build_before(veil->function, instr);
    Type held = ir_register(veil->function, operand->reg)->type;
    Type bits = type_of_bits(type_bits(held));
    if (bits == TYPE_B64)
        zero = build_pair(&builder, bits, zero, zero);
    else if (bits == TYPE_B16)
        zero = BUILD_RESULT(&builder, bits, "cvt.u16.u32", zero);
    operand->reg =
        BUILD_RESULT(&builder, held, build_typed(&builder, "xor", bits), *operand, zero).reg;
}
