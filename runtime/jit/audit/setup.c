#include "runtime/jit/audit/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/jit/audit/words.h"
#include "runtime/jit/protocol.h"

Setup setup;

static const char *value_in(char **environment, const char *name_and_equals) {
    for (; *environment; environment++)
        if (starts_with(*environment, name_and_equals))
            return *environment + strlen(name_and_equals);
    return NULL;
}

// Nothing that a worker runs is to be watched in its turn.
static char **for_workers(char **environment) {
    char **copy = words_copy((const char *const *)environment, words_count(environment));
    for (char **variable = copy; variable && *variable; variable++)
        if (starts_with(*variable, JIT_PROGRAM_VARIABLE "="))
            (*variable)[strlen(JIT_PROGRAM_VARIABLE "=")] = '\0';
    return copy;
}

bool setup_read(char **environment) {
    const char *program = value_in(environment, JIT_PROGRAM_VARIABLE "=");
    char **copy = program && *program ? for_workers(environment) : NULL;
    setup.cache = copy ? value_in(copy, JIT_CACHE_VARIABLE "=") : NULL;
    if (!setup.cache || asprintf(&setup.mark, "// Through %s\n", basename(setup.cache)) < 0)
        return false;
    setup.log = value_in(copy, JIT_LOG_VARIABLE "=");
    setup.relay = value_in(copy, JIT_RELAY_VARIABLE "=");
    setup.rewrites = value_in(copy, JIT_OPTIONS_VARIABLE "=") != NULL;
    setup.worker_environment = copy;
    setup.program = strdup(program);
    return setup.program != NULL;
}
