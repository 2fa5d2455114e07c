// A file for a test to read back, removed when it goes out of scope.
#pragma once

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/unit.h"

typedef char ScratchFile; // its path

// A single quote in `text` is written as a double one.
static inline ScratchFile *scratch_file(const char *text) {
    char *path = NULL;
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    close(g_file_open_tmp(NULL, &path, NULL));
    assert_true(g_file_set_contents_full(path, json, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static inline void scratch_file_free(ScratchFile *path) {
    g_unlink(path);
    g_free(path);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScratchFile, scratch_file_free)

typedef struct {
    const char *message; // a part of it
    const char *text;
} Damage;

static inline void assert_names_damage(const GError *error, const char *path,
                                       const Damage *damage) {
    assert_non_null(error);
    assert_true(g_str_has_prefix(error->message, path));
    assert_contains(error->message, " error: ");
    assert_contains(error->message, damage->message);
}
