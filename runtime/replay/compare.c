#include "runtime/replay/compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

// Read as a float, a small integer is subnormal or, if it is negative, NaN.
static bool may_be_integer(double value) {
    return isnan(value) || (value != 0 && fabs(value) < FLT_MIN);
}

static bool is_close(const Element *element, bool is_guess, const void *left, const void *right,
                     double bound) {
    double a = element_read(element, left);
    double b = element_read(element, right);
    if (is_guess && (may_be_integer(a) || may_be_integer(b)))
        return false;
    if (!isfinite(a) || !isfinite(b))
        return isnan(a) && isnan(b);
    return fabs(a - b) <= bound * fmax(1, fmax(fabs(a), fabs(b)));
}

Difference *compare_buffers(const char *name, const Element *element, GBytes *expected,
                            GBytes *actual, const Tolerance *tolerance) {
    bool is_guess = !element;
    if (is_guess)
        element = tolerance ? tolerance->untyped : element_named("u32");
    size_t size = 0;
    const char *a = g_bytes_get_data(expected, &size);
    const char *b = g_bytes_get_data(actual, NULL);
    Difference *difference = NULL;
    for (size_t at = 0; at < size; at += element->bytes) {
        if (size - at < element->bytes)
            element = element_named("u8");
        if (memcmp(a + at, b + at, element->bytes) == 0 ||
            (tolerance && element->kind == ELEMENT_FLOAT &&
             is_close(element, is_guess, a + at, b + at, tolerance->bound)))
            continue;
        if (!difference) {
            difference = g_new(Difference, 1);
            *difference = (Difference){.buffer = g_strdup(name),
                                       .offset = at,
                                       .expected = element_text(element, a + at),
                                       .actual = element_text(element, b + at)};
        }
        difference->count++;
    }
    return difference;
}

void difference_free(Difference *difference) {
    if (!difference)
        return;
    g_free(difference->buffer);
    g_free(difference->expected);
    g_free(difference->actual);
    g_free(difference);
}

char *difference_text(const Difference *difference) {
    return g_strdup_printf("buffer %s, offset %" PRIu64 ": %s against %s; %" PRIu64 " %s",
                           difference->buffer, difference->offset, difference->expected,
                           difference->actual, difference->count,
                           difference->count == 1 ? "element differs" : "elements differ");
}

uint64_t compare_hash(GBytes *bytes) {
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ data[i]) * 0x100000001b3;
    return hash;
}

#define DIFFERENCE_FIELDS "{ss sI sI ss ss}"

json_t *difference_to_json(const Difference *difference) {
    if (!difference)
        return json_null();
    return json_pack(DIFFERENCE_FIELDS, "buffer", difference->buffer, "offset",
                     (json_int_t)difference->offset, "count", (json_int_t)difference->count,
                     "expected", difference->expected, "actual", difference->actual);
}

Difference *difference_from_json(json_t *json) {
    const char *buffer = NULL;
    const char *expected = NULL;
    const char *actual = NULL;
    json_int_t offset = 0;
    json_int_t count = 0;
    if (json_unpack(json, DIFFERENCE_FIELDS, "buffer", &buffer, "offset", &offset, "count", &count,
                    "expected", &expected, "actual", &actual) != 0)
        return NULL;
    Difference *difference = g_new(Difference, 1);
    *difference = (Difference){g_strdup(buffer), (uint64_t)offset, (uint64_t)count,
                               g_strdup(expected), g_strdup(actual)};
    return difference;
}
