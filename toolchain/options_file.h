// The words that nvcc and ptxas take from --options-file, and nvcc from its environment.
#pragma once

#include <glib.h>
#include <stdbool.h>

// `words`, with each --options-file replaced by what its files hold. If any cannot be read, a copy
// of `words`: the tool will say what is wrong. `drained` may be NULL; it is set if a file was one
// that cannot be read twice, such as a pipe.
char **options_expand(char *const *words, bool *drained);
// The words of a variable such as NVCC_APPEND_FLAGS; none if `value` is NULL or malformed.
char **options_of_variable(const char *value);
// Whether the word after this one is for another tool, as after -Xptxas.
bool option_forwards_next(const char *word);
// Either name, alone or with "=value".
bool option_is(const char *word, const char *name, const char *alias);
