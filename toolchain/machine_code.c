// Read off nvdisasm's listings; tests/assay_test.c checks it for every GPU that ptxas knows.
#include "toolchain/machine_code.h"

#include <string.h>

enum { VOLTA = 70, OPCODE_MASK = 0x1ff, FORM_SHIFT = 9, FORM_MASK = 7, ZERO_REGISTER = 0xff };
enum { FORM_REGISTERS = 1, FORM_IMMEDIATE_FACTOR = 4 };
enum { BYTE_OF_FIRST_SOURCE = 3, BYTE_OF_IMMEDIATE = 4, BYTE_OF_ADDEND = 8 };
enum {
    FMUL = 0x20,
    FADD = 0x21,
    FFMA = 0x23,
    DMUL = 0x28,
    DADD = 0x29,
    DFMA = 0x2b,
    HADD2 = 0x30,
    HFMA2 = 0x31,
    HMUL2 = 0x32,
    HFMA2_MMA = 0x35,
    FFMA2 = 0x49,
    FMUL2 = 0x4a,
    FADD2 = 0x4b,
    UFADD = 0x54,
    UFFMA = 0x55,
    UFMUL = 0x56,
    MUFU = 0x108,
};

bool machine_code_is_known(unsigned sm) {
    return sm >= VOLTA;
}

// To spread work over its pipes, ptxas also uses HFMA2 to add, to multiply and to make constants.
static Arithmetic half_arithmetic(const uint8_t *instruction, unsigned form) {
    static const uint8_t f16_ones[] = {0x00, 0x3c, 0x00, 0x3c},
                         bf16_ones[] = {0x80, 0x3f, 0x80, 0x3f};
    const uint8_t *immediate = instruction + BYTE_OF_IMMEDIATE;
    if (instruction[BYTE_OF_FIRST_SOURCE] == ZERO_REGISTER)
        return ARITHMETIC_NONE;
    if (form == FORM_IMMEDIATE_FACTOR && (memcmp(immediate, f16_ones, sizeof f16_ones) == 0 ||
                                          memcmp(immediate, bf16_ones, sizeof bf16_ones) == 0))
        return ARITHMETIC_ADD;
    bool has_addend_register = form == FORM_REGISTERS || form >= FORM_IMMEDIATE_FACTOR;
    return has_addend_register && instruction[BYTE_OF_ADDEND] == ZERO_REGISTER ? ARITHMETIC_MULTIPLY
                                                                               : ARITHMETIC_FUSED;
}

Arithmetic machine_code_arithmetic(const uint8_t instruction[MACHINE_INSTRUCTION_BYTES]) {
    unsigned low = instruction[0] | (unsigned)instruction[1] << 8;
    switch (low & OPCODE_MASK) {
    case FADD:
    case DADD:
    case HADD2:
    case FADD2:
    case UFADD:
        return ARITHMETIC_ADD;
    case FMUL:
    case DMUL:
    case HMUL2:
    case FMUL2:
    case UFMUL:
        return ARITHMETIC_MULTIPLY;
    case FFMA:
    case DFMA:
    case FFMA2:
    case UFFMA:
        return ARITHMETIC_FUSED;
    case HFMA2:
    case HFMA2_MMA:
        return half_arithmetic(instruction, low >> FORM_SHIFT & FORM_MASK);
    case MUFU:
        return ARITHMETIC_SPECIAL;
    default:
        return ARITHMETIC_NONE;
    }
}
