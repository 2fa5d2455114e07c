// Launch files, which a capture writes too. docs/file-formats.md describes them.
#pragma once

#include "engine/formats/stored.h"
#include "runtime/launch/launch.h"

extern const StoredFormat launch_format;

#define CAPTURE_ASKS_OCCUPANCY "asks_occupancy"

// Whether the program asked how many blocks of some kernel fit.
typedef enum { QUERY_NOT_WATCHED, QUERY_MADE, QUERY_NOT_MADE } OccupancyQuery;

// Something that a capture left out or changed.
typedef struct {
    const char *kernel; // NULL: the whole program
    const char *ptx;    // tells kernels of one name apart; may be NULL
    const char *text;
    bool left_out; // a launch is missing because of it
} CaptureNote;

// A kernel that the program launched, whether or not any launch was kept.
typedef struct {
    const char *name;
    const char *ptx;       // the file in the folder that holds it; may be NULL
    const char *no_ptx;    // why there is none; NULL also if none was looked for
    const char *ptxas;     // that a run-time compiler used; may be NULL
    json_t *ptxas_options; // may be NULL
    json_int_t launches;
    double microseconds;
} SeenKernel;

typedef struct {
    json_t *document;
    char *folder;        // that "file" entries are relative to
    GPtrArray *launches; // Launch
    GArray *notes;       // CaptureNote
    GArray *kernels;     // SeenKernel
    OccupancyQuery occupancy_query;
} LaunchFile;

// An error's message is complete.
LaunchFile *launch_file_read(const char *path, GError **error);
// For a document that stored_read has accepted; `path` is for messages.
LaunchFile *launch_file_parse(json_t *document, const char *folder, const char *path,
                              GError **error);
void launch_file_free(LaunchFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LaunchFile, launch_file_free)
