// Writing the whole of a buffer to a descriptor.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A failure, whose cause is left in errno, does not raise `unwanted_signal`: SIGXFSZ for a file,
// SIGPIPE for a pipe or a socket. No handler is changed, so this is safe in another's process.
bool write_all(int file, const char *data, size_t length, int unwanted_signal);
