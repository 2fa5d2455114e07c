// Where a kernel reads the quantities of its launch.
#pragma once

#include "ir/analysis/ranges.h"
#include "ir/launch_facts.h"

typedef struct {
    Quantity quantity;
    Type type;     // as which it is read; the register may be wider
    bool is_index; // it is not the size itself that is read, but %tid or %ctaid, which lie below it
} Reading;

// Whether the value is an integer that a mov or an ld of the source takes from the launch.
bool reading_of(const Function *function, const Ranges *ranges, const Value *value,
                Reading *reading);
