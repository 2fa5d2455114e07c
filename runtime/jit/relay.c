#include "runtime/jit/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "toolchain/write_all.h"

// It reads messages as its standard input, and has the program's pidfd as its standard output. It
// keeps no other file open, so that no reader waits for it.
static _Noreturn void relay(void) {
    setsid();
    closefrom(STDERR_FILENO + 1);
    struct pollfd watched[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = STDOUT_FILENO, .events = POLLIN}};
    char text[BUFSIZ];
    // A last message may arrive between poll's look at the one and at the other.
    while (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), -1)) > 0 &&
           TEMP_FAILURE_RETRY(poll(watched, 1, 0)) > 0) {
        ssize_t length = read(STDIN_FILENO, text, sizeof text);
        if (length <= 0)
            break;
        write_all(STDERR_FILENO, text, (size_t)length, SIGPIPE);
    }
    _exit(0);
}

// The relay's parent ends at once, so that the program finds no child that it did not start.
static pid_t start_orphan(int messages, int program) {
    pid_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return 0;
    pid_t parent = fork();
    if (parent == 0) {
        // The program may look for these before the relay has first run.
        dup2(messages, STDIN_FILENO);
        dup2(program, STDOUT_FILENO);
        pid_t orphan = fork();
        if (orphan == 0)
            relay();
        *shared = orphan;
        _exit(0);
    }
    if (parent > 0)
        TEMP_FAILURE_RETRY(waitpid(parent, NULL, 0));
    pid_t orphan = *shared;
    munmap(shared, sizeof *shared);
    return orphan;
}

char *relay_start(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", ends[0]);
    // Open for writing too, or it would read as ended between two writers.
    int messages = open(path, O_RDWR | O_CLOEXEC);
    int program = (int)syscall(SYS_pidfd_open, getpid(), 0);
    struct stat facts;
    pid_t id = program >= 0 && fstat(messages, &facts) == 0 ? start_orphan(messages, program) : 0;
    close(ends[0]);
    close(ends[1]);
    close(messages);
    close(program);
    return id > 0 ? g_strdup_printf("%ju /proc/%d/fd/0", (uintmax_t)facts.st_ino, id) : NULL;
}
