// From captured launches to the versions of a kernel that may suit them.
#pragma once

#include "ir/ir.h"

// As versions_propose. `launches` holds indexes into `all`, which holds Launch.
GPtrArray *seen_propose_versions(const Function *kernel, const GPtrArray *all,
                                 const GArray *launches);
