// Exchanges between lanes that passes insert. Every one is built here.
#pragma once

#include "ir/transform/region.h"

// Whether an exchange may be inserted in `node`. The builders below need that.
Reason warp_check_exchange(Analyses *analyses, const Node *node);
// That, and whether all the lanes of a warp are known to reach `node` together.
Reason warp_check_whole(Analyses *analyses, const Node *node);
// The mask for an exchange: all lanes if the warp is known to be whole, else those that arrive.
Operand warp_lanes(const Builder *builder, bool is_whole);
Operand warp_vote_all(const Builder *builder, Operand predicate, Operand lanes);
// `word` as lane `lane` has it.
Operand warp_shuffle(const Builder *builder, Operand word, Operand lane, Operand lanes);
// The same predicate, in a form that ptxas knows to be uniform. It must be so, in a whole warp.
Operand warp_agree(const Builder *builder, Operand predicate);

// Whether an inserted exchange stands where a lane may be waiting for another.
bool warp_exchange_may_hang(Analyses *analyses);
