// Values that are constants on some path. Copying that path, or unrolling a loop, lets ptxas
// compute them in advance.
#pragma once

#include "ir/analysis/values.h"

// By Value.id. Free it with g_free.
bool *foldable_values(const Values *values);
