// Fewer and weaker facts for a plan, so that more launches pass its tests.
#pragma once

#include "passes/framework/plan.h"

// Copies of the plan, in each of which the facts about one quantity are dropped or weakened in all
// versions; the array frees them. All that drop come first. Whatever launch passed a test before
// still passes one, and weakening again and again comes to an end.
GPtrArray *versions_weaken(const Plan *plan);

// The plan with as many of `weakenings`, which are among the above, as go together.
Plan *versions_weaken_together(const Plan *plan, const GPtrArray *weakenings);
