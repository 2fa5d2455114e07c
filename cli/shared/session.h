// What check, tune and profile share: where the launches come from, and what runs them.
#pragma once

#include "cli/commands.h"
#include "runtime/capture/capture.h"
#include "runtime/replay/worker.h"

// The options that say what to capture.
typedef struct {
    char *indexes;
    int mebibytes;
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
            "The most device memory to capture, in MiB (4096)", "MIB"                              \
    }

// These two print what goes wrong.
Status capture_check_options(const char *command, const CaptureOptions *options);
// `names` and `ptxas` may be NULL.
Status capture_program(const Arguments *arguments, const CaptureOptions *options,
                       char *const *names, const Ptxas *ptxas, bool output_to_stderr,
                       const char *folder);
void capture_print_note(const CaptureNote *note);

typedef struct {
    Arguments arguments;
    CaptureOptions capturing;
    char *launch_path, *capture_path;
    double timeout;
    gboolean cold;
    char *tolerance_text;
    Tolerance tolerance; // `untyped` is NULL if none was asked for

    Module *module; // of the first file
    Ptxas *ptxas;
    Scratch *scratch;
    LaunchFile *file;
    Worker *worker;
    GPtrArray *subjects; // Subject
} Session;

// A kernel that the options choose and the program launches.
typedef struct {
    const Function *kernel;
    char *name;           // as it is shown
    GArray *launches;     // unsigned; indexes into the launch file
    const char *obstacle; // why it cannot be replayed; may be NULL
} Subject;

// Adds the shared options to `syntax`, which may have one list of entries of its own; with
// `compares`, those of comparing and timing too. Reads the first file.
Status session_parse(Syntax syntax, bool compares, int argc, char **argv, Session *session);
// Gets the launches, if need be by running the program, and starts the worker.
Status session_start(Session *session);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

const Tolerance *session_tolerance(const Session *session); // may be NULL
// Starts ptxas on `module`, for the kernels of the subjects.
PtxasRun *session_assemble(const Session *session, const Module *module);
// NULL after printing why.
Assembly *session_finish_assembly(PtxasRun *run, const Module *module);
