// Bounds and alignment of integers and of offsets from symbols.
//
// Only loop exit tests are taken into account, never the branches round a value. A range thus
// holds even where its instruction is run on a path that would have skipped it. In a version of the
// kernel, the facts of that version are too.
#pragma once

#include "ir/analysis/condition.h"

typedef struct {
    const Symbol *base; // if set, the rest describes the offset from it
    int64_t min, max;   // as signed numbers
    unsigned zeros;     // how many low bits are zero; valid even if the bounds are not known
    bool known;
    bool is_power_of_two; // by a fact of the launch
} Range;

// Not known, if it does not fit.
Range range_between(int64_t min, int64_t max, unsigned zeros);

// Known, and no offset from a symbol.
static inline bool range_is_number(Range range) {
    return range.known && !range.base;
}

static inline bool range_is_natural(Range range) {
    return range_is_number(range) && range.min >= 0;
}

static inline bool range_is_constant(Range range) {
    return range_is_number(range) && range.min == range.max;
}

typedef struct Ranges Ranges;
Ranges *ranges_new(const Function *function, const Values *values);
void ranges_free(Ranges *ranges);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranges, ranges_free)

Range range_of(const Ranges *ranges, const Operand *operand, unsigned bits);
Range range_of_address(const Ranges *ranges, const Operand *address); // with its offset
bool ranges_imply(const Ranges *ranges, Comparison comparison);
// For trying out what would follow from other ranges: where a value's is kept, and what it is by
// those of its operands.
Range *ranges_slot(Ranges *ranges, const Value *value);
Range ranges_evaluate(const Ranges *ranges, const Value *value);

// The most trips that a loop can make; 0 if that is not known.
int64_t ranges_most_trips(const Ranges *ranges, const Loop *loop);
// Likewise, but a loop that ends on equality is trusted to end. For estimates only.
int64_t ranges_guess_most_trips(const Ranges *ranges, const Loop *loop);
// Whether an ld or ldmatrix is aligned and inside one variable on every path.
bool ranges_prove_in_bounds(const Ranges *ranges, const Instr *load);
