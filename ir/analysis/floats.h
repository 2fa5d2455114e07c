// What is known of floating-point values.
#pragma once

#include "ir/analysis/values.h"

// A constant, through any movs; NaN if it is none.
double float_constant(const Operand *operand);
// The magnitude of a constant, through any movs; NaN if it is none.
double float_magnitude(const Operand *operand);
// A number that the f32 operand is no less than unless it is NaN, as for 1 + x * x; -1 if the
// operand may be negative.
double float_lower_bound(const Operand *operand);
