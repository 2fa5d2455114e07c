// What check, tune, profile and explain share: where the launches come from, and what runs them.
#pragma once

#include "cli/shared/subjects.h"
#include "engine/formats/profile.h"
#include "runtime/capture/capture.h"
#include "runtime/capture/scratch.h"
#include "runtime/replay/worker.h"

enum { CAPTURE_LIMIT_UNSET = G_MININT };

// The options that say what to capture.
typedef struct {
    char *indexes;
    int mebibytes; // CAPTURE_LIMIT_UNSET unless it is given
} CaptureOptions;

#define CAPTURE_ENTRIES(options)                                                                   \
    {"index",                                                                                      \
     0,                                                                                            \
     0,                                                                                            \
     G_OPTION_ARG_FILENAME,                                                                        \
     &(options)->indexes,                                                                          \
     "Only these launches of each kernel, counted from 0, such as 0,3,10-12",                      \
     "LIST"},                                                                                      \
    {                                                                                              \
        "capture-limit", 0, 0, G_OPTION_ARG_INT, &(options)->mebibytes,                            \
            "The most device memory to capture, in MiB (32768, or half of the free space)", "MIB"  \
    }

// These two print what goes wrong.
Status capture_check_options(const char *command, const CaptureOptions *options);
// Fills in the rest of `request`, which says which kernels are wanted. `ptxas` may be NULL.
Status capture_program(CaptureRequest request, const Arguments *arguments,
                       const CaptureOptions *options, const Ptxas *ptxas, const char *folder);
void capture_print_note(const CaptureNote *note);

typedef struct {
    Arguments arguments;
    CaptureOptions capturing;
    char *launch_path, *capture_path;
    double timeout;
    gboolean cold;
    char *tolerance_text;
    Tolerance tolerance; // `untyped` is NULL if none was asked for

    Module *module;     // of the first file; NULL if the kernels are to come from the program
    GPtrArray *modules; // Module; read from the capture
    Ptxas *ptxas;       // may be NULL if `module` is
    Scratch *scratch;
    LaunchFile *file;
    Worker *worker;
    GPtrArray *subjects; // Subject
} Session;

enum { SESSION_ENTRY_COUNT = 8 };
// Starts a session, and lists its options; with `compares`, those of comparing and timing too.
void session_init(Session *session, bool compares, GOptionEntry room[SESSION_ENTRY_COUNT]);
// For when those and its `arguments` have been read. Reads the first file, if there is one.
Status session_settle(const char *command, Session *session);
// Both, and the parsing between them. `syntax` may have one list of entries of its own.
Status session_parse(Syntax syntax, bool compares, int argc, char **argv, Session *session);
// Gets the launches, if need be by running the program, and starts the worker.
Status session_start(Session *session);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

const Tolerance *session_tolerance(const Session *session); // may be NULL
// How long a launch of the subject may take.
double session_timeout(const Session *session, const Subject *subject);
// Runs a counting copy of the subject's kernel.
KernelProfile *session_profile(const Session *session, const Subject *subject, GError **error);
