#include "ir/transform/apart.h"

#include "ir/analysis/alias.h"
#include "ir/features.h"

static const Operand unknown = {.kind = OPERAND_NONE};

static Operand low_word(Slice *slice, Operand address) {
    Operand base = operand_register(address.reg);
    return type_bits(ir_register(slice_builder(slice)->function, address.reg)->type) == 64
               ? slice_result(slice, TYPE_B32, "cvt.u32.u64", OPERANDS(base))
               : base;
}

// They overlap only if a - b lies in (-a_bytes, b_bytes), and then its low word does too.
Operand apart_addresses(Slice *slice, Operand a, int64_t a_bytes, Operand b, int64_t b_bytes) {
    AffineScope scope = slice_affine(slice);
    uint32_t overlapping = (uint32_t)(a_bytes + b_bytes - 1);
    int64_t gap;
    if (affine_address_distance(&scope, &a, &b, &gap))
        return operand_integer((uint32_t)((uint64_t)gap + (uint64_t)a_bytes - 1) >= overlapping);
    if (a.kind != OPERAND_REGISTER || b.kind != OPERAND_REGISTER)
        return unknown;
    Operand words[] = {low_word(slice, a), low_word(slice, b)};
    Operand distance = slice_result(slice, TYPE_B32, "sub.u32", words, G_N_ELEMENTS(words));
    uint32_t bias = (uint32_t)((uint64_t)a.number - (uint64_t)b.number + (uint64_t)a_bytes - 1);
    distance = slice_result(slice, TYPE_B32, "add.u32", OPERANDS(distance, operand_integer(bias)));
    return slice_result(slice, TYPE_PRED, "setp.ge.u32",
                        OPERANDS(distance, operand_integer(overlapping)));
}

static Operand outside(Slice *slice, Operand address, Space space) {
    Function *function = slice_builder(slice)->function;
    if (address.kind != OPERAND_REGISTER ||
        !feature_is_available(function->module, FEATURE_IS_SPACE))
        return unknown;
    Type type = ir_register(function, address.reg)->type;
    Operand whole = operand_register(address.reg);
    if (address.number)
        whole = slice_result(slice, type,
                             build_typed(slice_builder(slice), "add", signed_type(type_bits(type))),
                             OPERANDS(whole, operand_integer(address.number)));
    const char *test = space == SPACE_SHARED ? "isspacep.shared" : "isspacep.local";
    return operand_not(slice_result(slice, TYPE_PRED, test, OPERANDS(whole)));
}

// Shared or local, if one access is generic and the other names that space; otherwise generic.
static Space window_between(const Instr *load, const Instr *writer) {
    Space read = load->mnemonic->space, written = writer->mnemonic->space;
    Space named = read == SPACE_GENERIC ? written : written == SPACE_GENERIC ? read : SPACE_GENERIC;
    return named == SPACE_SHARED || named == SPACE_LOCAL ? named : SPACE_GENERIC;
}

// One thread's addresses say nothing of what it gets from other lanes through shared memory.
bool apart_is_testable(const Instr *load, const Instr *writer) {
    Space read = load->mnemonic->space;
    return access_bytes(load) && access_bytes(writer) &&
           !((load->effects | writer->effects) & EFFECT_WARP) &&
           (window_between(load, writer) != SPACE_GENERIC ||
            (read == writer->mnemonic->space && read != SPACE_SHARED));
}

Operand apart_accesses(Slice *slice, const Instr *load, Operand from, const Instr *writer,
                       Operand to) {
    Space window = window_between(load, writer);
    if (window != SPACE_GENERIC)
        return outside(slice, load->mnemonic->space == SPACE_GENERIC ? from : to, window);
    if (from.kind == OPERAND_NONE || to.kind == OPERAND_NONE)
        return unknown;
    return apart_addresses(slice, from, access_bytes(load), to, access_bytes(writer));
}
