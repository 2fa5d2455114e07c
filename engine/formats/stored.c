#include "engine/formats/stored.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "engine/formats/pack.h"

G_DEFINE_QUARK(ptxopt_stored_error, stored_error)

bool stored_fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(STORED_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

bool stored_unpack(json_t *value, GError **error, const char *format, ...) {
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    int status = json_vunpack_ex(value, &problem, 0, format, arguments);
    va_end(arguments);
    if (status == 0)
        return true;
    const char *detail = strrchr(problem.text, ':');
    if (detail && json_error_code(&problem) == json_error_item_not_found)
        return stored_fail(error, "\"%s\" is missing", detail + strlen(": "));
    if (detail && json_error_code(&problem) == json_error_end_of_input_expected)
        return stored_fail(error, "unknown key%s", detail);
    return stored_fail(error, "%c%s", g_ascii_tolower(*problem.text), problem.text + 1);
}

void stored_list_unknown_keys(json_t *object, const char *const *known, const char *place,
                              GPtrArray *to) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        if (!g_strv_contains(known, key))
            g_ptr_array_add(to, g_strdup_printf("%sunknown key \"%s\"", place, key));
    }
}

void stored_list_unknown_top_keys(const StoredFormat *format, json_t *document, const char *place,
                                  GPtrArray *to) {
    const char *const known[] = {"format", "version", format->list, NULL};
    stored_list_unknown_keys(document, known, place, to);
}

void stored_add_to_error(const GPtrArray *unknown_keys, GError **error) {
    for (unsigned i = 0; error && i < unknown_keys->len; i++) {
        g_autofree char *message = (*error)->message;
        (*error)->message = g_strconcat(message, "; ", unknown_keys->pdata[i], NULL);
    }
}

// Stops just past the limit, so that an endless stream is refused too.
static GString *read_text(const char *path, GError **error) {
    FILE *file = fopen(path, "rbe");
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[BUFSIZ];
    while (file && !feof(file) && !ferror(file) && text->len <= STORED_MAX_BYTES)
        g_string_append_len(text, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    bool done = (file && !ferror(file)) ||
                stored_fail(error, "%s: error: cannot read: %s", path, g_strerror(errno));
    if (file)
        fclose(file);
    return done ? g_steal_pointer(&text) : NULL;
}

static json_t *parse(const StoredFormat *format, const char *path, GString *text, GError **error) {
    static const char bom[] = "\xef\xbb\xbf";
    if (g_str_has_prefix(text->str, bom))
        g_string_erase(text, 0, strlen(bom));
    if (text->len > STORED_MAX_BYTES) {
        stored_fail(error, "%s: error: a %s file may have at most %zu MiB", path, format->name,
                    STORED_MAX_BYTES >> 20);
        return NULL;
    }
    if (g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff")) {
        stored_fail(error, "%s: error: the file is UTF-16; save it as UTF-8", path);
        return NULL;
    }
    json_error_t problem;
    json_t *document = json_loadb(text->str, text->len, JSON_REJECT_DUPLICATES, &problem);
    if (!document)
        stored_fail(error, "%s:%d:%d: error: not a valid %s file: %s", path, problem.line,
                    MAX(problem.column, 1), format->name, problem.text);
    return document;
}

static char *format_tag(const StoredFormat *format) {
    return g_strconcat("ptxopt-", format->name, NULL);
}

static bool has_format(const StoredFormat *format, json_t *document, GError **error) {
    g_autofree char *tag = format_tag(format);
    json_t *version = json_object_get(document, "version");
    if (g_strcmp0(unpack_text(document, "format"), tag) != 0)
        return stored_fail(error, "not a %s file: \"format\" must be \"%s\"", format->name, tag);
    if (json_integer_value(version) < 1 || json_integer_value(version) > format->version)
        return stored_fail(error, "this ptxopt reads %s files of \"version\" %s%d only",
                           format->name, format->version > 1 ? "1 to " : "", format->version);
    return json_is_array(json_object_get(document, format->list)) ||
           stored_fail(error, "\"%s\" must be an array", format->list);
}

json_t *stored_read(const StoredFormat *format, const char *path, GError **error) {
    g_autoptr(GString) text = read_text(path, error);
    g_autoptr(json_t) document = text ? parse(format, path, text, error) : NULL;
    if (document && !has_format(format, document, error)) {
        g_autoptr(GPtrArray) unknown_keys = g_ptr_array_new_with_free_func(g_free);
        if (!json_object_get(document, "format") || !json_object_get(document, "version") ||
            !json_object_get(document, format->list))
            stored_list_unknown_top_keys(format, document, "", unknown_keys);
        stored_add_to_error(unknown_keys, error);
        g_prefix_error(error, "%s: error: ", path);
        return NULL;
    }
    return g_steal_pointer(&document);
}

void stored_locate_error(const StoredFormat *format, const char *path, size_t index,
                         GError **error) {
    g_prefix_error(error, "%s: error: %s[%zu]: ", path, format->list, index);
}

json_t *stored_document(const StoredFormat *format, json_t *list) {
    g_autofree char *tag = format_tag(format);
    return json_pack("{ss si so}", "format", tag, "version", format->version, format->list, list);
}

char *stored_text(const json_t *document) {
    g_autofree char *dump = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    return g_strconcat(dump, "\n", NULL);
}
