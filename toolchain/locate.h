// Finding the CUDA toolkit's programs, and this one.
#pragma once

#include <glib.h>
#include <stdbool.h>

// `name` on PATH, beside the nvcc on PATH, in $CUDA_HOME, $CUDA_PATH or the usual folders, leaving
// out ptxopt's own stand-ins. May be NULL.
char *locate_tool(const char *name);
// Likewise, in the folders of a list such as PATH.
char *locate_in(const char *path, const char *name);
// Whether `path` is ptxopt under another name, which would never end if run as the real tool.
bool locate_is_stand_in(const char *path);
// The running program, with links resolved.
char *locate_self(void);
// `path` with links resolved; NULL if it does not exist.
char *locate_real(const char *path);
// A file that is installed with this program, in lib/ptxopt. Works wherever the tree is moved.
char *locate_private(const char *name, GError **error);
