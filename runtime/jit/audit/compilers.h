// The run-time compilers that the audit library stands in front of.
#pragma once

#include <link.h>
#include <stdbool.h>

typedef void (*Function)(void);

typedef struct {
    const char *name;
    Function ours;
    Function real; // NULL until someone asks for it
} Hook;

typedef struct {
    const char *name;
    const char *file_prefix;
    Hook *hooks;              // ends with an empty one
    struct link_map *library; // the first whose functions were asked for
    bool has_rival;
} Compiler;

extern Compiler nvrtc;
extern Compiler nvjitlink;

// The library's own function behind hooks[index]; NULL if it has none.
Function compiler_function(Compiler *compiler, int index);

// Triton's compiler is a process. These do nothing unless this process is one of its ptxas.
void triton_start(int argc, char **argv);
void triton_finish(void);
