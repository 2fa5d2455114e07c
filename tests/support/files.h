// The tests' inputs.
#pragma once

#include "ir/ir.h"

enum { EXIT_SKIPPED = 77 }; // as automake reads it

// Within the source tree, which PTXOPT_TEST_ROOT names if it has moved since the build.
char *source_path(const char *relative);
// The paths of the .ptx files under a folder of the source tree, sorted; none if it is absent.
GPtrArray *ptx_files(const char *relative);
// These abort where the input is wrong.
char *read_text(const char *path, size_t *length);
Module *parse_valid(const char *path, const char *text);
// A source file as nvcc -O3 compiles it for sm_90; NULL if there is no nvcc.
Module *compile_cuda(const char *relative);

static inline uint32_t xorshift32(uint32_t state) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ state << 5;
}
