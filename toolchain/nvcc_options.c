#include "toolchain/nvcc_options.h"

#include "toolchain/options_file.h"

static bool holds(char *const *words, const char *name, const char *alias) {
    g_auto(GStrv) expanded = options_expand(words, NULL);
    for (char **word = expanded; *word; word++) {
        if (option_is(*word, name, alias))
            return true;
        word += option_forwards_next(*word) && word[1];
    }
    return false;
}

bool nvcc_has_option(char *const *command, const char *name, const char *alias) {
    g_auto(GStrv) before = options_of_variable(g_getenv(NVCC_PREPEND_VARIABLE));
    g_auto(GStrv) after = options_of_variable(g_getenv(NVCC_APPEND_VARIABLE));
    return holds(before, name, alias) || holds(command, name, alias) || holds(after, name, alias);
}
