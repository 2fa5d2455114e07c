// Asking the ptxopt program, which runs as a child so that no fault of its own can harm the user's.
#pragma once

#include "runtime/jit/audit/bytes.h"

// The fields are those of runtime/jit/protocol.h.
typedef struct {
    const char *compiler;
    const char *path;
    char *const *options; // may be NULL
    Bytes ptx;
    Bytes cubin;
} Question;

// Empty if the original is to stay. A failure is told as a warning.
Bytes worker_ask(const Question *question);
