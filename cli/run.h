// Running a program with its run-time compilers watched.
#pragma once

#include <glib.h>

// A whole environment, under which the compilers make their plain code and its sources are kept
// for jit_source_find(). No file is made unless something is compiled.
char **run_recording_environment(GError **error);
