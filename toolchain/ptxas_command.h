// A ptxas command line, as a build wrote it.
#pragma once

#include "toolchain/ptxas.h"

typedef struct {
    char **words; // the command, with its options files written out
    Ptxas *ptxas; // how to assemble other text just as this command would
    int input;    // the index of the last of `words` that names a file; 0 if none does
    int input_count;
    bool optimises;  // false under -g and -O0, where code is to stay as written
    bool is_virtual; // for compute_90 and the like: the PTX is only checked
    bool limits_registers;
    bool is_whole_program; // no link follows
} PtxasCommand;

// `options` are the words after the program's name, and may be NULL.
PtxasCommand ptxas_command_read(const char *program, char *const *options);
void ptxas_command_clear(PtxasCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PtxasCommand, ptxas_command_clear)
