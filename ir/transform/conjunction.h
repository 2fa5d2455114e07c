// Builds a cheap predicate that implies a set of lifted predicates. It may be false although
// they all hold, so whoever branches on it needs a fallback.
//
//     x < n, x + 1 < n, ... x + 7 < n     =>  x + 7 < n and x <= x + 7 (no wrap-round)
//     x != n, x + 4 != n, x + 8 != n      =>  n - x > 8, unsigned
//     a == 0, b == 0, c == 0              =>  (a | b | c) == 0
#pragma once

#include "ir/transform/slice.h"

typedef struct Conjunction Conjunction;
Conjunction *conjunction_new(Slice *slice);
void conjunction_free(Conjunction *conjunction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conjunction, conjunction_free)

void conjunction_add(Conjunction *conjunction, Operand predicate);
Operand conjunction_build(Conjunction *conjunction);
