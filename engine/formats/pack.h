// JSON values of what C programs hold.
#pragma once

#include <glib.h>
#include <jansson.h>

// A string of any bytes; NULL for NULL.
json_t *pack_text(const char *text);
json_t *pack_hex(const guint8 *data, size_t bytes);
// An array of strings. `words` may be NULL.
json_t *pack_words(char *const *words);
// The string at that key; NULL if there is none.
const char *unpack_text(const json_t *object, const char *key);
// The strings of an array; NULL for NULL.
char **unpack_words(const json_t *list);
