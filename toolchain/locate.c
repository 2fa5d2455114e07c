#include "toolchain/locate.h"

#include <stdlib.h>
#include <string.h>

char *locate_real(const char *path) {
    return realpath(path, NULL);
}

char *locate_self(void) {
    return locate_real("/proc/self/exe");
}

// A stand-in that ran itself as the real tool would never end.
static bool is_real_tool(const char *path) {
    g_autofree char *real = locate_real(path);
    return real && !g_str_has_suffix(real, "/ptxopt") &&
           g_file_test(real, G_FILE_TEST_IS_REGULAR) &&
           g_file_test(real, G_FILE_TEST_IS_EXECUTABLE);
}

static char *in_folder(const char *folder, const char *below, const char *name) {
    if (!folder || !*folder)
        return NULL;
    g_autofree char *path = g_build_filename(folder, below, name, NULL);
    return is_real_tool(path) ? g_steal_pointer(&path) : NULL;
}

static char *on_path(const char *name) {
    const char *path = g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : "", G_SEARCHPATH_SEPARATOR_S, -1);
    char *found = NULL;
    for (char **folder = folders; *folder && !found; folder++)
        found = in_folder(*folder, "", name);
    return found;
}

static char *beside_nvcc(const char *name) {
    g_autofree char *nvcc = on_path("nvcc");
    g_autofree char *real = nvcc ? locate_real(nvcc) : NULL;
    g_autofree char *folder = real ? g_path_get_dirname(real) : NULL;
    return in_folder(folder, "", name);
}

char *locate_tool(const char *name) {
    const char *toolkits[] = {g_getenv("CUDA_HOME"), g_getenv("CUDA_PATH"), "/usr/local/cuda",
                              "/opt/cuda"};
    char *found = on_path(name);
    if (!found)
        found = beside_nvcc(name);
    for (size_t i = 0; i < G_N_ELEMENTS(toolkits) && !found; i++)
        found = in_folder(toolkits[i], "bin", name);
    return found;
}
