// Names the cost that an instruction's time counts towards. A name that comes with advice is given
// only where the code shows that the advice can be followed.
#pragma once

#include "cli/explain/study.h"

typedef struct Causes Causes;
Causes *causes_new(const Study *study);
void causes_free(Causes *causes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Causes, causes_free)

// Of issuing it and holding its pipe.
CostKind cause_of_work(const Causes *causes, const Task *task);
// Of waiting for its result.
CostKind cause_of_wait(const Causes *causes, const Task *task);
