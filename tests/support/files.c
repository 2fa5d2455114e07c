#include "tests/support/files.h"

#include <string.h>

#include "parser/parse.h"

#ifndef TEST_ROOT
#define TEST_ROOT "."
#endif

char *source_path(const char *relative) {
    const char *root = g_getenv("PTXOPT_TEST_ROOT");
    return g_build_filename(root ? root : TEST_ROOT, relative, NULL);
}

static void collect(GPtrArray *paths, const char *folder) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_suffix(name, ".ptx"))
            g_ptr_array_add(paths, g_steal_pointer(&path));
        else
            collect(paths, path);
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *ptx_files(const char *relative) {
    g_autofree char *folder = source_path(relative);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    collect(paths, folder);
    g_ptr_array_sort(paths, by_name);
    return paths;
}

char *read_text(const char *path, size_t *length) {
    char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &text, length, &error))
        g_error("%s", error->message);
    return text;
}

Module *parse_valid(const char *path, const char *text) {
    g_autoptr(GError) error = NULL;
    Module *module = parse_text(path, text, strlen(text), &error);
    if (!module)
        g_error("%s", error->message);
    return module;
}

Module *compile_cuda(const char *relative) {
    g_autofree char *source = source_path(relative);
    const char *command[] = {"nvcc", "-O3", "-arch=sm_90", "-ptx", source, "-o", "-", NULL};
    g_autofree char *text = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &text, NULL,
                      &status, NULL))
        return NULL;
    if (status != 0)
        g_error("nvcc rejects %s", source);
    return parse_valid(relative, text);
}
