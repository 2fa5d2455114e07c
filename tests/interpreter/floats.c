// Floating-point instructions. Narrow types compute in double, which is wide enough for rounding
// twice to be harmless. Approximate instructions give the correctly rounded result, but
// for the reciprocal of a double, which sees and gives only high words.
#include <math.h>

#include "tests/interpreter/machine.h"

typedef union {
    float value;
    uint32_t bits;
} Single;

typedef union {
    double value;
    uint64_t bits;
} Double;

static int fraction_bits(Scalar type) {
    return type.kind == KIND_BRAIN_FLOAT ? 7 : 10;
}

static double from_half(Scalar type, uint64_t bits) {
    int fraction = fraction_bits(type), top = (1 << (15 - fraction)) - 1;
    int exponent = (int)(bits >> fraction) & top, mantissa = (int)bits & ((1 << fraction) - 1);
    double magnitude = mantissa ? NAN : INFINITY;
    if (exponent != top)
        magnitude =
            ldexp(mantissa + (exponent ? 1 << fraction : 0), MAX(exponent, 1) - top / 2 - fraction);
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint64_t to_half(Scalar type, double value) {
    int fraction = fraction_bits(type), top = (1 << (15 - fraction)) - 1;
    uint64_t sign = signbit(value) ? 0x8000 : 0, infinity = (uint64_t)top << fraction;
    if (value == 0 || isinf(value))
        return sign | (value == 0 ? 0 : infinity);
    int exponent = MAX(ilogb(value) + top / 2, 1);
    uint64_t units = (uint64_t)fabs(nearbyint(ldexp(value, fraction + top / 2 - exponent)));
    return sign | MIN(((uint64_t)(exponent - 1) << fraction) + units, infinity);
}

double float_from_bits(Scalar type, uint64_t bits) {
    if (type.bits == 32)
        return (Single){.bits = (uint32_t)bits}.value;
    return type.bits == 64 ? (Double){.bits = bits}.value : from_half(type, bits & 0xffff);
}

uint64_t float_to_bits(Scalar type, double value) {
    if (isnan(value))
        return low_bits(type.bits - 1U);
    if (type.bits == 32)
        return (Single){.value = (float)value}.bits;
    return type.bits == 64 ? (Double){.value = value}.bits : to_half(type, value);
}

static uint64_t flushed(const Form *form, Scalar type, uint64_t bits) {
    bool subnormal = type.bits == 32 && !(bits & 0x7f800000);
    return subnormal && (form->flags & FLAG_FTZ) ? bits & 0x80000000 : bits;
}

static double operand(const Form *form, Scalar type, uint64_t bits) {
    return float_from_bits(type, flushed(form, type, bits));
}

static bool is_pair(Scalar type) {
    return type.kind >= KIND_FLOAT_PAIR;
}

static Scalar element_of(Scalar type) {
    Scalar half = {16, type.kind == KIND_FLOAT_PAIR ? KIND_FLOAT : KIND_BRAIN_FLOAT};
    return is_pair(type) ? half : type;
}

static uint64_t rounded(const Form *form, double value) {
    Scalar type = element_of(form->types[0]);
    if (form->flags & FLAG_SAT)
        value = value > 0 ? fmin(value, 1) : 0;
    return flushed(form, type, float_to_bits(type, value));
}

unsigned float_compare(const Op *op, uint64_t a, uint64_t b) {
    double x = operand(op->form, op->in[0].type, a), y = operand(op->form, op->in[1].type, b);
    return x < y ? IS_LESS : x > y ? IS_GREATER : x == y ? IS_EQUAL : IS_UNORDERED;
}

static double fused(const Op *op, double x, double y, double z) {
    return element_of(op->form->types[0]).bits == 32 ? fmaf((float)x, (float)y, (float)z)
                                                     : fma(x, y, z);
}

// Unlike fmin, it orders the two zeros.
static double smaller(double x, double y) {
    return isnan(y) || x < y || (x == y && signbit(x)) ? x : y;
}

static double high_word_of(double x) {
    return (Double){.bits = (Double){.value = x}.bits >> 32 << 32}.value;
}

static uint64_t to_integer(Scalar type, double value) {
    if (isnan(value))
        return type.bits == 64 ? (uint64_t)1 << 63 : 0;
    bool is_signed = type.kind == KIND_SIGNED;
    uint64_t most = low_bits(type.bits - is_signed);
    double limit = ldexp(1, type.bits - is_signed);
    if (value >= limit)
        return most;
    if (value <= (is_signed ? -limit : 0))
        return is_signed ? ~most : 0;
    return is_signed ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t converted(const Form *form, uint64_t bits) {
    Scalar to = form->types[0], from = form->types[1];
    if (from.kind < KIND_FLOAT) {
        long double exact = from.kind == KIND_SIGNED ? (long double)(int64_t)bits : bits;
        return rounded(form, element_of(to).bits == 32 ? (float)exact : (double)exact);
    }
    double value = operand(form, from, bits);
    if (form->flags & FLAG_INTEGRAL)
        value = nearbyint(value);
    return to.kind < KIND_FLOAT ? to_integer(to, value) : rounded(form, value);
}

typedef double Arithmetic(const Op *op, double x, double y, double z);

// ptxas's result is not the hardware's. The last bit stands for that, except at a power of two.
static uint64_t as_folded(Scalar type, uint64_t bits) {
    int exponent = 0;
    double value = float_from_bits(type, bits);
    return bits ^ (isnormal(value) && fabs(frexp(value, &exponent)) != 0.5);
}

static inline uint64_t apply(const Op *op, Arithmetic *arithmetic, uint64_t a, uint64_t b,
                             uint64_t c) {
    const Form *form = op->form;
    Scalar type = element_of(form->types[0]);
    uint64_t result = 0;
    for (unsigned at = 0; at < form->types[0].bits; at += type.bits) {
        uint64_t bits =
            rounded(form, arithmetic(op, operand(form, type, a >> at), operand(form, type, b >> at),
                                     operand(form, type, c >> at)));
        result |= (op->folded ? as_folded(type, bits) : bits) << at;
    }
    return result;
}

#define FLOATWISE(name, expression)                                                                \
    static double name##_value(G_GNUC_UNUSED const Op *op, double x, G_GNUC_UNUSED double y,       \
                               G_GNUC_UNUSED double z) {                                           \
        return (expression);                                                                       \
    }                                                                                              \
    LANEWISE(name, apply(op, name##_value, a, b, c))

FLOATWISE(add, x + y)
FLOATWISE(subtract, x - y)
FLOATWISE(multiply, (x * y))
FLOATWISE(multiply_add, fused(op, x, y, z))
FLOATWISE(divide, x / y)
FLOATWISE(reciprocal, 1 / x)
FLOATWISE(gross_reciprocal, high_word_of(1 / high_word_of(x)))
FLOATWISE(root, sqrt(x))
FLOATWISE(reciprocal_root, 1 / sqrt(x))
FLOATWISE(negate, -x)
FLOATWISE(absolute, fabs(x))
FLOATWISE(copy_sign, copysign(y, x))
FLOATWISE(minimum, smaller(x, y))
FLOATWISE(maximum, -smaller(-x, -y))
FLOATWISE(strict_minimum, isunordered(x, y) ? NAN : smaller(x, y))
FLOATWISE(strict_maximum, isunordered(x, y) ? NAN : -smaller(-x, -y))
FLOATWISE(power_of_two, exp2(x))
FLOATWISE(logarithm, log2(x))
FLOATWISE(sine, sin(x))
FLOATWISE(cosine, cos(x))
FLOATWISE(hyperbolic_tangent, tanh(x))
LANEWISE(convert, converted(form, a))
LANEWISE(convert_pair, converted(form, a) << 16 | converted(form, b))
FLOATWISE(signed_multiply_add, fused(op, (op->product_sign * x), y, (op->addend_sign * z)))

// An approximate quotient is the product with a reciprocal.
void float_multiply_keeping_factors(Warp *warp, const Op *op, LaneMask lanes) {
    FOR_EACH_LANE (lane, lanes) {
        uint64_t second = source_value(warp, &op->in[1], lane);
        bool divides = op->form->flags & FLAG_APPROXIMATE;
        warp->rows[op->out[1]][lane] = source_value(warp, &op->in[0], lane);
        warp->rows[op->out[2]][lane] = divides ? apply(op, reciprocal_value, second, 0, 0) : second;
    }
    op->form->semantics->execute(warp, op, lanes);
}

void float_fused_sum(Warp *warp, const Op *op, LaneMask lanes) {
    signed_multiply_add(warp, op, lanes);
}

const Semantics float_semantics[] = {
    {"add", ON_FLOATS, "=tt", .execute = add},
    {"sub", ON_FLOATS, "=tt", .execute = subtract},
    {"mul", ON_FLOATS, "=tt", .execute = multiply},
    {"fma", ON_FLOATS, "=ttt", .execute = multiply_add},
    {"mad", ON_FLOATS, "=ttt", .execute = multiply_add},
    {"div", ON_FLOATS, "=tt", .execute = divide},
    {"rcp.approx.ftz.f64", ON_FLOATS, "=t", .execute = gross_reciprocal},
    {"rcp", ON_FLOATS, "=t", .execute = reciprocal},
    {"sqrt", ON_FLOATS, "=t", .execute = root},
    {"rsqrt", ON_FLOATS, "=t", .execute = reciprocal_root},
    {"neg", ON_FLOATS, "=t", .execute = negate},
    {"abs", ON_FLOATS, "=t", .execute = absolute},
    {"copysign", ON_FLOATS, "=tt", .execute = copy_sign},
    {"min.NaN", ON_FLOATS, "=tt", .execute = strict_minimum},
    {"max.NaN", ON_FLOATS, "=tt", .execute = strict_maximum},
    {"min", ON_FLOATS, "=tt", .execute = minimum},
    {"max", ON_FLOATS, "=tt", .execute = maximum},
    {"ex2", ON_FLOATS, "=t", .execute = power_of_two},
    {"lg2", ON_FLOATS, "=t", .execute = logarithm},
    {"sin", ON_FLOATS, "=t", .execute = sine},
    {"cos", ON_FLOATS, "=t", .execute = cosine},
    {"tanh", ON_FLOATS, "=t", .execute = hyperbolic_tangent},
    {"cvt.f16x2", ON_FLOATS, "=ss", .execute = convert_pair},
    {"cvt.bf16x2", ON_FLOATS, "=ss", .execute = convert_pair},
    {"cvt", ON_FLOATS, "=s", .execute = convert},
    {0},
};
