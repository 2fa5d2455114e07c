// A killed process runs no code, but its descriptors close. So each child has a guard: a shell that
// waits for the end of a pipe from us, and then kills the child's descendants and process group.
#include "toolchain/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "toolchain/write_all.h"

#define SHELL "/bin/sh"
enum { NEW_GROUP = 0, OUR_GROUP = -1, SHELL_SIGNAL_BASE = 128 };

// The group holds orphans; the tree holds those that left the group, as `timeout` does.
static const char guard_script[] = "end() {\n"
                                   "    kill -STOP $1 || return\n"
                                   "    for list in /proc/$1/task/*/children; do\n"
                                   "        read -r children <$list\n"
                                   "        for child in $children; do end $child; done\n"
                                   "    done\n"
                                   "    kill -KILL $1\n"
                                   "}\n"
                                   "[ -z \"$told\" ] || end $told\n"
                                   "kill -KILL 0";

struct Cleanup {
    pid_t shell; // leads a process group
    int pipe;    // a line that is written here is the script's $told
};

struct Process {
    char *program;
    pid_t id;
    Cleanup *guard;
    Squad *squad;
};

void squad_disband(Squad *squad) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&squad->lock);
    squad->is_disbanded = true;
    for (const GSList *member = squad->members; member; member = member->next)
        kill(((const Process *)member->data)->id, SIGKILL);
}

static void join(Process *process, Squad *squad) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&squad->lock);
    process->squad = squad;
    squad->members = g_slist_prepend(squad->members, process);
    if (squad->is_disbanded)
        kill(process->id, SIGKILL);
}

// It leaves once it has ended but before it is reaped, while no other can have its id.
static void leave(Process *process) {
    siginfo_t ending;
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->id, &ending, WEXITED | WNOWAIT));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&process->squad->lock);
    process->squad->members = g_slist_remove(process->squad->members, process);
}

static bool cannot(const char *action, const char *program, int cause, GError **error) {
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot %s %s: %s", action,
                program, g_strerror(cause));
    return false;
}

// The child gets copies, numbered so that placing one cannot overwrite another. Returns an errno.
static int place_files(const ProcessSetup *setup, posix_spawn_file_actions_t *actions,
                       GArray *copies) {
    int cause = 0;
    for (int i = 0; !cause && i < (int)setup->file_count; i++) {
        if (setup->files[i] == PROCESS_NULL) {
            cause = posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
        } else if (setup->files[i] != PROCESS_INHERIT) {
            int copy = fcntl(setup->files[i], F_DUPFD_CLOEXEC, (int)setup->file_count);
            if (copy < 0)
                return errno;
            g_array_append_val(copies, copy);
            cause = posix_spawn_file_actions_adddup2(actions, copy, i);
        }
    }
    return cause;
}

static void set_attributes(posix_spawnattr_t *attributes, pid_t group) {
    // Python, for one, ignores these; a child that inherited that could cut its output short.
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGXFSZ);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_setsigdefault(attributes, &defaults);
    // Outside the terminal's group, printing could stop the child.
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTTOU);
    posix_spawnattr_setsigmask(attributes, &blocked);
    posix_spawnattr_setpgroup(attributes, group);
    int apart = group == OUR_GROUP ? 0 : POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK;
    posix_spawnattr_setflags(attributes, (short)(POSIX_SPAWN_SETSIGDEF | apart));
}

// Not fork, which is slow in a large host and runs its libraries' handlers. Returns an errno.
static int spawn(const ProcessSetup *setup, pid_t group, pid_t *id) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    set_attributes(&attributes, group);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    g_autoptr(GArray) copies = g_array_new(false, false, sizeof(int));
    int cause = place_files(setup, &actions, copies);
    if (!cause)
        cause = posix_spawnp(id, setup->command[0], &actions, &attributes, setup->command,
                             setup->environment ? setup->environment : environ);
    for (unsigned i = 0; i < copies->len; i++)
        close(g_array_index(copies, int, i));
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

// A script with no "#!" is the shell's to run, as it is for make and for execvp.
static int spawn_through_shell(ProcessSetup setup, pid_t group, pid_t *id) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, SHELL, "-c", "exec \"$0\" \"$@\"", NULL);
    g_strv_builder_addv(words, (const char **)setup.command);
    g_auto(GStrv) command = g_strv_builder_end(words);
    setup.command = command;
    return spawn(&setup, group, id);
}

