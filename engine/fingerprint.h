// Identities that survive moving a source file and editing other parts of it.
#pragma once

#include "ir/ir.h"

// `name` without the part that nvcc derives from the source file's path.
char *fingerprint_name(const char *name);
// The one of `names` that is `name`, or else differs only by that part. May be NULL.
const char *fingerprint_find_name(const GPtrArray *names, const char *name);
// 16 hex digits over the function's code. Line numbers, paths, comments, spacing and the numbering
// of labels do not count.
char *fingerprint_function(const Function *function);
