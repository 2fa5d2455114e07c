// Comparison of a buffer's two outcomes.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "runtime/launch/element.h"

// Floats agree if |a - b| <= bound * max(1, |a|, |b|), or if both are NaN.
typedef struct {
    double bound;
    const Element *untyped; // how to read a buffer that has no type of its own
    bool in_any_order;      // in place of those: a buffer may hold the same words in another order
} Tolerance;

typedef struct {
    char *buffer;
    uint64_t offset; // in bytes, of the first element that differs
    uint64_t count;  // of elements that differ
    char *expected, *actual;
} Difference;

// NULL if they agree. `element` and `tolerance` may be NULL; the two sizes are equal.
Difference *compare_buffers(const char *name, const Element *element, GBytes *expected,
                            GBytes *actual, const Tolerance *tolerance);
void difference_free(Difference *difference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Difference, difference_free)
// "buffer out, offset 12: 0x00000005 (5) against 0x00000006 (6); 3 elements differ".
char *difference_text(const Difference *difference);
// NULL and null stand for each other.
json_t *difference_to_json(const Difference *difference);
Difference *difference_from_json(json_t *json);

// 64-bit FNV-1a.
uint64_t compare_hash(GBytes *bytes);
