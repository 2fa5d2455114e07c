// Reading the ELF files that ptxas writes.
#pragma once

#include <glib.h>

// Function name -> GBytes of its .text.NAME section. NULL if `cubin` is not a whole ELF file.
GHashTable *cubin_code_sections(GBytes *cubin);
