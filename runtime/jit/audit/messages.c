#include "runtime/jit/audit/messages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/jit/audit/setup.h"
#include "runtime/jit/protocol.h"
#include "toolchain/write_all.h"

enum { PRIVATE_FILE = 0600 };

static int user_file = STDERR_FILENO;

// The inode shows that the relay has not ended and left its number to another process.
void messages_use_relay(void) {
    if (!setup.relay)
        return;
    char *path = NULL;
    uintmax_t inode = strtoumax(setup.relay, &path, 10);
    struct stat facts;
    if (*path++ && stat(path, &facts) == 0 && S_ISFIFO(facts.st_mode) && facts.st_ino == inode)
        user_file = open(path, O_WRONLY | O_CLOEXEC);
}

// One write, so that the messages of several processes do not mix.
static bool append(const char *path, int flags, const char *text) {
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | flags, PRIVATE_FILE);
    if (file < 0)
        return false;
    bool written = write_all(file, text, strlen(text), SIGXFSZ);
    close(file);
    return written;
}

static char *without_remarks(const char *text) {
    char *kept = calloc(strlen(text) + 1, 1);
    for (char *end = kept; kept && *text;) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        if (!memmem(text, length, ": remark: ", strlen(": remark: ")))
            end = mempcpy(end, text, length);
        text += length;
    }
    return kept;
}

void messages_show(const char *text) {
    bool is_logged = setup.log && append(setup.log, 0, text);
    char *warnings = strstr(text, ": warning: ") ? without_remarks(text) : NULL;
    const char *shown = is_logged ? warnings : text;
    if (shown)
        write_all(user_file, shown, strlen(shown), SIGPIPE);
    char *path = NULL;
    if (warnings && setup.rewrites && asprintf(&path, "%s/" JIT_WARNINGS_FILE, setup.cache) >= 0) {
        append(path, O_EXCL, warnings);
        free(path);
    }
    free(warnings);
}

void messages_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *problem = NULL;
    int length = vasprintf(&problem, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    char *line = NULL;
    if (asprintf(&line, "ptxopt: warning: %s\n", problem) >= 0) {
        messages_show(line);
        free(line);
    }
    free(problem);
}
