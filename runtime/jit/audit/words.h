// Strings, and lists of them that end with NULL.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool starts_with(const char *text, const char *prefix);
// Has room for one more word. NULL if memory has run out.
char **words_copy(const char *const *words, size_t count);
// `words` may be NULL.
size_t words_count(char *const *words);
