// Which memory accesses can touch the same bytes, by state space and by symbol. As in C, an
// address made by adding to a variable's address stays inside that variable.
#pragma once

#include "ir/analysis/values.h"

typedef struct Aliases Aliases;
Aliases *aliases_new(const Values *values);
void aliases_free(Aliases *aliases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aliases, aliases_free)

// At the address that one thread gives; 0 if that is not a plain count.
unsigned access_bytes(const Instr *access);
// Whether it reads memory, other than the constant bank.
bool access_waits(const Instr *instr);
// Whether nothing can write what the load reads while the kernel runs.
bool access_is_read_only(const Instr *load);
// The variable that the address points into, or NULL.
const Symbol *access_variable(const Aliases *aliases, const Instr *access);
// The register or constant that a plain ld or st moves.
static inline const Operand *access_datum(const Instr *instr) {
    return &instr->operands[instr->opcode == OP_ST];
}
// Programs often take a lock with no fence after it, and compilers let that work.
bool access_may_take_lock(const Instr *instr);
// Whether two accesses may touch the same bytes, in an order that the program can rely on.
bool aliases_may_meet(const Aliases *aliases, const Instr *a, const Instr *b);
// Whether `writer`, run by any thread at any time, may change what `load` reads.
bool aliases_may_write(const Aliases *aliases, const Instr *writer, const Instr *load);
