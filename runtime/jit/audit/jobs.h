// A job is an NVRTC program or an nvJitLink link. Both libraries hand out code in two steps: its
// size, and then its bytes. The first step makes the replacement, and the second copies it.
#pragma once

#include "runtime/jit/audit/bytes.h"
#include "runtime/jit/audit/compilers.h"

enum { SUCCESS = 0 }; // in both libraries

typedef struct {
    Bytes original;
    Bytes replacement; // empty if the original stays
} Output;

typedef struct Job {
    struct Job *next;
    void *handle;
    Output ptx, cubin;
    // For nvJitLink.
    char **options;
    void *twin; // the same link, asked for PTX
    unsigned input_count;
    Bytes first_input; // if that is PTX
} Job;

// Made on first use; NULL if memory has run out. One thread at a time uses a handle.
Job *job_for(void *handle);
void job_end(void *handle);

// The indexes of a pair of hooks.
typedef struct {
    Compiler *compiler;
    int size, bytes;
} Getter;

// What the library itself has to give.
Bytes getter_read(Getter getter, void *handle);
// What the two hooks of an output do. `find_ptx` gives the PTX that a cubin was made of, or
// returns false if there is nothing to do for it.
int job_ptx_size(Getter getter, void *handle, size_t *size);
int job_cubin_size(Getter getter, void *handle, size_t *size, bool (*find_ptx)(Job *, Bytes *));
int job_ptx(Getter getter, void *handle, char *ptx);
int job_cubin(Getter getter, void *handle, char *cubin);
