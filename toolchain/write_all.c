#include "toolchain/write_all.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

bool write_all(int file, const char *data, size_t length, int unwanted_signal) {
    sigset_t unwanted;
    sigset_t before;
    sigemptyset(&unwanted);
    sigaddset(&unwanted, unwanted_signal);
    pthread_sigmask(SIG_BLOCK, &unwanted, &before);

    while (length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, data, length));
        if (written < 0)
            break;
        data += written;
        length -= (size_t)written;
    }
    int cause = errno;
    // The signal is aimed at the thread that wrote, and is taken before it can be delivered.
    if (length)
        sigtimedwait(&unwanted, NULL, &(struct timespec){0});

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return length == 0;
}
