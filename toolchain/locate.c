#include "toolchain/locate.h"

#include <stdlib.h>
#include <string.h>

char *locate_real(const char *path) {
    return realpath(path, NULL);
}

char *locate_self(void) {
    return locate_real("/proc/self/exe");
}

bool locate_is_stand_in(const char *path) {
    g_autofree char *real = locate_real(path);
    g_autofree char *self = locate_self();
    return real && (g_str_has_suffix(real, "/ptxopt") || g_strcmp0(real, self) == 0);
}

static bool is_real_tool(const char *path) {
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && !locate_is_stand_in(path);
}

static char *in_folder(const char *folder, const char *below, const char *name) {
    if (!folder || !*folder)
        return NULL;
    g_autofree char *path = g_build_filename(folder, below, name, NULL);
    return is_real_tool(path) ? g_steal_pointer(&path) : NULL;
}

char *locate_in(const char *path, const char *name) {
    g_auto(GStrv) folders = g_strsplit(path ? path : "", G_SEARCHPATH_SEPARATOR_S, -1);
    char *found = NULL;
    for (char **folder = folders; *folder && !found; folder++)
        found = in_folder(*folder, "", name);
    return found;
}

static char *beside_nvcc(const char *name) {
    g_autofree char *nvcc = locate_in(g_getenv("PATH"), "nvcc");
    g_autofree char *real = nvcc ? locate_real(nvcc) : NULL;
    g_autofree char *folder = real ? g_path_get_dirname(real) : NULL;
    return in_folder(folder, "", name);
}

char *locate_tool(const char *name) {
    const char *toolkits[] = {g_getenv("CUDA_HOME"), g_getenv("CUDA_PATH"), "/usr/local/cuda",
                              "/opt/cuda"};
    char *found = locate_in(g_getenv("PATH"), name);
    if (!found)
        found = beside_nvcc(name);
    for (size_t i = 0; i < G_N_ELEMENTS(toolkits) && !found; i++)
        found = in_folder(toolkits[i], "bin", name);
    return found;
}

char *locate_private(const char *name, GError **error) {
    g_autofree char *self = locate_self();
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    g_autofree char *built = g_build_filename(folder, "lib", "ptxopt", name, NULL);
    if (g_file_test(built, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&built);
    g_autofree char *prefix = g_path_get_dirname(folder);
    g_autofree char *installed = g_build_filename(prefix, "lib", "ptxopt", name, NULL);
    if (g_file_test(installed, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&installed);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                "%s is missing; ptxopt needs its whole installed tree", installed);
    return NULL;
}
