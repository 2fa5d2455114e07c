// Each launch that is kept stands for the later ones on the same arguments, or else of its shape,
// and their time is added to its tally.
#include "runtime/capture/recorder.h"

#include <string.h>

#include "engine/fingerprint.h"
#include "engine/formats/pack.h"
#include "engine/names.h"
#include "runtime/capture/capture.h"

// In parts of the store's limit: once a kernel's launches hold this much, only new shapes are kept.
enum { KERNEL_PART = 16 };

// The launches of one kernel and shape, of which at least one is kept.
typedef struct {
    json_t *id;
    Tally *latest;
    GHashTable *tallies; // the bytes of all arguments -> Tally
    GBytes *first;       // likewise
    guint8 *varying;     // the bits in which later ones have differed from those
} Shape;

typedef struct {
    json_t *identity; // its name, and where its PTX is
    bool is_wanted;
    unsigned *launches; // shared by all of its name
    unsigned kept;
    uint64_t bytes;
    Tally *rest;
    GHashTable *shapes;     // text -> Shape
    GHashTable *signatures; // of the launches that were tried
} Kernel;

struct Claim {
    Kernel *kernel;
    json_t *launch;
    Snapshot *snapshot;
    GError *error;
};

struct Recorder {
    json_t *wishes;
    char **globs;
    const char *indexes; // may be NULL
    Journal *journal;
    Census *census;
    Archive archive;
    // For the rest. It is never held across a call to the driver, which may wait for work that
    // another thread has yet to launch.
    GMutex lock;
    GHashTable *by_function; // CUfunction -> Kernel
    GHashTable *by_code;     // name and PTX file -> Kernel
    GHashTable *counts;      // interned name -> unsigned
    GHashTable *carveouts;   // handle -> percentage
};

#define LOCK(recorder)                                                                             \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(recorder)->lock)

Recorder *recorder_new(json_t *wishes, Journal *journal, Census *census, const Archive *archive) {
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){.wishes = json_incref(wishes),
                           .globs = unpack_words(json_object_get(wishes, "globs")),
                           .indexes = unpack_text(wishes, "indexes"),
                           .journal = journal,
                           .census = census,
                           .archive = *archive,
                           .by_function = g_hash_table_new(NULL, NULL),
                           .by_code = g_hash_table_new(g_str_hash, g_str_equal),
                           .counts = g_hash_table_new(NULL, NULL),
                           .carveouts = g_hash_table_new(NULL, NULL)};
    return recorder;
}

void recorder_forget_handles(Recorder *recorder) {
    LOCK(recorder);
    g_hash_table_remove_all(recorder->by_function);
}

void recorder_see_carveout(Recorder *recorder, void *handle, int carveout) {
    LOCK(recorder);
    g_hash_table_insert(recorder->carveouts, handle, GINT_TO_POINTER(carveout));
}

// Kernels

static Kernel *known_kernel(Recorder *recorder, const LoadedKernel *loaded) {
    LOCK(recorder);
    Kernel *kernel = g_hash_table_lookup(recorder->by_function, loaded->function);
    // A context that is reset takes its functions with it.
    return kernel && kernel->launches == g_hash_table_lookup(recorder->counts, loaded->name)
               ? kernel
               : NULL;
}

