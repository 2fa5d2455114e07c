// Sets of instructions, in which two are equal if they do the same to the same registers and
// constants. Guards and results are not compared.
#pragma once

#include "ir/ir.h"

GHashTable *computations_new(void);
