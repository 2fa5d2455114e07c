// What a cubin tells of how it was made.
#pragma once

#include <glib.h>

// A hash of its code, data and attributes, but not of line information, notes or padding. NULL if
// `cubin` is not a whole ELF file.
char *provenance_digest(GBytes *cubin);
// The options that its assembler noted in it, as those of CUDA 13 do. Empty if there is no note.
char **provenance_ptxas_options(GBytes *cubin);
