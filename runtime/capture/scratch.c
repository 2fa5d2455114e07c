#include "runtime/capture/scratch.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "engine/formats/stored.h"
#include "toolchain/process.h"

struct Scratch {
    char *path;
    Cleanup *sweeper;
};

Scratch *scratch_new(const char *parent, GError **error) {
    g_autoptr(Scratch) scratch = g_new0(Scratch, 1);
    parent = parent ? parent : g_get_tmp_dir();
    g_autofree char *pattern = g_build_filename(parent, "ptxopt-capture-XXXXXX", NULL);
    scratch->path = g_canonicalize_filename(pattern, NULL);
    if (!g_mkdtemp(scratch->path)) {
        stored_fail(error, "%s: error: cannot make a folder in it: %s", parent, g_strerror(errno));
        return NULL;
    }
    // A capture can fill gigabytes, so it goes even if this process is killed.
    scratch->sweeper = cleanup_new("command -p rm -rf -- \"$1\"", scratch->path, error);
    if (!scratch->sweeper)
        g_rmdir(scratch->path);
    return scratch->sweeper ? g_steal_pointer(&scratch) : NULL;
}

const char *scratch_path(const Scratch *scratch) {
    return scratch->path;
}

void scratch_free(Scratch *scratch) {
    if (!scratch)
        return;
    if (scratch->sweeper)
        cleanup_run(scratch->sweeper);
    g_free(scratch->path);
    g_free(scratch);
}
