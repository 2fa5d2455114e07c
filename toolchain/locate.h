// Finding the CUDA toolkit's programs, and this one.
#pragma once

#include <glib.h>
#include <stdbool.h>

// `name` on PATH, beside the nvcc on PATH, in $CUDA_HOME, $CUDA_PATH or the usual folders, leaving
// out ptxopt's own stand-ins. May be NULL.
char *locate_tool(const char *name);
// The running program, with links resolved.
char *locate_self(void);
// `path` with links resolved; NULL if it does not exist.
char *locate_real(const char *path);
