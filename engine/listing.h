// A module's text for ptxas, with a record of which float instruction stands on each line.
#pragma once

#include "ir/fusion/latitude.h"

typedef struct {
    uint32_t source; // Instr.offset, which copies share; 0 if the line holds no such instruction
    int version;     // the index of the kernel that it is in; -1 in a device function
    Latitude latitude;
    uint8_t copy; // Instr.version
} ListedLine;

typedef struct {
    GString *text;
    GArray *lines; // ListedLine, from line 0
} Listing;

// `versions` holds kernels of one module, or rewrites of them, in the module's order. The text of
// all but the rewrites is the module's own, though other kernels may lose their bodies.
Listing listing_new(const GPtrArray *versions);
void listing_clear(Listing *listing);
