// Child processes. None outlives this one, however it ends, and nor does what they start. No signal
// handler is installed, and any thread may call.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { PROCESS_NULL = -1, PROCESS_INHERIT = -2 }; // in the place of a descriptor

// Processes that another thread can end all at once. It starts zeroed, and holds nothing once they
// have been waited for.
typedef struct {
    GMutex lock;
    GSList *members;
    bool is_disbanded;
} Squad;
// Kills its processes, and any that join later.
void squad_disband(Squad *squad);

typedef struct {
    char *const *command;     // a name without a slash is looked for on PATH
    char *const *environment; // NULL: ours
    const int *files;         // files[i] becomes the child's descriptor i; the rest are inherited
    unsigned file_count;
    bool shares_terminal; // it may read the terminal, and gets Ctrl-C and Ctrl-Z
    Squad *squad;         // may be NULL
} ProcessSetup;

typedef struct Process Process;

// Errors are of G_FILE_ERROR, and name the program.
Process *process_start(const ProcessSetup *setup, GError **error);
// Waits, and frees `process`. `status` is that of waitpid.
bool process_finish(Process *process, int *status, GError **error);
// Ends and frees `process`.
void process_kill(Process *process);
bool process_run(const ProcessSetup *setup, int *status, GError **error);
// What a command with no input prints on standard error and, if `with_stdout`, on standard output.
char *process_output(char *const *command, char *const *environment, bool with_stdout, int *status,
                     GError **error);

// Ends this process, as SIGTERM does, when `other` ends.
void process_end_with(GPid other);

// The signal that ended a process, or that ended the command of a shell script; 0 if none did.
int process_signal(int status);
// False, with an error such as "nvcc failed with status 2", unless `status` means success.
bool process_succeeded(const char *program, int status, GError **error);

// A shell command that is run by cleanup_run, or else when this process dies.
typedef struct Cleanup Cleanup;
// `script` finds `argument` in $1.
Cleanup *cleanup_new(const char *script, const char *argument, GError **error);
// Waits for the command, and frees `cleanup`.
void cleanup_run(Cleanup *cleanup);
