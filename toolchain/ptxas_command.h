// A ptxas command line, as a build wrote it.
#pragma once

#include "toolchain/ptxas.h"

typedef struct {
    Ptxas *ptxas; // how to assemble other text just as this command would
    int input;    // the index of the last word that names a file; 0 if none does
    int input_count;
    bool optimises;  // false under -g and -O0, where code is to stay as written
    bool is_virtual; // for compute_90 and the like: the PTX is only checked
} PtxasCommand;

// words[0] is the program. The caller frees `ptxas`.
PtxasCommand ptxas_command_read(char *const *words);
