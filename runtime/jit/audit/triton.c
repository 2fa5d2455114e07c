// Triton and PyTorch each choose a ptxas, and naming a stand-in would override that choice. So the
// work is done from inside whichever ptxas they start.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/jit/audit/compilers.h"
#include "runtime/jit/audit/messages.h"
#include "runtime/jit/audit/setup.h"
#include "runtime/jit/audit/worker.h"
#include "runtime/jit/protocol.h"
#include "toolchain/write_all.h"

static Question question;
static char *output_to_record;

// Triton's commands end with "X.ptx -o X.ptx.o". Others, such as nvcc's, feed caches and builds
// that are not kept apart.
static bool is_from_triton(int argc, char **argv) {
    if (argc < 4 || strcmp(argv[argc - 2], "-o") != 0)
        return false;
    const char *input = argv[argc - 3];
    const char *output = argv[argc - 1];
    return starts_with(output, input) && strcmp(output + strlen(input), ".o") == 0;
}

// Starts again on the rewritten text. Returns if there is none.
static void rewrite(char **argv, char **input) {
    Bytes rewritten = worker_ask(&question);
    if (!rewritten.size)
        return;
    int file = bytes_to_file(rewritten);
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    char *original = *input;
    *input = path;
    if (fcntl(file, F_SETFD, 0) == 0)
        execve(question.path, argv, setup.worker_environment);
    *input = original;
    messages_warn("code from " JIT_TRITON " is left as it was: cannot run %s", question.path);
}

void triton_start(int argc, char **argv) {
    if (argc < 2 || !starts_with(basename(argv[0]), "ptxas"))
        return;
    char *self = realpath("/proc/self/exe", NULL);
    if (!self || !starts_with(basename(self), "ptxas"))
        return;
    // Triton keys its cache by this text.
    if (strcmp(argv[1], "--version") == 0)
        write_all(STDOUT_FILENO, setup.mark, strlen(setup.mark), SIGPIPE);
    if (!is_from_triton(argc, argv))
        return;
    messages_use_relay();
    question = (Question){JIT_TRITON, self, argv + 1, bytes_of_path(argv[argc - 3]), {0}};
    if (setup.rewrites)
        rewrite(argv, &argv[argc - 3]);
    else
        output_to_record = argv[argc - 1];
}

void triton_finish(void) {
    if (!output_to_record)
        return;
    question.cubin = bytes_of_path(output_to_record);
    if (question.cubin.size)
        worker_ask(&question);
}
