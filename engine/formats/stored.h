// What tuning, profile and launch files share: JSON with a format name and a version.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define STORED_MAX_BYTES ((size_t)64 << 20)

#define STORED_ERROR stored_error_quark()
GQuark stored_error_quark(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct {
    const char *name; // "tuning"; the file says "format": "ptxopt-tuning"
    int version;      // the one that is written; all earlier ones are read too
    const char *list; // the key of the file's main array
} StoredFormat;

// The whole document, whose main array is known to be there. An error's message is complete.
json_t *stored_read(const StoredFormat *format, const char *path, GError **error);
// Makes an error about element `index` of the main array complete.
void stored_locate_error(const StoredFormat *format, const char *path, size_t index,
                         GError **error);
json_t *stored_document(const StoredFormat *format, json_t *list); // takes `list`
char *stored_text(const json_t *document);

// Adds 'unknown key "KEY"' to `to` for each key of `object` that is not in `known`, after `place`.
void stored_list_unknown_keys(json_t *object, const char *const *known, const char *place,
                              GPtrArray *to);
// Likewise for the top level of a file that has no keys but those that all have.
void stored_list_unknown_top_keys(const StoredFormat *format, json_t *document, const char *place,
                                  GPtrArray *to);
// Adds the lines of such a list to an error, since a missing key is often a misspelt one.
void stored_add_to_error(const GPtrArray *unknown_keys, GError **error);

// json_unpack with a GError.
bool stored_unpack(json_t *value, GError **error, const char *format, ...);
// Always returns false.
bool stored_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
