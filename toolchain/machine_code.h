// As much of the machine code as tells how floats are computed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MACHINE_INSTRUCTION_BYTES = 16 };

typedef enum {
    ARITHMETIC_NONE,
    ARITHMETIC_ADD,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_FUSED,
    ARITHMETIC_SPECIAL, // the special-function unit
    ARITHMETIC_COUNT
} Arithmetic;

bool machine_code_is_known(unsigned sm);
Arithmetic machine_code_arithmetic(const uint8_t instruction[MACHINE_INSTRUCTION_BYTES]);
