// How an integer or an address differs from lane to lane, and which argument it points into.
// Wrapping is ignored, so this serves for estimates only.
#pragma once

#include "ir/analysis/analyses.h"
#include "ir/launch_facts.h"

typedef enum {
    PATTERN_UNSEEN,
    PATTERN_FIXED,   // for the whole launch
    PATTERN_UNIFORM, // across a warp
    PATTERN_STEPPED, // each lane has the same amount more than the one before
    PATTERN_IRREGULAR,
} PatternKind;

typedef enum { BASE_NONE, BASE_WIDE_ARGUMENT, BASE_POINTER } BaseKind;

typedef struct {
    PatternKind kind;
    double number; // the fixed value, or the step; NAN if only a launch would tell
    BaseKind base_kind;
    Quantity base;
} Pattern;

// What is known of a launch. `read` says whether it knows the quantity.
typedef struct {
    bool (*read)(const void *launch, const Quantity *quantity, int64_t *number);
    const void *launch; // NULL: nothing is known
} KnownLaunch;

// By Value.id. Free it with g_free.
Pattern *patterns_find(Analyses *analyses, KnownLaunch known);
Pattern pattern_of(const Pattern *patterns, const Operand *operand);

static inline bool patterns_share_base(const Pattern *a, const Pattern *b) {
    return a->base_kind && b->base_kind && quantity_equal(&a->base, &b->base);
}
