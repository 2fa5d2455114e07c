#include "runtime/capture/modules.h"

#include <string.h>

#include "engine/formats/pack.h"
#include "runtime/jit/sources.h"
#include "toolchain/cubin.h"
#include "toolchain/fatbin.h"

enum { NAME_DIGITS = 16 };

// Counted, since it may be unloaded while another thread unpacks it.
typedef struct {
    void *handle;
    bool is_library;
    GBytes *bytes;
    GMutex lock;     // for the rest
    json_t *kernels; // name -> what modules_find_ptx sets; NULL until it is unpacked
    char *no_ptx;
} Image;

struct Modules {
    const Driver *driver;
    char *folder, *cuobjdump;
    GMutex lock;       // for the rest; never held across a call to the driver
    GPtrArray *images; // in the order of loading
};

static void image_clear(void *data) {
    Image *image = data;
    g_bytes_unref(image->bytes);
    json_decref(image->kernels);
    g_free(image->no_ptx);
    g_mutex_clear(&image->lock);
}

static void image_unref(void *image) {
    g_atomic_rc_box_release_full(image, image_clear);
}

Modules *modules_new(const Driver *driver, const char *folder, const char *cuobjdump) {
    Modules *modules = g_new0(Modules, 1);
    modules->driver = driver;
    modules->folder = g_strdup(folder);
    modules->cuobjdump = g_strdup(cuobjdump);
    modules->images = g_ptr_array_new_with_free_func(image_unref);
    return modules;
}

void modules_see_image(Modules *modules, void *handle, bool is_library, GBytes *bytes) {
    Image *image = g_atomic_rc_box_new0(Image);
    image->handle = handle;
    image->is_library = is_library;
    image->bytes = bytes;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&modules->lock);
    g_ptr_array_add(modules->images, image);
}

void modules_see_unloading(Modules *modules, void *handle) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&modules->lock);
    for (unsigned i = modules->images->len; i-- > 0;)
        if (((Image *)modules->images->pdata[i])->handle == handle)
            g_ptr_array_remove_index(modules->images, i);
}

static bool holds(const Driver *driver, const Image *image, const LoadedKernel *kernel) {
    void *handle = NULL, *function = NULL;
    if (!image->is_library)
        return image->handle == kernel->module;
    return !driver->cuLibraryGetKernel(&handle, image->handle, kernel->name) &&
           !driver->cuKernelGetFunction(&function, handle) && function == kernel->function;
}

static void *acquire(const void *image, void *data G_GNUC_UNUSED) {
    return g_atomic_rc_box_acquire((void *)image);
}

// The runtime loads a library just before its first launch, so the latest is the likeliest.
static Image *image_of(Modules *modules, const LoadedKernel *kernel) {
    g_mutex_lock(&modules->lock);
    g_autoptr(GPtrArray) images = g_ptr_array_copy(modules->images, acquire, NULL);
    g_mutex_unlock(&modules->lock);
    for (unsigned i = images->len; i-- > 0;)
        if (holds(modules->driver, images->pdata[i], kernel))
            return g_atomic_rc_box_acquire(images->pdata[i]);
    return NULL;
}

// Files are named after their contents, so processes and modules may share one.
static bool keep_ptx(const Modules *modules, Image *image, GBytes *text, char **options,
                     const char *ptxas, GError **error) {
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, text);
    g_autofree char *name = g_strdup_printf("%.*s.ptx", NAME_DIGITS, digest);
    g_autofree char *path = g_build_filename(modules->folder, name, NULL);
    gsize length = 0;
    const char *data = g_bytes_get_data(text, &length);
    if (!g_file_set_contents_full(path, data ? data : "", (gssize)length,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0666, error))
        return false;
    g_autoptr(json_t) source = json_pack("{ss so so*}", "ptx", name, "ptxas_options",
                                         pack_words(options), "ptxas", pack_text(ptxas));
    g_autoptr(GRegex) entry = g_regex_new("\\.entry\\s+([\\w$%]+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match_full(entry, data ? data : "", (gssize)length, 0, 0, &match, NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *kernel = g_match_info_fetch(match, 1);
        json_object_set(image->kernels, kernel, source);
    }
    return true;
}

static unsigned current_sm(const Driver *driver) {
    int device = 0;
    driver->cuCtxGetDevice(&device);
    return driver_sm(driver, device);
}

static bool unpack_fatbin(const Modules *modules, Image *image, unsigned sm, GError **error) {
    if (!modules->cuobjdump)
        return stored_fail(error, "cuobjdump, which unpacks PTX, is not found; add it to PATH");
    g_autoptr(GPtrArray) found = fatbin_unpack(modules->cuobjdump, image->bytes, sm, error);
    for (unsigned i = 0; found && i < found->len; i++) {
        const EmbeddedPtx *ptx = found->pdata[i];
        if (!keep_ptx(modules, image, ptx->text, ptx->ptxas_options, NULL, error))
            return false;
    }
    return found != NULL;
}

static void unpack(const Modules *modules, Image *image, unsigned sm) {
    image->kernels = json_object();
    g_autoptr(GError) error = NULL;
    JitSource source = {0};
    if (image_kind(image->bytes) == IMAGE_FATBIN) {
        unpack_fatbin(modules, image, sm, &error);
    } else if (jit_source_find(image->bytes, &source)) {
        keep_ptx(modules, image, source.ptx, source.ptxas_options, source.ptxas, &error);
        jit_source_clear(&source);
    } else if (image_kind(image->bytes) == IMAGE_PTX) {
        keep_ptx(modules, image, image->bytes, NULL, NULL, &error);
    } else {
        stored_fail(
            &error,
            "it is loaded as a cubin; name its PTX file, or build with nvcc -fatbin -arch=sm_%u",
            sm);
    }
    image->no_ptx =
        error ? g_strdup(error->message)
              : g_strdup_printf(
                    "it has no PTX; build it with -gencode arch=compute_%u,code=compute_%u too", sm,
                    sm);
}

void modules_find_ptx(Modules *modules, const LoadedKernel *kernel, json_t *entry) {
    Image *image = image_of(modules, kernel);
    if (!image) {
        json_object_set_new(entry, "no_ptx", json_string("its module was not seen being loaded"));
        return;
    }
    unsigned sm = current_sm(modules->driver);
    g_mutex_lock(&image->lock);
    if (!image->kernels)
        unpack(modules, image, sm);
    json_t *source = json_object_get(image->kernels, kernel->name);
    if (source)
        json_object_update_new(entry, json_deep_copy(source));
    else
        json_object_set_new(entry, "no_ptx", pack_text(image->no_ptx));
    g_mutex_unlock(&image->lock);
    image_unref(image);
}
