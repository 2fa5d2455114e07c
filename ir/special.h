// Special registers whose value is fixed for the life of a thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    bool same_in_block;
    uint32_t min, max;
} SpecialRegister;

// NULL for %clock and others that vary between reads, and for names unknown to us.
const SpecialRegister *special_register(const char *name);
