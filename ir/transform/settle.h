// Folds, in the versions of a kernel, what the ranges of its integers decide.
//
//     i = ctaid * 256 + tid;                        // 4 blocks of 256 threads
//     if (i < 1024) x = i % 2048 + i / 1024;     =>     x = i;
#pragma once

#include "ir/analysis/analyses.h"

// Says whether it changed anything; then the analyses have been dropped, and a cleanup is due.
bool settle_by_ranges(Analyses *analyses);
