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
#include "runtime/jit/audit/words.h"
#include "runtime/jit/audit/worker.h"
#include "runtime/jit/protocol.h"
#include "toolchain/write_all.h"

static Question question;
static char *output_to_record;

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
    if (!jit_is_triton_command(argc, argv))
        return;
    messages_use_relay();
    // ptxas cuts up its arguments as it reads them.
    char **options = words_copy((const char *const *)argv + 1, (size_t)argc - 1);
    if (!options)
        return;
    question = (Question){JIT_TRITON, self, options, bytes_of_path(argv[argc - 3]), {0}};
    if (setup.rewrites)
        rewrite(argv, &argv[argc - 3]);
    else
        output_to_record = options[argc - 2];
}

void triton_finish(void) {
    if (!output_to_record)
        return;
    question.cubin = bytes_of_path(output_to_record);
    if (question.cubin.size)
        worker_ask(&question);
}
