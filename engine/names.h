// Function names as users know them.
#pragma once

#include <stdbool.h>

// "scale<float>(float*, int)"; a copy of `name` if it is not mangled.
char *name_demangled(const char *name);
// "scale<float>"
char *name_without_parameters(const char *name);
// Whether a glob matches the mangled name, or the demangled one with or without its parameters,
// template arguments or namespaces. NULL `globs` matches every name.
bool name_matches(char *const *globs, const char *name);