static Kernel *add_kernel(Recorder *recorder, const LoadedKernel *loaded, json_t *identity,
                          bool is_wanted) {
    g_autofree char *key = g_strconcat(loaded->name, " ", unpack_text(identity, "ptx"), NULL);
    LOCK(recorder);
    if (!g_hash_table_contains(recorder->counts, loaded->name))
        g_hash_table_insert(recorder->counts, (char *)loaded->name, g_new0(unsigned, 1));
    Kernel *kernel = g_hash_table_lookup(recorder->by_code, key);
    if (!kernel) {
        kernel = g_new(Kernel, 1);
        *kernel =
            (Kernel){.identity = json_incref(identity),
                     .is_wanted = is_wanted,
                     .launches = g_hash_table_lookup(recorder->counts, loaded->name),
                     .shapes = g_hash_table_new(g_str_hash, g_str_equal),
                     .signatures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_hash_table_insert(recorder->by_code, g_steal_pointer(&key), kernel);
    }
    g_hash_table_insert(recorder->by_function, loaded->function, kernel);
    return kernel;
}

static Kernel *kernel_of(Recorder *recorder, const LoadedKernel *loaded) {
    Kernel *kernel = known_kernel(recorder, loaded);
    if (kernel)
        return kernel;
    const json_t *names = json_object_get(recorder->wishes, "names");
    g_autofree char *stable = fingerprint_name(loaded->name);
    bool is_wanted =
        (!names || json_object_get(names, stable)) && name_matches(recorder->globs, loaded->name);
    g_autoptr(json_t) identity = json_pack("{so}", "kernel", pack_text(loaded->name));
    if (is_wanted)
        modules_find_ptx(recorder->archive.modules, loaded, identity);
    is_wanted &= json_object_get(identity, "ptx") ||
                 !json_is_true(json_object_get(recorder->wishes, "needs_ptx"));
    return add_kernel(recorder, loaded, identity, is_wanted);
}

// Choosing

static bool has_room(const Recorder *recorder, const Kernel *kernel, bool is_new_shape) {
    const Archive *archive = &recorder->archive;
    if (!kernel->kept)
        return true;
    // Half of the store is left for the first launches of kernels to come.
    if (store_room(archive->store) < store_limit(archive->store) / 2)
        return false;
    return is_new_shape ? kernel->kept < CAPTURE_MOST_LAUNCHES
                        : kernel->kept < CAPTURE_DISTINCT_LAUNCHES &&
                              kernel->bytes < store_limit(archive->store) / KERNEL_PART;
}

bool recorder_wants(Recorder *recorder, const LaunchRequest *request, unsigned *most) {
    const Kernel *kernel = kernel_of(recorder, &request->kernel);
    *most = recorder->indexes ? G_MAXUINT : CAPTURE_DISTINCT_LAUNCHES;
    LOCK(recorder);
    return kernel->is_wanted && (recorder->indexes || has_room(recorder, kernel, true));
}

// What the recorder makes of one launch.
typedef struct {
    const LaunchRequest *request;
    Kernel *kernel;
    char *shape;
    GBytes *arguments;
    unsigned index;
} Sighting;

static void sighting_clear(Sighting *sighting) {
    g_free(sighting->shape);
    g_bytes_unref(sighting->arguments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sighting, sighting_clear)

static char *shape_text(const LaunchRequest *request) {
    const unsigned *grid = request->grid, *block = request->block, *cluster = request->cluster;
    return g_strdup_printf("%u %u %u %u %u %u %u %u %u %u %d %d", grid[0], grid[1], grid[2],
                           block[0], block[1], block[2], cluster[0], cluster[1], cluster[2],
                           request->shared_bytes, request->carveout, request->cooperative);
}

static GBytes *joined(const GPtrArray *arguments) {
    GByteArray *all = g_byte_array_new();
    for (unsigned i = 0; i < arguments->len; i++)
        g_byte_array_append(all, g_bytes_get_data(arguments->pdata[i], NULL),
                            g_bytes_get_size(arguments->pdata[i]));
    return g_byte_array_free_to_bytes(all);
}

// Gives the launch its index, and says whether it may be kept.
static bool take_turn(Recorder *recorder, Sighting *sighting) {
    LOCK(recorder);
    Kernel *kernel = sighting->kernel;
    sighting->index = (*kernel->launches)++;
    if (recorder->indexes)
        return kernel->is_wanted && launch_indexes_hold(recorder->indexes, sighting->index);
    return kernel->is_wanted &&
           has_room(recorder, kernel, !g_hash_table_contains(kernel->shapes, sighting->shape));
}

// The same for launches of one shape on the same arguments. A buffer that is freed and made anew
// often has its old address, but never its old id.
static char *signature_of(const Driver *driver, const Sighting *sighting) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(sum, (const guchar *)sighting->shape, -1);
    const GPtrArray *arguments = sighting->request->arguments;
    for (unsigned i = 0; i < arguments->len; i++) {
        size_t size = 0;
        const uint64_t *words = g_bytes_get_data(arguments->pdata[i], &size);
        g_checksum_update(sum, (const guchar *)words, (gssize)size);
        for (size_t w = 0; w < size / sizeof *words; w++) {
            uint64_t id = 0;
            driver->cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, words[w]);
            g_checksum_update(sum, (const guchar *)&id, sizeof id);
        }
    }
    return g_strdup(g_checksum_get_string(sum));
}

static Shape *add_shape(Recorder *recorder, const Sighting *sighting) {
    Shape *shape = g_new(Shape, 1);
    *shape = (Shape){.id = journal_new_id(recorder->journal),
                     .tallies = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                      (GDestroyNotify)g_bytes_unref, NULL),
                     .first = g_bytes_ref(sighting->arguments),
                     .varying = g_malloc0(g_bytes_get_size(sighting->arguments) + 1)};
    g_hash_table_insert(sighting->kernel->shapes, g_strdup(sighting->shape), shape);
    return shape;
}

// The launch's links to its tally and shape. NULL unless it is the first of its kind, and no other
// thread has used up the room meanwhile.
static json_t *take_room(Recorder *recorder, const Sighting *sighting, const char *signature) {
    LOCK(recorder);
    Kernel *kernel = sighting->kernel;
    Shape *shape = g_hash_table_lookup(kernel->shapes, sighting->shape);
    if (!recorder->indexes && (!has_room(recorder, kernel, !shape) ||
                               !g_hash_table_add(kernel->signatures, g_strdup(signature))))
        return NULL;
    kernel->kept++;
    shape = shape ? shape : add_shape(recorder, sighting);
    shape->latest = census_add_tally(recorder->census, kernel->identity);
    g_hash_table_insert(shape->tallies, g_bytes_ref(sighting->arguments), shape->latest);
    return json_pack("{so so}", JOURNAL_TALLY, tally_id(shape->latest), JOURNAL_SHAPE,
                     json_copy(shape->id));
}

