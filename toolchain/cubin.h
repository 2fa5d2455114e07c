// Reading the ELF files that ptxas writes.
#pragma once

#include <glib.h>

// Function name -> GBytes of its .text.NAME section. NULL if `cubin` is not a whole ELF file.
GHashTable *cubin_code_sections(GBytes *cubin);

typedef enum { CUBIN_KERNELS, CUBIN_VARIABLES } CubinSymbol;
// The names that it defines, in its own order. Variables are those in .global and .const space.
GPtrArray *cubin_symbols(GBytes *cubin, CubinSymbol kind);
// Variable name -> GBytes, for those that do not simply start as zeros.
GHashTable *cubin_initialisers(GBytes *cubin);
