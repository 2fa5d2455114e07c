// The commands, and what they share.
#pragma once

#include <jansson.h>
#include <unistd.h>

#include "ir/ir.h"
#include "toolchain/ptxas.h"

typedef enum {
    STATUS_DONE = 0,
    STATUS_FAILED = 1, // bad input, a failed tool, or results that differ
    STATUS_USAGE = 2,
    STATUS_SLOWER = 3, // check: the same results, but slower
} Status;

// Name and summary (NULL hides it; "_" is typed as "-").
// `ptxopt NAME ...` calls command_NAME with NAME as argv[0].
#define COMMANDS(X)                                                                                \
    X(run, "run a program, and rewrite the code that it compiles as it runs")                      \
    X(explain, "say what slows each kernel, what was done and what was refused")                   \
    X(check, "compare two PTX files on the GPU: the same results? how much faster?")               \
    X(tune, "search on the GPU for the fastest plans, and write a tuning file")                    \
    X(profile, "count how often warps skip, enter or diverge at each branch")                      \
    X(capture, "keep a program's launches for later")                                              \
    X(jit_worker, NULL)                                                                            \
    X(replay_worker, NULL)

#define DECLARE_COMMAND(name, summary) int command_##name(int argc, char **argv);
COMMANDS(DECLARE_COMMAND)
#undef DECLARE_COMMAND
int command_rewrite(int argc, char **argv);

// Groups of options that several commands take.
typedef enum {
    TAKES_JSON = 1 << 0,    // --json
    TAKES_KERNEL = 1 << 1,  // --kernel
    TAKES_PTXAS = 1 << 2,   // --arch, --ptxas, --ptxas-option
    TAKES_OUTPUT = 1 << 3,  // -o
    TAKES_PROGRAM = 1 << 4, // -- PROGRAM ARGS...
    TAKES_FEWER_FILES = 1 << 5,
} Takes;

typedef struct {
    const char *name;               // "check"; NULL for the rewriting command
    const char *usage;              // "A.ptx B.ptx -- PROGRAM ARGS..."
    const char *summary;            // above the options in --help
    const char *examples;           // below them; may be NULL
    unsigned takes;                 // Takes
    unsigned file_count;            // exactly this many must be named
    const GOptionEntry *entries[2]; // the command's own options; may be NULL
} Syntax;

typedef struct {
    char **files;
    char **program; // NULL if none was given
    char *output;
    gboolean json;
    char **kernels; // globs
    char *arch;
    char *ptxas;
    char **ptxas_options;
} Arguments;

// False after a usage error has been printed. --help prints and exits.
bool cli_parse(const Syntax *syntax, int argc, char **argv, Arguments *arguments);
// Whether the word after `option`, a shared one or one of `entries`, is its value.
bool cli_option_takes_value(const GOptionEntry *entries, const char *option);
void arguments_clear(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

// The ptxas that the arguments choose. NULL without an error if none is named and none is found.
Ptxas *cli_ptxas(const Arguments *arguments, GError **error);

// These print to standard error, and return the status to exit with.
Status cli_usage_error(const char *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
Status cli_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
Status cli_fail(const GError *error); // a message that has "error: " in it already is left as it is
// Prints an error and exits, for when memory or room has run out. Allocates nothing.
_Noreturn void cli_give_up(const char *message);

// Replaces `path` whole or not at all, whatever signal comes. NULL and "-" are standard output.
bool cli_write(const char *path, const char *text, size_t length, GError **error);
// Whether writing to `path` would replace something.
bool cli_output_has_contents(const char *path);
// Makes others wait who would also read, extend and replace `path`, until it goes out of scope.
typedef int OutputLock;
OutputLock cli_lock_output(const char *path);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(OutputLock, close, -1)
GString *cli_json_dump(const json_t *document);
// Takes `document`.
bool cli_write_json(const char *path, json_t *document, GError **error);
// A JSON string of any bytes, or null for NULL.
json_t *cli_json_text(const char *text);
