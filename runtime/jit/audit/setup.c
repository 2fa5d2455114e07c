#include "runtime/jit/audit/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/jit/protocol.h"

Setup setup;

bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *value_in(char **environment, const char *name_and_equals) {
    for (; *environment; environment++)
        if (starts_with(*environment, name_and_equals))
            return *environment + strlen(name_and_equals);
    return NULL;
}

// Nothing that a worker runs is to be watched in its turn.
static char **for_workers(char **environment) {
    size_t count = 0;
    while (environment[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    for (char **next = copy; copy && *environment; environment++)
        if (!starts_with(*environment, JIT_PROGRAM_VARIABLE "=") && (*next = strdup(*environment)))
            next++;
    return copy;
}

bool setup_read(char **environment) {
    const char *program = value_in(environment, JIT_PROGRAM_VARIABLE "=");
    char **copy = program ? for_workers(environment) : NULL;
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
