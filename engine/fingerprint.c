#include "engine/fingerprint.h"

#include <string.h>

#include "ir/print.h"

enum { HASH_DIGITS = 8, FINGERPRINT_DIGITS = 16 };

// nvcc makes a name private with a piece such as "30_GLOBAL__N__af18acda_5_an_cu_c": the piece's
// length, a tag, a hash of the path, the file's name with its length, and a suffix. Returns the
// length of such a piece at `text`, or 0.
static size_t private_piece(const char *text) {
    static const char *const tags[] = {"_GLOBAL__N__", "_INTERNAL_", "__"};
    size_t digits = strspn(text, "0123456789");
    for (size_t i = 0; digits >= 2 && digits <= 3 && i < G_N_ELEMENTS(tags); i++) {
        if (!g_str_has_prefix(text + digits, tags[i]))
            continue;
        const char *hash = text + digits + strlen(tags[i]);
        if (strspn(hash, "0123456789abcdef") != HASH_DIGITS || hash[HASH_DIGITS] != '_')
            continue;
        char *file = NULL;
        size_t file_length = g_ascii_strtoull(hash + HASH_DIGITS + 1, &file, 10);
        size_t least = (size_t)(file - text) - digits + file_length;
        // In "3ns130_GLOBAL" the first digit belongs to the name before.
        if (digits == 3 && g_ascii_strtoull(text + 1, NULL, 10) >= least)
            return 0;
        size_t length = digits + g_ascii_strtoull(text, NULL, 10) + (strcmp(tags[i], "__") == 0);
        return strnlen(text, length) == length ? length : 0;
    }
    return 0;
}

char *fingerprint_name(const char *name) {
    GString *stable = g_string_new(NULL);
    while (*name) {
        size_t length = private_piece(name);
        if (length)
            g_string_append(stable, "7private");
        else
            g_string_append_c(stable, *name);
        name += MAX(length, 1);
    }
    return g_string_free(stable, false);
}

const char *fingerprint_find_name(const GPtrArray *names, const char *name) {
    unsigned index = 0;
    if (g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, &index))
        return names->pdata[index];
    g_autofree char *wanted = fingerprint_name(name);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *stable = fingerprint_name(names->pdata[i]);
        if (strcmp(stable, wanted) == 0)
            return names->pdata[i];
    }
    return NULL;
}

// Names whose numbers depend on what comes earlier in the module.
static bool is_numbered(const char *word) {
    return *word == '$' || g_str_has_prefix(word, "__local_depot") ||
           g_str_has_prefix(word, "prototype_") || g_str_has_prefix(word, "__unnamed_");
}

static char *canonical_word(const char *word, GHashTable *numbers) {
    if (!is_numbered(word))
        return fingerprint_name(word);
    if (!g_hash_table_contains(numbers, word))
        g_hash_table_insert(numbers, g_strdup(word), GUINT_TO_POINTER(g_hash_table_size(numbers)));
    return g_strdup_printf("$%u", GPOINTER_TO_UINT(g_hash_table_lookup(numbers, word)));
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        const char *close = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        if (close)
            at = close + 2;
        else if (at[0] == '/' && at[1] == '/')
            at = strchrnul(at, '\n');
        else if (g_ascii_isspace(*at))
            at++;
        else
            return at;
    }
}

char *fingerprint_function(const Function *function) {
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_function(text, function, PRINT_WITHOUT_DEBUG_INFO);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (const char *at = skip_blanks(text->str); *at;) {
        size_t length = 0;
        while (g_ascii_isalnum(at[length]) || at[length] == '_' || at[length] == '$')
            length++;
        length = MAX(length, 1);
        g_autofree char *word = g_strndup(at, length);
        g_autofree char *canonical = canonical_word(word, numbers);
        g_checksum_update(sum, (const guchar *)canonical, (gssize)strlen(canonical) + 1);
        at = skip_blanks(at + length);
    }
    return g_strndup(g_checksum_get_string(sum), FINGERPRINT_DIGITS);
}
