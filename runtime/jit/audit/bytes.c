#include "runtime/jit/audit/bytes.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/jit/protocol.h"
#include "toolchain/write_all.h"

Bytes bytes_new(size_t size) {
    char *data = size ? calloc(size + 1, 1) : NULL;
    return (Bytes){data, data ? size : 0};
}

Bytes bytes_of_text(const char *text, size_t most) {
    Bytes copy = bytes_new(text ? strnlen(text, most) : 0);
    if (text && copy.data)
        memcpy(copy.data, text, copy.size);
    return copy;
}

Bytes bytes_of_file(int file, size_t offset) {
    struct stat facts;
    if (fstat(file, &facts) != 0 || (size_t)facts.st_size < offset)
        return (Bytes){0};
    Bytes bytes = bytes_new((size_t)facts.st_size - offset);
    if (!bytes.data || pread(file, bytes.data, bytes.size, (off_t)offset) == (ssize_t)bytes.size)
        return bytes;
    free(bytes.data);
    return (Bytes){0};
}

Bytes bytes_of_path(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (Bytes){0};
    Bytes bytes = bytes_of_file(file, 0);
    close(file);
    return bytes;
}

int bytes_to_file(Bytes bytes) {
    int first = memfd_create("ptxopt", MFD_CLOEXEC);
    if (first < 0)
        return -1;
    int file = write_all(first, bytes.data, bytes.size, SIGXFSZ)
                   ? fcntl(first, F_DUPFD_CLOEXEC, JIT_CUBIN_FILE + 1)
                   : -1;
    close(first);
    return file;
}
