// Single-assignment values laid over the mutable registers. Afterwards Operand.value of every
// register operand in reachable code says which value it reads or writes.
#pragma once

#include "ir/analysis/cfg.h"

typedef enum {
    VALUE_INITIAL, // what the register held on entry
    VALUE_RESULT,
    VALUE_MERGE, // where paths with different values meet
} ValueKind;

typedef struct Use {
    struct Use *next;
    Instr *instr;
    Operand *operand; // a written one if `instr` may keep the value in that register
    Value *merge;     // in place of the two above
} Use;

struct Value {
    ValueKind kind;
    RegId reg;
    unsigned id; // rises through each block, merges first
    bool live;   // something with an effect depends on it
    const Node *node;
    Instr *instr;
    Value *previous;   // what a guarded or opaque write may leave in place
    Value **inputs;    // of a merge, by predecessor
    Value *next_merge; // in the same block
    Use *uses;         // by live instructions and merges
};

typedef struct {
    struct obstack arena;
    GPtrArray *all; // by id; a result comes after its operands
    Value **merges; // the first of each block, by Node.index
} Values;

// Whether values_new would place its merges in so many steps: about one for each input of each.
// They grow with the square of the depth of a nest. Asking takes no more steps than that.
bool values_fit(const Function *function, const Cfg *cfg, int64_t most_work);
Values *values_new(Function *function, const Cfg *cfg);
void values_free(Values *values);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Values, values_free)

// The unguarded instruction that gives this value alone, if it has this opcode.
const Instr *value_made_by(const Value *value, Opcode opcode);
// Whether every use names it outright, so that it could live in any register.
bool value_is_temporary(const Value *value);
// The operand that `operand` is a copy of, through any movs.
const Operand *value_source(const Operand *operand);
// Whether both are registers that hold copies of one value.
bool value_same(const Operand *a, const Operand *b);
bool value_constant(const Operand *operand, int64_t *number);
// Whether the instruction is plain integer arithmetic on registers of its own width.
bool value_is_integer_op(const Function *function, const Instr *instr);
// Whether it is computed, within a few dozen steps, from a name that starts with `prefix`.
bool value_depends_on_name(const Value *value, const char *prefix);
// Likewise for a load of anything but a parameter or a constant.
bool value_depends_on_load(const Operand *operand);
bool value_depends_on_lane(const Operand *operand); // on a thread's or a lane's number
