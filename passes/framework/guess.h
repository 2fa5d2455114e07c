// Facts about launches that are worth a version before any launch has been seen.
#pragma once

#include "passes/framework/plan.h"

// The default plan, with a version for aligned pointers and one for the rest, if that turns many of
// the kernel's loads into vectors; else NULL.
Plan *guess_plan(const Function *kernel);
