#include "runtime/jit/audit/words.h"

#include <stdlib.h>
#include <string.h>

bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

char **words_copy(const char *const *words, size_t count) {
    char **copy = calloc(count + 2, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = strdup(words[i]);
    return copy;
}

size_t words_count(char *const *words) {
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}
