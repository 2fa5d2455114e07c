// PTX text to IR.
#pragma once

#include "ir/ir.h"

#define PARSE_MAX_BYTES ((size_t)1 << 30)
enum { PARSE_MAX_NESTING = 1000 };

#define PARSE_ERROR parse_error_quark()
GQuark parse_error_quark(void);

// An error's message is complete: "path:line:column: error: ...", the line and a caret, or
// "path: error: ..." where there is no place to point at. A BOM and trailing NULs are dropped.
Module *parse_text(const char *path, const char *text, size_t length, GError **error);
// "-" is standard input.
Module *parse_file(const char *path, GError **error);
