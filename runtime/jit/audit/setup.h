// What `ptxopt run` asks for. It is copied at the start, since programs change their environment.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *program; // NULL: the library is to stay idle
    const char *cache;
    const char *log;   // may be NULL
    const char *relay; // may be NULL
    bool rewrites;     // or else records
    char *mark;        // a line that keeps code made under other options out of the caches
    char **worker_environment;
} Setup;

extern Setup setup;

// False if the library is to stay idle.
bool setup_read(char **environment);
