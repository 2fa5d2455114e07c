// The kernels that a command works on: their code, their launches and their share of the time.
#pragma once

#include "cli/commands.h"
#include "runtime/launch/launch_file.h"

typedef struct {
    const char *symbol;
    char *name;             // as it is shown
    const Function *kernel; // NULL if there is no PTX
    Ptxas *ptxas;           // as its build runs it; NULL only if there is an obstacle
    GArray *launches;       // unsigned; indexes into the launch file
    char *obstacle;         // why it cannot be replayed; may be NULL
    double microseconds;    // of all its launches in the program; 0 if unknown
    double replayed;        // of those that `launches` stand for
    double share;           // of all kernels' time
    json_int_t count;       // of those launches
} Subject;

typedef struct {
    const LaunchFile *file;
    const Module *module; // that the user has named; NULL: the program's own
    const Arguments *arguments;
    const Ptxas *ptxas;  // that the arguments choose; may be NULL
    const char *indexes; // may be NULL
    bool is_fresh;       // the capture is of this run, so the programs that it names may be run
} Sources;

// Those that the arguments choose and the program launches, the slowest first. Prints the capture's
// notes on them. `modules` is given those that are read from the capture.
GPtrArray *subjects_find(const Sources *sources, GPtrArray *modules);
