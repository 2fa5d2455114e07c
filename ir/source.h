// Where things are, for messages.
#pragma once

#include "ir/ir.h"

typedef struct {
    const char *file; // lives as long as the module
    unsigned line, column;
} Position;

// Finds the lines of a module's text, so that many look-ups stay cheap.
typedef struct LineIndex LineIndex;
LineIndex *line_index_new(const Module *module);
void line_index_free(LineIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineIndex, line_index_free)

// In the CUDA source if `location` is given and names a known file; otherwise in the PTX.
Position source_position(const LineIndex *index, const Location *location, uint32_t offset);
// "file:line:column: error: message", the line, and a caret.
char *source_error_text(const Module *module, uint32_t offset, const char *message);
