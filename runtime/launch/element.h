// The types in which buffers are filled, shown and compared.
#pragma once

#include <stdint.h>

typedef enum { ELEMENT_UNSIGNED, ELEMENT_SIGNED, ELEMENT_FLOAT } ElementKind;

typedef struct {
    const char *name; // "u32", "bf16"
    ElementKind kind;
    unsigned bytes;
    int fraction_bits;
} Element;

const Element *element_named(const char *name); // may be NULL
double element_read(const Element *element, const void *from);
// Floats are rounded to nearest; integers are rounded down and wrap round.
void element_write(const Element *element, void *to, double value);
// "0x3fc00000 (1.5)".
char *element_text(const Element *element, const void *from);
