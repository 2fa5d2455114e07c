#include "ir/transform/fast_paths.h"

#include "ir/features.h"

// 2^-50. While dividends and results stay above it, no step
// of a fast path underflows. An overflow, a zero or denormal divisor or a negative root ends in
// NaN, which fails the check too.
static const char threshold[] = "0f26800000";
static const char one[] = "0f3F800000", half[] = "0f3F000000";
static const char double_one[] = "0d3FF0000000000000";

bool has_fast_path(const Instr *instr) {
    unsigned sources = instr->opcode == OP_DIV ? 2 : 1;
    Type type = instr->mnemonic->type;
    return ir_has_slow_path(instr) &&
           (type == TYPE_F32 || (type == TYPE_F64 && instr->opcode != OP_SQRT)) &&
           instr->opcode != OP_REM && (instr->mnemonic->modifiers & ~MOD_FTZ) == MOD_RN &&
           !instr->effects && !ir_is_guarded(instr) && instr->operand_count == sources + 1 &&
           instr->operands[0].kind == OPERAND_REGISTER;
}

#define FLOAT(mnemonic, ...) BUILD_RESULT(builder, TYPE_F32, mnemonic, __VA_ARGS__)

// Lowers `least` to the value's magnitude; a NaN sticks.
static void include_in_check(const Builder *builder, Operand least, Operand value) {
    Operand magnitude = FLOAT("abs.f32", value);
    if (feature_is_available(builder->function->module, FEATURE_MIN_NAN)) {
        BUILD(builder, "min.NaN.f32", least, least, magnitude);
        return;
    }
    Operand passes =
        BUILD_RESULT(builder, TYPE_PRED, "setp.ge.f32", magnitude, operand_float(threshold));
    BUILD(builder, "selp.f32", least, least, build_zero(TYPE_F32), passes);
}

static Operand build_reciprocal(const Builder *builder, Operand x) {
    Operand guess = FLOAT("rcp.approx.ftz.f32", x);
    Operand error = FLOAT("fma.rn.f32", FLOAT("neg.f32", x), guess, operand_float(one));
    return FLOAT("fma.rn.f32", guess, error, guess);
}

static Operand build_quotient(const Builder *builder, Operand a, Operand b) {
    Operand reciprocal = build_reciprocal(builder, b), guess = FLOAT("mul.rn.f32", a, reciprocal);
    return FLOAT("fma.rn.f32", reciprocal, FLOAT("fma.rn.f32", FLOAT("neg.f32", b), guess, a),
                 guess);
}

// The flush makes a denormal of either sign end in NaN.
static Operand build_root(const Builder *builder, Operand x) {
    Operand inverse = FLOAT("rsqrt.approx.ftz.f32", x), guess = FLOAT("mul.rn.ftz.f32", x, inverse);
    Operand error = FLOAT("fma.rn.f32", FLOAT("neg.f32", guess), guess, x);
    return FLOAT("fma.rn.f32", error, FLOAT("mul.rn.f32", inverse, operand_float(half)), guess);
}

static Operand build_single(const Builder *builder, const Instr *instr, bool has_large_divisor,
                            Operand least) {
    Operand x = instr->operands[1], result;
    if (instr->opcode == OP_DIV) {
        // A quotient that passes vouches for the dividend if the divisor is not small.
        if (!has_large_divisor)
            include_in_check(builder, least, x);
        result = build_quotient(builder, x, instr->operands[2]);
    } else {
        result = instr->opcode == OP_RCP ? build_reciprocal(builder, x) : build_root(builder, x);
    }
    include_in_check(builder, least, result);
    return result;
}

// Doubles

#define DOUBLE(mnemonic, ...) BUILD_RESULT(builder, TYPE_F64, mnemonic, __VA_ARGS__)

// Read as a float, it is NaN for an infinity, a NaN and the largest numbers.
static Operand high_word(const Builder *builder, Operand x) {
    Operand bits = BUILD_RESULT(builder, TYPE_B64, "shr.b64", x, operand_integer(32));
    return BUILD_RESULT(builder, TYPE_B32, "cvt.u32.u64", bits);
}

// The steps are those of ptxas's own fast path, down to the last bit of the first guess. They hang
// on the divisor alone, so ptxas shares them and takes them out of loops.
static Operand build_double_reciprocal(const Builder *builder, Operand b) {
    Operand unit = operand_float(double_one), minus = DOUBLE("neg.f64", b);
    Operand guess = build_pair(builder, TYPE_F64, operand_integer(1),
                               high_word(builder, DOUBLE("rcp.approx.ftz.f64", b)));
    Operand error = DOUBLE("fma.rn.f64", minus, guess, unit);
    guess = DOUBLE("fma.rn.f64", guess, DOUBLE("fma.rn.f64", error, error, error), guess);
    return DOUBLE("fma.rn.f64", guess, DOUBLE("fma.rn.f64", minus, guess, unit), guess);
}

// Scaled by 2^70, it passes from 2^-967 on: nearly wherever ptxas's own test does.
static Operand build_measure(const Builder *builder, Operand x, Operand excuse) {
    return FLOAT("fma.rn.f32", FLOAT("abs.f32", high_word(builder, x)), operand_float("0f62800000"),
                 excuse);
}

// A zero dividend passes too, for which the first product is the result, with the right sign.
static Operand build_double(const Builder *builder, const Instr *instr, Operand least) {
    bool divides = instr->opcode == OP_DIV;
    Operand a =
        build_copy(builder, TYPE_F64, divides ? instr->operands[1] : operand_float(double_one));
    Operand b = build_copy(builder, TYPE_F64, instr->operands[1 + divides]);
    Operand reciprocal = build_double_reciprocal(builder, b);
    Operand guess = DOUBLE("mul.rn.f64", a, reciprocal);
    Operand rest = DOUBLE("fma.rn.f64", DOUBLE("neg.f64", b), guess, a);
    Operand result = DOUBLE("fma.rn.f64", reciprocal, rest, guess);
    Operand is_zero = BUILD_RESULT(builder, TYPE_PRED, "setp.eq.f64", a, build_zero(TYPE_F64));
    Operand excuse = FLOAT("selp.f32", operand_float(one), build_zero(TYPE_F32), is_zero);
    include_in_check(builder, least, build_measure(builder, a, excuse));
    // A divisor whose reciprocal may be flushed makes this NaN.
    excuse = FLOAT("fma.rn.f32", high_word(builder, b), build_zero(TYPE_F32), excuse);
    include_in_check(builder, least, build_measure(builder, result, excuse));
    return DOUBLE("selp.f64", guess, result, is_zero);
}

Operand fast_paths_begin(const Builder *builder) {
    return build_copy(builder, TYPE_F32, operand_float(one));
}

void fast_paths_take(Function *function, Instr *instr, bool has_large_divisor, Operand least) {
    Builder builder = build_before(function, instr);
    build_move(&builder, instr->operands[0].reg,
               instr->mnemonic->type == TYPE_F64
                   ? build_double(&builder, instr, least)
                   : build_single(&builder, instr, has_large_divisor, least));
    ir_remove(instr);
}

Operand fast_paths_were_exact(const Builder *builder, Operand least) {
    return BUILD_RESULT(builder, TYPE_PRED, "setp.ge.f32", least, operand_float(threshold));
}
