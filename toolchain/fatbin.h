// The images that programs hand to the driver, and the PTX that cuobjdump finds in them.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { IMAGE_FATBIN, IMAGE_CUBIN, IMAGE_PTX } ImageKind;
ImageKind image_kind(GBytes *image);
// The driver's calls take no length; each kind of image tells its own. The result is a copy, but
// for nvcc's own fatbins, which last as long as the program or library that holds them.
GBytes *image_at(const void *start);

typedef struct {
    GBytes *text;
    char **ptxas_options; // as the build gave them
} EmbeddedPtx;

// An EmbeddedPtx for each module of the latest architecture that `sm` can run; it may be empty.
GPtrArray *fatbin_unpack(const char *cuobjdump, GBytes *fatbin, unsigned sm, GError **error);
