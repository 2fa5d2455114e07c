#include "toolchain/options_file.h"

#include <string.h>

// The tools themselves give up before this, so it only ends a cycle.
enum { MAX_NESTING = 32 };

// Double quotes group; single ones mean nothing. NULL if a quote is left open.
static char **split(const char *text, const char *separators, bool has_escapes) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(NULL);
    bool quoted = false;
    while (*(text += strspn(text, separators))) {
        for (; *text && (quoted || !strchr(separators, *text)); text++) {
            if (*text == '"') {
                quoted = !quoted;
                continue;
            }
            if (has_escapes && *text == '\\' && text[1])
                text++;
            // Even an escaped quote is dropped.
            if (*text != '"')
                g_string_append_c(word, *text);
        }
        g_strv_builder_add(words, word->str);
        g_string_truncate(word, 0);
    }
    return quoted ? NULL : g_strv_builder_end(words);
}

char **options_of_variable(const char *value) {
    char **words = value ? split(value, " \t", false) : NULL;
    return words ? words : g_new0(char *, 1);
}

bool option_forwards_next(const char *word) {
    return !strchr(word, '=') &&
           (g_str_has_prefix(word, "-X") || option_is(word, "--run-args", "-run-args") ||
            (g_str_has_prefix(word, "--") && g_str_has_suffix(word, "-options")));
}

bool option_is(const char *word, const char *name, const char *alias) {
    g_autofree char *option = g_strndup(word, strcspn(word, "="));
    return strcmp(option, name) == 0 || strcmp(option, alias) == 0;
}

typedef struct {
    GStrvBuilder *words;
    bool drained;
} Expansion;

static bool add_words(Expansion *to, char *const *words, unsigned depth);

// Names are relative to the working folder, in a nested file too.
static bool add_files(Expansion *to, const char *list, unsigned depth) {
    g_auto(GStrv) paths = list && depth < MAX_NESTING ? split(list, ",", false) : NULL;
    for (char **path = paths; path && *path; path++) {
        g_autofree char *text = NULL;
        g_auto(GStrv) words =
            g_file_get_contents(*path, &text, NULL, NULL) ? split(text, " \t\r\n", true) : NULL;
        if (!words || !add_words(to, words, depth + 1))
            return false;
        to->drained |= !g_file_test(*path, G_FILE_TEST_IS_REGULAR);
    }
    return paths != NULL;
}

static bool add_words(Expansion *to, char *const *words, unsigned depth) {
    for (; *words; words++) {
        if (option_is(*words, "--options-file", "-optf")) {
            const char *equals = strchr(*words, '=');
            if (!add_files(to, equals ? equals + 1 : *++words, depth))
                return false;
            continue;
        }
        g_strv_builder_add(to->words, *words);
        if (option_forwards_next(*words) && words[1])
            g_strv_builder_add(to->words, *++words);
    }
    return true;
}

char **options_expand(char *const *words, bool *drained) {
    g_autoptr(GStrvBuilder) expanded = g_strv_builder_new();
    Expansion expansion = {.words = expanded};
    if (!add_words(&expansion, words, 0))
        return g_strdupv((char **)words);
    if (drained)
        *drained = expansion.drained;
    return g_strv_builder_end(expanded);
}
