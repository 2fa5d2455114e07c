// What ptxopt tells ptxas about blocks.
#pragma once

#include "ir/ir.h"
#include "ir/transform/reason.h"

void clear_pragmas(Block *block);
void forbid_unrolling(const Function *function, Block *header);
// Whether the file's .version has the pragmas that mark_rarely_entered writes.
Reason check_frequency_pragmas(const Function *function);
// Keeps ptxas from predicating `cold`, which it does unless `hot` is known to run far more often.
void mark_rarely_entered(Block *cold, Block *hot);