static json_t *pack_launch(Recorder *recorder, const Sighting *sighting) {
    LaunchRequest request = *sighting->request;
    void *carveout = NULL;
    g_mutex_lock(&recorder->lock);
    if (request.carveout < 0 &&
        (g_hash_table_lookup_extended(recorder->carveouts, request.kernel.function, NULL,
                                      &carveout) ||
         g_hash_table_lookup_extended(recorder->carveouts, request.handle, NULL, &carveout)))
        request.carveout = GPOINTER_TO_INT(carveout);
    g_mutex_unlock(&recorder->lock);
    const json_t *identity = sighting->kernel->identity;
    json_t *launch = json_pack(
        "{so so* sI}", "kernel", json_copy(json_object_get(identity, "kernel")), "ptx",
        json_copy(json_object_get(identity, "ptx")), "index", (json_int_t)sighting->index);
    json_object_update_new(launch, launch_request_shape(&request, recorder->archive.driver));
    return launch;
}

static Claim *try_to_claim(Recorder *recorder, const Sighting *sighting) {
    const LaunchRequest *request = sighting->request;
    g_autofree char *signature = signature_of(recorder->archive.driver, sighting);
    g_autoptr(json_t) links = take_room(recorder, sighting, signature);
    if (!links)
        return NULL;
    uint64_t threads = 1;
    for (unsigned i = 0; i < 3; i++)
        threads = MIN(threads * request->grid[i], UINT32_MAX) * request->block[i];
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){
        sighting->kernel, pack_launch(recorder, sighting),
        snapshot_new(&recorder->archive, &request->kernel, request->arguments, threads), NULL};
    json_object_update(claim->launch, links);
    LOCK(recorder);
    claim->kernel->bytes += snapshot_bytes(claim->snapshot);
    return claim;
}

// Counting

static void note_variation(const Recorder *recorder, Shape *shape, const Sighting *sighting) {
    size_t size = 0;
    const guint8 *first = g_bytes_get_data(shape->first, &size);
    const guint8 *now = g_bytes_get_data(sighting->arguments, NULL);
    if (size != g_bytes_get_size(sighting->arguments))
        return;
    bool is_new = false;
    for (size_t i = 0; i < size; i++) {
        is_new |= (first[i] ^ now[i]) & ~shape->varying[i];
        shape->varying[i] |= first[i] ^ now[i];
    }
    if (!is_new)
        return;
    const GPtrArray *arguments = sighting->request->arguments;
    json_t *masks = json_array();
    for (size_t i = 0, at = 0; i < arguments->len; at += g_bytes_get_size(arguments->pdata[i++]))
        json_array_append_new(masks,
                              pack_hex(shape->varying + at, g_bytes_get_size(arguments->pdata[i])));
    journal_add(recorder->journal, JOURNAL_SHAPE,
                json_pack("{so so}", "id", json_copy(shape->id), "varying", masks));
}

static Tally *tally_for(Recorder *recorder, const Sighting *sighting) {
    LOCK(recorder);
    Kernel *kernel = sighting->kernel;
    Shape *shape = g_hash_table_lookup(kernel->shapes, sighting->shape);
    if (!shape && !kernel->rest)
        kernel->rest = census_add_tally(recorder->census, kernel->identity);
    if (!shape)
        return kernel->rest;
    note_variation(recorder, shape, sighting);
    Tally *own = g_hash_table_lookup(shape->tallies, sighting->arguments);
    return own ? own : shape->latest;
}

Claim *recorder_see_launch(Recorder *recorder, const LaunchRequest *request, bool can_be_kept) {
    g_auto(Sighting) sighting = {request, kernel_of(recorder, &request->kernel),
                                 shape_text(request), joined(request->arguments), 0};
    Claim *claim =
        take_turn(recorder, &sighting) && can_be_kept ? try_to_claim(recorder, &sighting) : NULL;
    Outline outline = launch_request_outline(request);
    census_expect(recorder->census, &outline, tally_for(recorder, &sighting));
    return claim;
}

// Keeping

uint64_t claim_bytes(const Claim *claim) {
    return snapshot_bytes(claim->snapshot);
}

void claim_copy(Claim *claim, void *stream) {
    snapshot_take(claim->snapshot, stream, claim->launch, &claim->error);
}

void recorder_settle(Recorder *recorder, Claim *claim, const char *objection) {
    const json_t *kernel = claim->kernel->identity;
    const GPtrArray *notes = snapshot_notes(claim->snapshot);
    objection = claim->error ? claim->error->message : objection;
    if (objection) {
        g_autofree char *text = g_strconcat("a launch is left out: ", objection, NULL);
        journal_note(recorder->journal, kernel, text, true);
    } else {
        for (unsigned i = 0; i < notes->len; i++)
            journal_note(recorder->journal, kernel, notes->pdata[i], false);
        journal_add(recorder->journal, JOURNAL_LAUNCH, json_incref(claim->launch));
    }
    snapshot_free(claim->snapshot);
    json_decref(claim->launch);
    g_clear_error(&claim->error);
    g_free(claim);
}
