#include "engine/formats/pack.h"

json_t *pack_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : NULL;
}

json_t *pack_hex(const guint8 *data, size_t bytes) {
    g_autoptr(GString) hex = g_string_new(NULL);
    for (size_t i = 0; i < bytes; i++)
        g_string_append_printf(hex, "%02x", data[i]);
    return json_string(hex->str);
}

json_t *pack_words(char *const *words) {
    json_t *list = json_array();
    for (; words && *words; words++)
        json_array_append_new(list, pack_text(*words));
    return list;
}

char **unpack_words(const json_t *list) {
    if (!list)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            g_strv_builder_add(words, json_string_value(json_array_get(list, i)));
    return g_strv_builder_end(words);
}

const char *unpack_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}