Cleanup *cleanup_new(const char *script, const char *argument, GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        cannot("run", SHELL, errno, error);
        return NULL;
    }
    g_autofree char *waiting =
        g_strconcat("while read -r line; do told=$line; done\n", script, NULL);
    const int files[] = {ends[0], PROCESS_NULL, PROCESS_NULL};
    const ProcessSetup setup = {.command =
                                    (char *[]){SHELL, "-c", waiting, "sh", (char *)argument, NULL},
                                .environment = (char *[]){NULL},
                                .files = files,
                                .file_count = G_N_ELEMENTS(files)};
    Cleanup cleanup = {.pipe = ends[1]};
    int cause = spawn(&setup, NEW_GROUP, &cleanup.shell);
    close(ends[0]);
    if (!cause)
        return g_memdup2(&cleanup, sizeof cleanup);
    close(ends[1]);
    cannot("run", SHELL, cause, error);
    return NULL;
}

void cleanup_run(Cleanup *cleanup) {
    close(cleanup->pipe);
    TEMP_FAILURE_RETRY(waitpid(cleanup->shell, NULL, 0));
    g_free(cleanup);
}

// Also ends whatever the child left behind in the guard's group.
static void dismiss(Cleanup *guard) {
    kill(-guard->shell, SIGKILL);
    cleanup_run(guard);
}

Process *process_start(const ProcessSetup *setup, GError **error) {
    Process process = {.guard = cleanup_new(guard_script, NULL, error)};
    if (!process.guard)
        return NULL;
    pid_t group = setup->shares_terminal ? OUR_GROUP : process.guard->shell;
    int cause = spawn(setup, group, &process.id);
    if (cause == ENOEXEC)
        cause = spawn_through_shell(*setup, group, &process.id);
    if (cause) {
        dismiss(process.guard);
        cannot("run", setup->command[0], cause, error);
        return NULL;
    }
    char line[sizeof "2147483647\n"];
    int length = snprintf(line, sizeof line, "%d\n", process.id);
    write_all(process.guard->pipe, line, (size_t)length, SIGPIPE);
    process.program = g_strdup(setup->command[0]);
    Process *started = g_memdup2(&process, sizeof process);
    if (setup->squad)
        join(started, setup->squad);
    return started;
}

bool process_finish(Process *process, int *status, GError **error) {
    if (process->squad)
        leave(process);
    bool waited = TEMP_FAILURE_RETRY(waitpid(process->id, status, 0)) >= 0 ||
                  cannot("wait for", process->program, errno, error);
    dismiss(process->guard);
    g_free(process->program);
    g_free(process);
    return waited;
}

void process_kill(Process *process) {
    kill(process->id, SIGKILL);
    process_finish(process, NULL, NULL);
}

bool process_run(const ProcessSetup *setup, int *status, GError **error) {
    Process *process = process_start(setup, error);
    return process && process_finish(process, status, error);
}

char *process_output(char *const *command, char *const *environment, bool with_stdout, int *status,
                     GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        cannot("run", command[0], errno, error);
        return NULL;
    }
    const int files[] = {PROCESS_NULL, with_stdout ? ends[1] : PROCESS_NULL, ends[1]};
    const ProcessSetup setup = {command, environment, files, G_N_ELEMENTS(files), false, NULL};
    Process *process = process_start(&setup, error);
    close(ends[1]);
    GString *text = g_string_new(NULL);
    char chunk[BUFSIZ];
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(ends[0], chunk, sizeof chunk))) > 0;)
        g_string_append_len(text, chunk, length);
    close(ends[0]);
    // A captured program may reap all its children. Then only the text can tell how it went.
    if (process && !process_finish(process, status, NULL))
        *status = 0;
    return g_string_free(text, !process);
}

static void *await_end(void *descriptor) {
    struct pollfd watch = {.fd = GPOINTER_TO_INT(descriptor), .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&watch, 1, -1)) > 0)
        kill(getpid(), SIGTERM);
    return NULL;
}

void process_end_with(GPid other) {
    int descriptor = (int)syscall(SYS_pidfd_open, other, 0);
    // The watcher takes no signals, so that other threads can still put them off.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t watcher;
    if (descriptor >= 0 && !pthread_create(&watcher, NULL, await_end, GINT_TO_POINTER(descriptor)))
        pthread_detach(watcher);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int process_signal(int status) {
    if (WIFSIGNALED(status))
        return WTERMSIG(status);
    int reported = WEXITSTATUS(status) - SHELL_SIGNAL_BASE;
    return reported > 0 && reported < NSIG ? reported : 0;
}

bool process_succeeded(const char *program, int status, GError **error) {
    if (WIFSIGNALED(status))
        g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "%s was killed by a signal: %s",
                    program, g_strsignal(WTERMSIG(status)));
    else if (process_signal(status))
        g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED,
                    "%s failed with status %d, as when its command is killed by a signal: %s",
                    program, WEXITSTATUS(status), g_strsignal(process_signal(status)));
    else if (status != 0)
        g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "%s failed with status %d", program,
                    WEXITSTATUS(status));
    return status == 0;
}
