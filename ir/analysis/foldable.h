// Values that ptxas may compute in advance, in the code as it is or in a copy of one of its paths.
#pragma once

#include "ir/analysis/values.h"

typedef enum {
    FOLDS_NEVER,
    FOLDS_ALWAYS,
    FOLDS_ON_SOME_PATH, // copying that path, or unrolling a loop, makes it a constant
} Folding;

typedef struct Foldable Foldable;
Foldable *foldable_new(const Values *values);
void foldable_free(Foldable *foldable);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Foldable, foldable_free)

Folding foldable_operand(const Foldable *foldable, const Operand *operand);
