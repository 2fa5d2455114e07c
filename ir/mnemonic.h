// What an instruction's name says: its opcode, types, state space, modifiers and effects.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    TYPE_NONE,
    TYPE_PRED,
    TYPE_B8,
    TYPE_B16,
    TYPE_B32,
    TYPE_B64,
    TYPE_B128,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_S8,
    TYPE_S16,
    TYPE_S32,
    TYPE_S64,
    TYPE_F16,
    TYPE_F16X2,
    TYPE_BF16,
    TYPE_BF16X2,
    TYPE_F32,
    TYPE_F32X2,
    TYPE_F64,
    TYPE_COUNT
} Type;

typedef enum {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONST,
    SPACE_PARAM,
    SPACE_OTHER
} Space;

typedef enum {
    COMPARE_NONE,
    COMPARE_EQ,
    COMPARE_NE,
    COMPARE_LT,
    COMPARE_LE,
    COMPARE_GT,
    COMPARE_GE
} Compare;

typedef enum {
#define OPCODE(id, ...) OP_##id,
#include "ir/opcodes.def"
    OP_COUNT
} Opcode;

// An instruction with no effect computes its results from its operands alone and cannot fault.
typedef enum {
    EFFECT_READS = 1 << 0,      // memory
    EFFECT_WRITES = 1 << 1,     // memory
    EFFECT_ORDERS = 1 << 2,     // no memory access may cross it
    EFFECT_WARP = 1 << 3,       // exchanges data with, or waits for, other lanes
    EFFECT_ALIGNED = 1 << 4,    // every lane of the warp must execute this very instruction
    EFFECT_BARRIER = 1 << 5,    // waits for other warps
    EFFECT_STAYS = 1 << 6,      // hidden state (carry, clocks): may be guarded, never moved
    EFFECT_TERMINATES = 1 << 7, // ends a block
    EFFECT_OPAQUE = 1 << 8,     // never moved, guarded or cloned, and nothing crosses it
    EFFECT_ASYNC = 1 << 9,      // goes on using its registers after it has been issued
} Effect;

typedef enum {
    MOD_LO = 1 << 0,
    MOD_HI = 1 << 1,
    MOD_WIDE = 1 << 2,
    MOD_SAT = 1 << 3,
    MOD_FTZ = 1 << 4,
    MOD_RN = 1 << 5,
    MOD_DIRECTED = 1 << 6, // .rz, .rm or .rp
    MOD_APPROX = 1 << 7,   // .approx or .full
    MOD_NC = 1 << 8,
    MOD_UNI = 1 << 9,
    MOD_COMBINES = 1 << 10, // setp's .and, .or and .xor
    MOD_TO = 1 << 11,
    MOD_SYNC = 1 << 12,
    MOD_IDX = 1 << 13,
    MOD_OTHER = 1 << 14, // legal for the opcode, and of no interest beyond being there
} Modifier;

// Interned per module, so equal names are equal pointers.
typedef struct Mnemonic {
    const char *text; // "ld.global.nc.u32", without any spaces that the source had
    Opcode opcode;
    unsigned effects;
    unsigned modifiers;
    Type type;        // the first type named
    Type source_type; // the last type named
    Space space;
    Compare compare;
    unsigned vector;           // 1, 2, 4 or 8
    unsigned further_operands; // that its modifiers bring, beside the opcode's own
} Mnemonic;

// Fills in everything from `mnemonic->text`. An unknown opcode or modifier gives OP_OPAQUE.
void mnemonic_decode(Mnemonic *mnemonic);
bool mnemonic_has(const Mnemonic *mnemonic, const char *modifier);
// Whether so many comma-separated operands are legal. Any number is, for an opaque mnemonic.
bool mnemonic_takes(const Mnemonic *mnemonic, unsigned operands);

// Whether the first operand is written, and how it varies across a warp.
typedef enum { RESULT_NONE, RESULT_FOLLOWS, RESULT_UNIFORM, RESULT_VARIES } ResultKind;
ResultKind opcode_result(Opcode opcode);
unsigned opcode_effects(Opcode opcode);
// Roughly how many machine instructions an opcode becomes.
unsigned opcode_cost(Opcode opcode);

Type type_named(const char *name, size_t length);
const char *type_name(Type type);
unsigned type_bits(Type type);
bool type_is_integer(Type type); // untyped bits included
bool type_is_signed(Type type);
bool type_is_float(Type type);
Type type_of_bits(unsigned bits);
Space space_named(const char *name, size_t length);
