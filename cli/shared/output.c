// Writing results so that a file is never left half written.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "engine/formats/pack.h"
#include "toolchain/write_all.h"

enum { MAX_LINKS = 40, PERMISSION_BITS = 0777, NEW_FILE_MODE = 0666 };

// The functions below leave the cause of a failure in errno.
static bool write_and_close(int file, const char *text, size_t length) {
    if (file < 0)
        return false;
    bool written = write_all(file, text, length, SIGXFSZ);
    return close(file) == 0 && written;
}

// The name that symbolic links lead to, which need not exist. NULL if they lead to a descriptor,
// as /dev/fd/3 does: the shell's file is not ours to replace.
static char *final_name(const char *path) {
    g_autofree char *name = g_strdup(path);
    for (unsigned i = 0; i < MAX_LINKS; i++) {
        g_autofree char *target = g_file_read_link(name, NULL);
        if (!target)
            return g_steal_pointer(&name);
        g_autofree char *folder = g_path_get_dirname(name);
        g_autofree char *real_folder = realpath(folder, NULL);
        if (!real_folder || g_str_has_prefix(real_folder, "/proc/"))
            return NULL;
        g_free(name);
        name = g_path_is_absolute(target) ? g_strdup(target)
                                          : g_build_filename(real_folder, target, NULL);
    }
    return NULL;
}

// Signals wait, so that the temporary file is either renamed or removed.
static bool replace(const char *name, const struct stat *old, const char *text, size_t length) {
    g_autofree char *folder = g_path_get_dirname(name);
    g_autofree char *temporary = g_build_filename(folder, ".ptxopt-XXXXXX", NULL);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);

    int file = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (file >= 0 && old)
        fchmod(file, old->st_mode & PERMISSION_BITS);
    bool done = write_and_close(file, text, length) && rename(temporary, name) == 0;
    int cause = errno;
    if (!done && file >= 0)
        unlink(temporary);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return done;
}

static bool write_named(const char *path, const char *text, size_t length) {
    g_autofree char *name = final_name(path);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (name && (!exists || S_ISREG(old.st_mode)))
        return replace(name, exists ? &old : NULL, text, length);
    return write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), text, length);
}

static bool is_standard_output(const char *path) {
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool cli_output_has_contents(const char *path) {
    struct stat old;
    return !is_standard_output(path) && stat(path, &old) == 0 &&
           (S_ISDIR(old.st_mode) || (S_ISREG(old.st_mode) && old.st_size));
}

// The file itself is replaced, so the lock is on its folder.
OutputLock cli_lock_output(const char *path) {
    g_autofree char *name = is_standard_output(path) ? NULL : final_name(path);
    g_autofree char *folder = name ? g_path_get_dirname(name) : NULL;
    int lock = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock >= 0)
        TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
    return lock;
}

bool cli_write(const char *path, const char *text, size_t length, GError **error) {
    bool is_standard = is_standard_output(path);
    fflush(stdout);
    bool done = is_standard ? write_all(STDOUT_FILENO, text, length, SIGXFSZ)
                            : write_named(path, text, length);
    int cause = errno;
    if (!done)
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                    "%s: error: cannot write: %s", is_standard ? "<stdout>" : path,
                    g_strerror(cause));
    return done;
}

GString *cli_json_dump(const json_t *document) {
    g_autofree char *dump = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    return g_string_append_c(g_string_new(dump), '\n');
}

bool cli_write_json(const char *path, json_t *document, GError **error) {
    g_autoptr(GString) text = cli_json_dump(document);
    json_decref(document);
    return cli_write(path, text->str, text->len, error);
}

json_t *cli_json_text(const char *text) {
    return text ? pack_text(text) : json_null();
}
