#include "runtime/launch/element.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static const Element elements[] = {
    {"u8", ELEMENT_UNSIGNED, 1, 0},  {"u16", ELEMENT_UNSIGNED, 2, 0},
    {"u32", ELEMENT_UNSIGNED, 4, 0}, {"u64", ELEMENT_UNSIGNED, 8, 0},
    {"s8", ELEMENT_SIGNED, 1, 0},    {"s16", ELEMENT_SIGNED, 2, 0},
    {"s32", ELEMENT_SIGNED, 4, 0},   {"s64", ELEMENT_SIGNED, 8, 0},
    {"f16", ELEMENT_FLOAT, 2, 10},   {"bf16", ELEMENT_FLOAT, 2, 7},
    {"f32", ELEMENT_FLOAT, 4, 23},   {"f64", ELEMENT_FLOAT, 8, 52},
};

const Element *element_named(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        if (strcmp(elements[i].name, name) == 0)
            return &elements[i];
    }
    return NULL;
}

static uint64_t bits_at(const Element *element, const void *from) {
    uint64_t bits = 0;
    memcpy(&bits, from, element->bytes);
    return bits;
}

static uint64_t sign_bit(const Element *element) {
    return (uint64_t)1 << (8 * element->bytes - 1);
}

static int64_t sign_extended(const Element *element, uint64_t bits) {
    return (int64_t)((bits ^ sign_bit(element)) - sign_bit(element));
}

static int exponent_bias(const Element *element) {
    return (int)((sign_bit(element) >> element->fraction_bits) / 2) - 1;
}

static uint64_t infinity_bits(const Element *element) {
    return sign_bit(element) - ((uint64_t)1 << element->fraction_bits);
}

static double decode_magnitude(const Element *element, uint64_t bits) {
    if (bits >= infinity_bits(element))
        return bits == infinity_bits(element) ? INFINITY : NAN;
    // Subnormals have the scale of exponent 1, and no leading bit.
    int exponent = MAX((int)(bits >> element->fraction_bits), 1);
    uint64_t significand = bits - ((uint64_t)(exponent - 1) << element->fraction_bits);
    return ldexp((double)significand, exponent - exponent_bias(element) - element->fraction_bits);
}

static uint64_t encode_magnitude(const Element *element, double value) {
    if (!isfinite(value))
        return isinf(value) ? infinity_bits(element) : sign_bit(element) - 1;
    int bias = exponent_bias(element);
    int exponent = value > 0 ? MAX(ilogb(value) + bias, 1) : 1;
    double significand = nearbyint(ldexp(value, element->fraction_bits + bias - exponent));
    uint64_t bits = ((uint64_t)(exponent - 1) << element->fraction_bits) + (uint64_t)significand;
    return MIN(bits, infinity_bits(element));
}

double element_read(const Element *element, const void *from) {
    uint64_t bits = bits_at(element, from);
    if (element->kind == ELEMENT_UNSIGNED)
        return (double)bits;
    if (element->kind == ELEMENT_SIGNED)
        return (double)sign_extended(element, bits);
    double magnitude = decode_magnitude(element, bits & ~sign_bit(element));
    return bits & sign_bit(element) ? -magnitude : magnitude;
}

void element_write(const Element *element, void *to, double value) {
    uint64_t bits = 0;
    if (element->kind == ELEMENT_FLOAT) {
        bits = encode_magnitude(element, fabs(value)) | (signbit(value) ? sign_bit(element) : 0);
    } else if (isfinite(value)) {
        bits = (uint64_t)fmod(fabs(floor(value)), 0x1p64);
        bits = value < 0 ? -bits : bits;
    }
    memcpy(to, &bits, element->bytes);
}

char *element_text(const Element *element, const void *from) {
    uint64_t bits = bits_at(element, from);
    g_autofree char *value =
        element->kind == ELEMENT_UNSIGNED ? g_strdup_printf("%" PRIu64, bits)
        : element->kind == ELEMENT_SIGNED
            ? g_strdup_printf("%" PRId64, sign_extended(element, bits))
            : g_strdup_printf("%.*g", element->bytes == 8 ? 17 : 9, element_read(element, from));
    return g_strdup_printf("0x%0*" PRIx64 " (%s)", 2 * (int)element->bytes, bits, value);
}
