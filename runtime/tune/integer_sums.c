#include "runtime/tune/integer_sums.h"

#include "ir/build.h"

enum { HALF_BITS = 16 };

bool is_float_sum(const Instr *instr) {
    return (instr->opcode == OP_ATOM || instr->opcode == OP_RED) &&
           type_is_float(instr->mnemonic->type) && mnemonic_has(instr->mnemonic, "add");
}

// A scalar atom of the same space, order and scope.
static char *integer_mnemonic(const Mnemonic *mnemonic, unsigned bits) {
    g_autoptr(GRegex) of_floats =
        g_regex_new("^\\w+|\\.(noftz|v\\d|b?f\\d+(x2)?|L2::cache_hint)\\b", 0, 0, NULL);
    g_autofree char *kept = g_regex_replace_literal(of_floats, mnemonic->text, -1, 0, "", 0, NULL);
    return g_strdup_printf("atom%s.u%u", kept, bits);
}

static Operand build_sum(const Builder *builder, const Instr *model, Type type, Operand address,
                         Operand addend) {
    g_autofree char *mnemonic = integer_mnemonic(model->mnemonic, type_bits(type));
    Operand old = build_copy(builder, type, operand_integer(0));
    BUILD(builder, mnemonic, old, address, addend)->guard = model->guard;
    return old;
}

// There is no such atomic of 16 bits, so it adds to the word that holds them.
static Operand build_half_sum(const Builder *builder, const Instr *model, Operand address,
                              Operand addend) {
    Type type = address.kind == OPERAND_REGISTER
                    ? type_of_bits(type_bits(ir_register(builder->function, address.reg)->type))
                    : TYPE_B64;
    bool is_wide = type == TYPE_B64;
    Operand base = operand_plain(address);
    base.number = 0;
    Operand place = BUILD_RESULT(builder, type, is_wide ? "add.s64" : "add.s32",
                                 build_copy(builder, type, base), operand_integer(address.number));
    Operand word =
        BUILD_RESULT(builder, type, build_typed(builder, "and", type), place, operand_integer(~3));
    Operand low = is_wide ? BUILD_RESULT(builder, TYPE_B32, "cvt.u32.u64", place) : place;
    Operand byte = BUILD_RESULT(builder, TYPE_B32, "and.b32", low, operand_integer(2));
    Operand shift = BUILD_RESULT(builder, TYPE_B32, "shl.b32", byte, operand_integer(3));
    Operand widened = BUILD_RESULT(builder, TYPE_B32, "cvt.u32.u16", addend);
    Operand old = build_sum(builder, model, TYPE_B32, operand_address(word, 0),
                            BUILD_RESULT(builder, TYPE_B32, "shl.b32", widened, shift));
    return BUILD_RESULT(builder, TYPE_B16, "cvt.u16.u32",
                        BUILD_RESULT(builder, TYPE_B32, "shr.u32", old, shift));
}

// The operands are the results, if any, the address and the addends, one of each for each element.
static void replace(Function *function, Instr *instr) {
    Builder builder = build_before(function, instr);
    unsigned bits = type_bits(instr->mnemonic->type);
    Type type = type_of_bits(bits);
    const char *move = build_typed(&builder, "mov", type);
    const Operand *address = ir_address(instr);
    for (unsigned i = 0; i < instr->mnemonic->vector; i++) {
        Operand addend = BUILD_RESULT(&builder, type, move, operand_plain(address[1 + i]));
        Operand place = *address;
        place.number += i * bits / CHAR_BIT;
        Operand old = bits == HALF_BITS ? build_half_sum(&builder, instr, place, addend)
                                        : build_sum(&builder, instr, type, place, addend);
        const Operand *result = &instr->operands[i];
        if (result < address && result->kind == OPERAND_REGISTER)
            BUILD(&builder, move, operand_plain(*result), old)->guard = instr->guard;
    }
    ir_remove(instr);
}

void integer_sums_make(Function *function) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR_SAFE (instr, block)
            if (is_float_sum(instr))
                replace(function, instr);
}
