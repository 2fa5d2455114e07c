// Which line of the PTX each piece of machine code comes from, as ptxas -lineinfo records it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *function; // whose code section it lies in
    uint64_t begin, end;  // bytes
    unsigned line;
} LineRange;

// False if the cubin has no such table, or it cannot be read to its end.
bool line_table_read(GBytes *cubin, void (*visit)(const LineRange *range, void *data), void *data);
