// Makes instructions at a cursor.
#pragma once

#include "ir/ir.h"

typedef struct {
    Function *function;
    Block *block;
    Instr *before;       // NULL: at the block's end
    const Instr *origin; // lends its source position to what is built; may be NULL
} Builder;

static inline Builder build_before(Function *function, Instr *instr) {
    return (Builder){function, instr->block, instr, instr};
}

// After everything but the terminator.
static inline Builder build_at_end(Function *function, Block *block) {
    return (Builder){function, block, ir_terminator(block), block->last};
}

static inline Operand operand_register(RegId reg) {
    return (Operand){.kind = OPERAND_REGISTER, .reg = reg};
}

static inline Operand operand_integer(int64_t number) {
    return (Operand){.kind = OPERAND_INTEGER, .number = number};
}

static inline Operand operand_float(const char *text) {
    return (Operand){.kind = OPERAND_FLOAT, .text = text};
}

static inline Operand operand_address(Operand base, int64_t offset) {
    base.form = FORM_ADDRESS;
    base.number += offset;
    return base;
}

// Of a predicate: a register, or the constants 0 and 1.
Operand operand_not(Operand predicate);
// The same register or constant, fit for use in any other instruction.
Operand operand_plain(Operand operand);
bool operand_equal(const Operand *a, const Operand *b);

// Inserts `instr`, which keeps its own position in the source.
Instr *build_insert(const Builder *builder, Instr *instr);
// Each operand takes a slot of its own.
Instr *build_instr(const Builder *builder, const char *mnemonic, const Operand *operands,
                   unsigned count);
// Likewise, with a new register of `type` as the first operand, which is returned.
Operand build_result(const Builder *builder, Type type, const char *mnemonic,
                     const Operand *sources, unsigned count);

#define OPERANDS(...) (const Operand[]){__VA_ARGS__}, G_N_ELEMENTS(((const Operand[]){__VA_ARGS__}))
#define BUILD(builder, mnemonic, ...) build_instr(builder, mnemonic, OPERANDS(__VA_ARGS__))
#define BUILD_RESULT(builder, type, mnemonic, ...)                                                 \
    build_result(builder, type, mnemonic, OPERANDS(__VA_ARGS__))

// "add" and TYPE_S32 give "add.s32", which lives as long as the module.
const char *build_typed(const Builder *builder, const char *stem, Type type);
// The type by which mov and selp handle a register.
Type build_moved_as(Type type);
Instr *build_move(const Builder *builder, RegId target, Operand source);
void build_clear(const Builder *builder, RegId target);
Operand build_copy(const Builder *builder, Type type, Operand source);
// Reads a 32-bit special register.
Operand build_special(const Builder *builder, const char *name);
// A 64-bit register made of two words.
Operand build_pair(const Builder *builder, Type type, Operand low, Operand high);
Operand build_zero(Type type);
// These fold constant predicates, and so may build nothing.
Operand build_and(const Builder *builder, Operand a, Operand b);
Operand build_or(const Builder *builder, Operand a, Operand b);
Operand build_select(const Builder *builder, Type type, Operand predicate, Operand a, Operand b);

// Ends the builder's block, which must have no terminator. `predicate` may be a constant.
void build_branch(const Builder *builder, Operand predicate, bool uniform, Block *taken,
                  Block *otherwise);
// Replaces the block's bra, if it has one, by a plain edge.
void build_jump(Block *block, Block *target);
