#include "runtime/jit/sources.h"

#include <errno.h>

#include "runtime/jit/environment.h"
#include "runtime/jit/protocol.h"
#include "runtime/jit/provenance.h"

enum { PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600 };
// A record is a GVariant, because paths and options need not be UTF-8: PTX, options, ptxas.
#define RECORD_TYPE G_VARIANT_TYPE("(ayaayay)")

static char *record_path(const char *cache, GBytes *cubin) {
    g_autofree char *digest = provenance_digest(cubin);
    return digest ? g_build_filename(cache, "sources", digest, NULL) : NULL;
}

bool jit_source_record(const char *cache, GBytes *cubin, const JitSource *source, GError **error) {
    g_autofree char *path = record_path(cache, cubin);
    if (!path) {
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "the cubin is not ELF");
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, PRIVATE_FOLDER) != 0) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot make %s: %s",
                    folder, g_strerror(errno));
        return false;
    }
    GVariant *ptx = g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, source->ptx, true);
    g_autoptr(GVariant) record = g_variant_ref_sink(g_variant_new(
        "(@ay^aay^ay)", ptx, source->ptxas_options, source->ptxas ? source->ptxas : ""));
    return g_file_set_contents_full(path, g_variant_get_data(record),
                                    (gssize)g_variant_get_size(record),
                                    G_FILE_SET_CONTENTS_CONSISTENT, PRIVATE_FILE, error);
}

bool jit_source_find(GBytes *image, JitSource *source) {
    *source = (JitSource){0};
    // The program may since have changed its folder, or the variables that the cache's comes from.
    const char *given = g_getenv(JIT_CACHE_VARIABLE);
    g_autofree char *cache = given ? g_strdup(given) : jit_cache_folder(JIT_RECORDING_TAG);
    g_autofree char *path = record_path(cache, image);
    char *contents = NULL;
    gsize size = 0;
    if (!path || !g_file_get_contents(path, &contents, &size, NULL))
        return false;
    g_autoptr(GVariant) record = g_variant_ref_sink(
        g_variant_new_from_data(RECORD_TYPE, contents, size, false, g_free, contents));
    g_autoptr(GVariant) ptx = NULL;
    g_variant_get(record, "(@ay^aay^ay)", &ptx, &source->ptxas_options, &source->ptxas);
    source->ptx = g_variant_get_data_as_bytes(ptx);
    if (!g_file_test(source->ptxas, G_FILE_TEST_IS_EXECUTABLE))
        g_clear_pointer(&source->ptxas, g_free);
    // A damaged record reads as an empty one.
    if (!g_bytes_get_size(source->ptx))
        jit_source_clear(source);
    return source->ptx != NULL;
}

void jit_source_clear(JitSource *source) {
    g_bytes_unref(source->ptx);
    g_strfreev(source->ptxas_options);
    g_free(source->ptxas);
    *source = (JitSource){0};
}
