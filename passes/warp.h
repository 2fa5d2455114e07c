// Exchanges between lanes that passes insert.
#pragma once

#include "passes/pass.h"

// Whether the file's .version and .target have activemask, vote.sync and shfl.sync.
bool warp_can_exchange(const Function *function);
// The mask for an exchange in `node`: all lanes if all are known to arrive, else those that do.
Operand warp_lanes(PassContext *context, const Builder *builder, const Node *node);
