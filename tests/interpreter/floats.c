// Floating-point instructions. Narrow types compute in double, which is wide enough for rounding
// twice to be harmless. Approximate instructions give the correctly rounded result.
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

static uint64_t rounded(const Form *form, double value) {
    if (form->flags & FLAG_SAT)
        value = value > 0 ? fmin(value, 1) : 0;
    return flushed(form, form->types[0], float_to_bits(form->types[0], value));
}

unsigned float_compare(const Op *op, uint64_t a, uint64_t b) {
    double x = operand(op->form, op->in[0].type, a), y = operand(op->form, op->in[1].type, b);
    return x < y ? IS_LESS : x > y ? IS_GREATER : x == y ? IS_EQUAL : IS_UNORDERED;
}

static double fused(Scalar type, double x, double y, double z) {
    return type.bits == 32 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
}

// Unlike fmin, it orders the two zeros.
static double smaller(double x, double y) {
    return isnan(y) || x < y || (x == y && signbit(x)) ? x : y;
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
        return rounded(form, to.bits == 32 ? (float)exact : (double)exact);
    }
    double value = operand(form, from, bits);
    if (form->flags & FLAG_INTEGRAL)
        value = nearbyint(value);
    return to.kind < KIND_FLOAT ? to_integer(to, value) : rounded(form, value);
}

#define X operand(form, type, a)
#define Y operand(form, type, b)
#define Z operand(form, type, c)
#define FLOATWISE(name, expression) LANEWISE(name, rounded(form, expression))

FLOATWISE(add, X + Y)
FLOATWISE(subtract, X - Y)
FLOATWISE(multiply, (X * Y))
FLOATWISE(multiply_add, fused(type, X, Y, Z))
FLOATWISE(divide, X / Y)
FLOATWISE(reciprocal, 1 / X)
FLOATWISE(root, sqrt(X))
FLOATWISE(reciprocal_root, 1 / sqrt(X))
FLOATWISE(negate, -X)
FLOATWISE(absolute, fabs(X))
FLOATWISE(copy_sign, copysign(Y, X))
FLOATWISE(minimum, smaller(X, Y))
FLOATWISE(maximum, -smaller(-X, -Y))
FLOATWISE(strict_minimum, isunordered(X, Y) ? NAN : smaller(X, Y))
FLOATWISE(strict_maximum, isunordered(X, Y) ? NAN : -smaller(-X, -Y))
FLOATWISE(power_of_two, exp2(X))
FLOATWISE(logarithm, log2(X))
FLOATWISE(sine, sin(X))
FLOATWISE(cosine, cos(X))
FLOATWISE(hyperbolic_tangent, tanh(X))
LANEWISE(convert, converted(form, a))
FLOATWISE(signed_multiply_add, fused(type, (op->product_sign * X), Y, (op->addend_sign * Z)))

void float_multiply_keeping_factors(Warp *warp, const Op *op, LaneMask lanes) {
    for (unsigned i = 0; i < 2; i++)
        FOR_EACH_LANE (lane, lanes)
            warp->rows[op->out[i + 1]][lane] = warp->rows[op->in[i].row][lane];
    multiply(warp, op, lanes);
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
    {"cvt", ON_FLOATS, "=s", .execute = convert},
    {0},
};
