#include "runtime/jit/audit/worker.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/jit/audit/messages.h"
#include "runtime/jit/audit/setup.h"
#include "runtime/jit/audit/words.h"
#include "runtime/jit/protocol.h"

enum { FILE_COUNT = JIT_CUBIN_FILE + 1 };
#define ERROR_PREFIX "ptxopt: error: "

static const char **command_for(const Question *question) {
    const char *const first[] = {setup.program, JIT_WORKER, question->compiler, question->path};
    size_t count = words_count(question->options);
    const char **command = calloc(1, sizeof first + (count + 1) * sizeof *command);
    if (!command)
        return NULL;
    const char **rest = mempcpy(command, first, sizeof first);
    for (size_t i = 0; i < count; i++)
        rest[i] = question->options[i];
    return command;
}

// Returns an errno. The worker has a group of its own: if Ctrl-C ended it and not the program,
// plain code would enter the cache.
static int spawn(const char **command, const int *files, pid_t *worker) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = command ? 0 : ENOMEM;
    for (int i = 0; i < FILE_COUNT && !cause; i++)
        cause = posix_spawn_file_actions_adddup2(&actions, files[i], i);
    if (!cause)
        cause = posix_spawn(worker, setup.program, &actions, &attributes, (char *const *)command,
                            setup.worker_environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

// The answer itself shows whether it is whole, because a program that reaps all its children
// leaves us no exit status.
static bool read_answer(int file, Bytes *answer) {
    size_t size = 0;
    if (pread(file, &size, sizeof size, 0) != sizeof size)
        return false;
    Bytes rest = bytes_of_file(file, sizeof size);
    if (rest.size == size)
        *answer = rest;
    else
        free(rest.data);
    return rest.size == size;
}

static void tell_failure(const Question *question, const char *cause, Bytes said) {
    if (said.size && said.data[said.size - 1] == '\n')
        said.data[said.size - 1] = '\0';
    const char *error = said.size ? strstr(said.data, ERROR_PREFIX) : NULL;
    if (error)
        cause = error + strlen(ERROR_PREFIX);
    bool adds = said.size && !error;
    messages_warn("code from %s is %s: %s%s%s", question->compiler,
                  setup.rewrites ? "left as it was" : "not recorded", cause, adds ? "\n" : "",
                  adds ? said.data : "");
}

Bytes worker_ask(const Question *question) {
    const int files[FILE_COUNT] = {[STDIN_FILENO] = bytes_to_file(question->ptx),
                                   [STDOUT_FILENO] = bytes_to_file((Bytes){0}),
                                   [STDERR_FILENO] = bytes_to_file((Bytes){0}),
                                   [JIT_CUBIN_FILE] = bytes_to_file(question->cubin)};
    const char **command = command_for(question);
    pid_t worker = 0;
    int status = 0;
    int cause = spawn(command, files, &worker);
    if (!cause)
        TEMP_FAILURE_RETRY(waitpid(worker, &status, 0));

    Bytes answer = {0};
    Bytes said = bytes_of_file(files[STDERR_FILENO], 0);
    if (cause)
        tell_failure(question, "ptxopt could not be started", said);
    else if (!read_answer(files[STDOUT_FILENO], &answer))
        tell_failure(question, WIFSIGNALED(status) ? "ptxopt was killed" : "ptxopt failed", said);
    else if (said.size)
        messages_show(said.data);
    free(said.data);
    free(command);
    for (int i = 0; i < FILE_COUNT; i++)
        close(files[i]);
    return answer;
}
