// Resolves the names of registers and symbols. A declaration shadows from its place onwards.
#pragma once

#include "ir/ir.h"

enum { SCOPE_MODULE, SCOPE_HEADER, SCOPE_BODY };

typedef struct Scopes Scopes;
Scopes *scopes_new(void);
void scopes_free(Scopes *scopes);

void scopes_push(Scopes *scopes);
void scopes_pop(Scopes *scopes);
unsigned scopes_depth(const Scopes *scopes);

// Names must outlive the scope. A register whose `name` is NULL will be given a fresh one.
void scopes_add_symbol(Scopes *scopes, const Symbol *symbol);
void scopes_add_register(Scopes *scopes, const char *name, Register reg);
void scopes_add_range(Scopes *scopes, const char *stem, uint64_t count, Register reg);
bool scopes_know(const Scopes *scopes, const char *name);

// A register joins `function` when it is first used, so huge ranges cost nothing.
// OPERAND_NONE if the name is unknown. `name` is changed during the call.
Operand scopes_resolve(Scopes *scopes, Function *function, char *name, size_t length);
