// Which .version and .target each thing that ptxopt writes needs.
#pragma once

#include "ir/ir.h"

typedef enum {
#define FEATURE(id, ...) FEATURE_##id,
#include "ir/features.def"
    FEATURE_COUNT
} Feature;

// The row for a mnemonic, a special register or a directive; FEATURE_COUNT if there is none.
Feature feature_of(const char *text);
bool feature_is_available(const Module *module, Feature feature);
// The first thing that was added to the function and that its module does not allow, or NULL.
const char *feature_find_unavailable(const Function *function);
