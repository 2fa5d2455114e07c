// The options that say how to rewrite, shared by the plain command, explain and the launcher.
#pragma once

#include "cli/commands.h"
#include "engine/settings.h"

typedef struct {
    Arguments arguments;
    Settings *settings;
    char **tuning_paths;
    gboolean remarks;
    gboolean dot;
    gboolean time_report;
    bool is_embedded; // the output goes into a program, and is to carry its originals
} Request;

// Adds the rewriting options to `syntax`, which may have one list of entries of its own.
Status request_parse(Syntax syntax, int argc, char **argv, Request *request);
void request_clear(Request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

// Whether the word after `option` is its value.
bool request_option_takes_value(const char *option);

// An input file and what became of it.
typedef struct {
    Module *module;
    Rewrite *rewrite;
    gint64 parse_microseconds;
    gint64 rewrite_microseconds;
} Job;

// Reads and rewrites the file that the request names, and prints the warnings.
Status request_run(const Request *request, Job *job);
void job_clear(Job *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)
