// Exchanges between lanes that passes insert.
#pragma once

#include "passes/pass.h"

// Whether the file's .version and .target have activemask, vote.sync and shfl.sync.
Reason warp_check_exchange(const Function *function);
// That, and whether all the lanes of a warp are known to reach `node` together.
Reason warp_check_whole(PassContext *context, const Node *node);
// The mask for an exchange in `node`: all lanes if all are known to arrive, else those that do.
Operand warp_lanes(PassContext *context, const Builder *builder, const Node *node);
// The same predicate, in a form that ptxas knows to be uniform. It must be so, in a whole warp.
Operand warp_agree(const Builder *builder, Operand predicate);
