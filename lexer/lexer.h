// What the scanner shares with the parser. It never copies text: a token is a Span.
#pragma once

#include "ir/ir.h"

typedef struct {
    const char *text;
    unsigned depth, max_depth; // of brackets of all kinds
    const char *problem;       // why the last token was an error
    // Hint comments seen since the parser last cleared them, as offsets; 0 if none.
    uint32_t rare_hint, uniform_hint;
} Lexer;

// `text` must be writable and end in two NULs after `length`. The scanner restores what it writes.
void *lexer_open(Lexer *lexer, char *text, size_t length);
void lexer_close(void *scanner);
