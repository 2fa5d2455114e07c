// The options that nvcc obeys: those of its command line, its environment and its options files.
#pragma once

#include <stdbool.h>

#define NVCC_PREPEND_VARIABLE "NVCC_PREPEND_FLAGS"
#define NVCC_APPEND_VARIABLE "NVCC_APPEND_FLAGS"

// Whether `command` gives nvcc itself this option, under either name; "-Xptxas -v" is not "-v".
bool nvcc_has_option(char *const *command, const char *name, const char *alias);
