#include "runtime/jit/environment.h"

#include <limits.h>
#include <string.h>

#include "runtime/jit/protocol.h"
#include "toolchain/locate.h"

static const struct {
    const char *variable, *folder;
} caches[] = {
    {"CUPY_CACHE_DIR", "cupy"},
    {"NUMBA_CACHE_DIR", "numba"},
    {"PYTORCH_KERNEL_CACHE_PATH", "jiterator"},
    {"TORCHINDUCTOR_CACHE_DIR", "inductor"},
    {"TRITON_CACHE_DIR", "triton"},
};

// Part of each of Inductor's keys, so it also holds for remote caches and folders set in Python.
#define INDUCTOR_TAG_VARIABLE "TORCH_COMPILE_CACHE_KEY_TAG"

char *jit_cache_folder(const char *tag) {
    const char *chosen = g_getenv("PTXOPT_CACHE_DIR");
    g_autofree char *folder = chosen && *chosen
                                  ? g_build_filename(chosen, tag, NULL)
                                  : g_build_filename(g_get_user_cache_dir(), "ptxopt", tag, NULL);
    return g_canonicalize_filename(folder, NULL);
}

static char *audit_list(GError **error) {
    g_autofree char *library = locate_private("libptxopt-audit.so", error);
    if (!library)
        return NULL;
    // The dynamic linker would pass over it.
    if (strchr(library, ':') || strlen(library) >= NAME_MAX) {
        g_set_error(
            error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
            "LD_AUDIT cannot name %s; install ptxopt at a path that is short and has no ':'",
            library);
        return NULL;
    }
    const char *old = g_getenv("LD_AUDIT");
    if (!old || !*old)
        return g_steal_pointer(&library);
    return strstr(old, library) ? g_strdup(old) : g_strconcat(old, ":", library, NULL);
}

char **jit_environment(const char *tag, GError **error) {
    g_autofree char *auditors = audit_list(error);
    if (!auditors)
        return NULL;
    g_autofree char *self = locate_self();
    g_autofree char *cache = jit_cache_folder(tag);
    g_autofree char *tags = g_strconcat(tag, g_getenv(INDUCTOR_TAG_VARIABLE), NULL);
    char **environment = g_get_environ();
    environment = g_environ_setenv(environment, "LD_AUDIT", auditors, true);
    environment = g_environ_setenv(environment, JIT_PROGRAM_VARIABLE, self, true);
    environment = g_environ_setenv(environment, JIT_CACHE_VARIABLE, cache, true);
    environment = g_environ_setenv(environment, INDUCTOR_TAG_VARIABLE, tags, true);
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++) {
        g_autofree char *folder = g_build_filename(cache, caches[i].folder, NULL);
        environment = g_environ_setenv(environment, caches[i].variable, folder, true);
    }
    // We may ourselves be running under `ptxopt run`.
    environment = g_environ_unsetenv(environment, JIT_OPTIONS_VARIABLE);
    environment = g_environ_unsetenv(environment, JIT_DIRECTORY_VARIABLE);
    environment = g_environ_unsetenv(environment, JIT_LOG_VARIABLE);
    return g_environ_unsetenv(environment, JIT_RELAY_VARIABLE);
}
