#include "ir/transform/reciprocal.h"

#include "ir/features.h"

// The machine's guess at 1 / d errs by some e of about 2^-20. A Newton step that aims at 1 + b in
// place of 1 leaves a relative error of b - e^2, which has the sign of b for any e below 2^-17.
static const char just_above_one[] = "0d3FF0000000080000"; // 1 + 2^-33
static const char just_below_one[] = "0d3FEFFFFFFFF80000"; // 1 - 2^-34

// Added to 1.5 * 2^52, a number is rounded to an integer, which then stands in the low word.
static const char rounder[] = "0d4338000000000000";
static const char negated_rounder[] = "0dC338000000000000";
static const char negated_signed_rounder[] = "0dC338000080000000"; // and 2^31 more
enum { ROUNDER_HIGH_WORD = 0x43380000 };

#define DOUBLE(mnemonic, ...) BUILD_RESULT(builder, TYPE_F64, mnemonic, __VA_ARGS__)
#define WORD(mnemonic, ...) BUILD_RESULT(builder, TYPE_B32, mnemonic, __VA_ARGS__)
#define WIDE(mnemonic, ...) BUILD_RESULT(builder, TYPE_B64, mnemonic, __VA_ARGS__)
#define TEST(mnemonic, ...) BUILD_RESULT(builder, TYPE_PRED, mnemonic, __VA_ARGS__)

bool reciprocal_is_available(const Module *module) {
    return feature_is_available(module, FEATURE_RCP_F64);
}

static Operand magnitude_of(const Builder *builder, Type type, Operand number) {
    return type == TYPE_S64 ? WIDE("abs.s64", number) : number;
}

Reciprocal reciprocal_prepare(const Builder *builder, Type type, Operand divisor) {
    bool is_wide = type_bits(type) == 64;
    Operand real = DOUBLE(build_typed(builder, "cvt.rn.f64", is_wide ? TYPE_U64 : type),
                          magnitude_of(builder, type, divisor));
    Operand guess = DOUBLE("rcp.approx.ftz.f64", real), negated = DOUBLE("neg.f64", real);
    Operand error = DOUBLE("fma.rn.f64", negated, guess,
                           operand_float(is_wide ? just_below_one : just_above_one));
    Operand inverse = DOUBLE("fma.rn.f64", guess, error, guess);
    return (Reciprocal){type, inverse,
                        TEST(build_typed(builder, "setp.eq", type), divisor, operand_integer(0))};
}

// The rounder plus floor(real * inverse).
static Operand floor_of_product(const Builder *builder, Operand real, Operand inverse) {
    return WIDE("fma.rm.f64", real, inverse, operand_float(rounder));
}

static Operand widen(const Builder *builder, Type type, Operand word, Widening widening) {
    if (widening == DIVIDEND_CONVERTED)
        return DOUBLE(build_typed(builder, "cvt.rn.f64", type), word);
    bool is_signed = type_is_signed(type);
    Operand natural = is_signed ? WORD("add.s32", word, operand_integer(INT32_MIN)) : word;
    return DOUBLE("add.rn.f64",
                  build_pair(builder, TYPE_B64, natural, operand_integer(ROUNDER_HIGH_WORD)),
                  operand_float(is_signed ? negated_signed_rounder : negated_rounder));
}

// The product lies strictly between n / d and the next multiple of 1 / d away from zero.
static Operand divide_words(const Builder *builder, const Reciprocal *reciprocal,
                            const Instr *division, Widening widening) {
    Operand n = division->operands[1], d = division->operands[2];
    Operand sum = floor_of_product(builder, widen(builder, reciprocal->type, n, widening),
                                   reciprocal->inverse);
    Operand quotient = WORD("cvt.u32.u64", sum);
    if (type_is_signed(reciprocal->type)) {
        // A negative product has been rounded one too far, and has borrowed from the high word.
        Operand high = WORD("cvt.u32.u64", WIDE("shr.u64", sum, operand_integer(32)));
        quotient =
            WORD("add.s32", WORD("sub.s32", quotient, high), operand_integer(ROUNDER_HIGH_WORD));
    }
    return division->opcode == OP_DIV ? quotient
                                      : WORD("mad.lo.s32", quotient, WORD("neg.s32", d), n);
}

// The inverse is too small by less than 2^-33. So the first part of the quotient lacks at most
// 2^31 + 1, and the second at most 1.
static Operand divide_wide_naturals(const Builder *builder, Operand inverse, Opcode opcode,
                                    Operand n, Operand d) {
    Operand minus_d = WIDE("neg.s64", d);
    Operand first =
        WIDE("cvt.rzi.u64.f64", DOUBLE("mul.rn.f64", DOUBLE("cvt.rn.f64.u64", n), inverse));
    Operand rest = WIDE("mad.lo.s64", first, minus_d, n);
    Operand second =
        WORD("cvt.u32.u64", floor_of_product(builder, DOUBLE("cvt.rn.f64.u64", rest), inverse));
    rest = WIDE("mad.lo.s64", WIDE("cvt.u64.u32", second), minus_d, rest);
    Operand lacks_one = TEST("setp.ge.u64", rest, d);
    if (opcode == OP_REM)
        return build_select(builder, TYPE_B64, lacks_one, WIDE("add.s64", rest, minus_d), rest);
    second = build_select(builder, TYPE_B32, lacks_one, WORD("add.s32", second, operand_integer(1)),
                          second);
    return WIDE("add.s64", first, WIDE("cvt.u64.u32", second));
}

static Operand divide_wide(const Builder *builder, const Reciprocal *reciprocal,
                           const Instr *division) {
    Type type = reciprocal->type;
    Operand n = division->operands[1], d = division->operands[2];
    Operand top = magnitude_of(builder, type, n), bottom = magnitude_of(builder, type, d);
    Operand result =
        divide_wide_naturals(builder, reciprocal->inverse, division->opcode, top, bottom);
    if (!type_is_signed(type))
        return result;
    Operand sign = division->opcode == OP_DIV ? WIDE("xor.b64", n, d) : n;
    Operand is_negative = TEST("setp.lt.s64", sign, operand_integer(0));
    return build_select(builder, TYPE_B64, is_negative, WIDE("neg.s64", result), result);
}

Operand reciprocal_divide(const Builder *builder, const Reciprocal *reciprocal,
                          const Instr *division, Widening widening) {
    unsigned bits = type_bits(reciprocal->type);
    Operand result = bits == 64 ? divide_wide(builder, reciprocal, division)
                                : divide_words(builder, reciprocal, division, widening);
    return build_select(builder, type_of_bits(bits), reciprocal->is_zero, operand_integer(-1),
                        result);
}
