// Reads predicates back to the comparisons that they come from.
#pragma once

#include "ir/analysis/values.h"

// Holds when `left compare right`, on integers of `type`.
typedef struct {
    const Operand *left, *right;
    Compare compare;
    Type type;
} Comparison;

// Follows copies and negations. The predicate has the value `*sense` had on entry exactly when
// the result has the value that `*sense` has on return; the result's own "!" is accounted for.
const Value *condition_root(const Operand *predicate, bool *sense);
// The integer comparison that holds exactly when `predicate` is `sense`; a constant goes right.
bool condition_comparison(const Operand *predicate, bool sense, Comparison *comparison);
// Likewise for the result of a setp.
bool condition_of_setp(const Instr *setp, bool sense, Comparison *comparison);
Comparison condition_swapped(Comparison comparison);
// Whether it is a setp that asks only if an integer is 0.
bool condition_is_null_test(const Instr *instr);
