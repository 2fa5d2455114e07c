// What the passes are known to do to one kernel, so that none need run twice to the same effect.
// Threads may share it.
#pragma once

#include "passes/framework/remark.h"

// The code that some steps make. Each is there once, so stages can be compared by address.
typedef struct Stage {
    const struct Stage *parent; // NULL for the code that the chooser starts from
    unsigned pass;              // the index of the one that makes it of its parent
    GArray *applied;            // Remark, of that pass; without findings
} Stage;

typedef struct Stages Stages;
Stages *stages_new(void);
void stages_free(Stages *stages);
const Stage *stages_first(const Stages *stages);

// What the pass makes of `stage` under the context's plan, advice and options; NULL if unknown.
const Stage *stages_recall(Stages *stages, const Stage *stage, unsigned pass,
                           const PassContext *context);
// The same, for a pass that has just run and made the outcome's remarks from `first_remark` on.
const Stage *stages_record(Stages *stages, const Stage *stage, unsigned pass,
                           const PassContext *context, unsigned first_remark);
