// Finding, in a program's source, the calls that tell it how many of a kernel's blocks fit.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Of source text, preprocessed or not. The toolkit's own declarations do not count.
bool source_asks_occupancy(const char *text, size_t length);
// Likewise; false if the file cannot be read.
bool file_asks_occupancy(const char *path);
