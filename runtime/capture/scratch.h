// A private folder that goes away when it is freed or the process ends, however it ends.
#pragma once

#include <glib.h>

typedef struct Scratch Scratch;
// It is made in `parent`, or if that is NULL in the folder for temporary files.
Scratch *scratch_new(const char *parent, GError **error);
const char *scratch_path(const Scratch *scratch);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)
