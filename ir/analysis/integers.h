// Integers of a given width, held in 64 bits.
#pragma once

#include "ir/mnemonic.h"

static inline uint64_t low_bits(unsigned count) {
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

static inline int64_t sign_extend(int64_t number, unsigned bits) {
    uint64_t kept = low_bits(bits), sign = kept ^ (kept >> 1);
    return (int64_t)((((uint64_t)number & kept) ^ sign) - sign);
}

// The number as an instruction of this type reads it.
static inline int64_t type_extend(Type type, int64_t number) {
    return type_is_signed(type) ? sign_extend(number, type_bits(type))
                                : (int64_t)((uint64_t)number & low_bits(type_bits(type)));
}

// Of 16, 32 or 64 bits.
static inline Type signed_type(unsigned bits) {
    return bits == 16 ? TYPE_S16 : bits == 32 ? TYPE_S32 : TYPE_S64;
}
