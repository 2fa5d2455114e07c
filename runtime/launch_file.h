// Launch files, which a capture writes too. docs/file-formats.md describes them.
#pragma once

#include "engine/stored.h"
#include "runtime/launch.h"

extern const StoredFormat launch_format;

typedef struct {
    json_t *document;
    char *folder;        // that "file" entries are relative to
    GPtrArray *launches; // Launch
    GPtrArray *notes;    // sentences on what a capture left out or changed
} LaunchFile;

// An error's message is complete.
LaunchFile *launch_file_read(const char *path, GError **error);
// For a document that stored_read has accepted; `path` is for messages.
LaunchFile *launch_file_parse(json_t *document, const char *folder, const char *path,
                              GError **error);
void launch_file_free(LaunchFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LaunchFile, launch_file_free)
