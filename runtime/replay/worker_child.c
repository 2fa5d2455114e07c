// The child's side of runtime/replay/worker.h. Its only client is worker.c.
#include <inttypes.h>
#include <string.h>

#include "engine/formats/pack.h"
#include "runtime/replay/channel.h"
#include "runtime/replay/worker.h"

typedef struct {
    LaunchFile *file;
    Gpu *gpu;
    GBytes *original, *cubin;
    GHashTable *replays; // launch index -> Replay
} Server;

static json_t *serve_open(Server *server, json_t *request, GError **error) {
    g_autoptr(GBytes) folder = channel_unpack_bytes(json_object_get(request, "folder"));
    server->file = launch_file_parse(json_object_get(request, "file"),
                                     g_bytes_get_data(folder, NULL), "the launches", error);
    server->gpu = server->file ? gpu_open(server->file->launches, error) : NULL;
    if (!server->gpu)
        return NULL;
    g_autoptr(GBytes) capacity = g_bytes_new(gpu_capacity(server->gpu), sizeof(Capacity));
    return json_pack("{ss ss so}", "device", gpu_name(server->gpu), "arch", gpu_arch(server->gpu),
                     "capacity", channel_pack_bytes(capacity));
}

static json_t *serve_run(Replay *replay, GBytes *cubin G_GNUC_UNUSED, json_t *request G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED) {
    return json_pack("{sf}", "microseconds", replay_microseconds(replay));
}

static json_t *serve_compare(Replay *replay, GBytes *cubin, json_t *request, GError **error) {
    Tolerance tolerance = {.in_any_order = json_object_get(request, "in_any_order")};
    const char *type = NULL;
    if (json_unpack(request, "{s[fs]}", "tolerance", &tolerance.bound, &type) == 0)
        tolerance.untyped = element_named(type);
    g_autoptr(Difference) difference = NULL;
    if (!replay_compare(replay, cubin, type || tolerance.in_any_order ? &tolerance : NULL,
                        &difference, error))
        return NULL;
    return json_pack("{so}", "difference", difference_to_json(difference));
}

static json_t *pack_times(const GArray *times) {
    g_autoptr(GBytes) bytes = g_bytes_new_static(times->data, times->len * sizeof(double));
    return channel_pack_bytes(bytes);
}

static json_t *serve_time(Replay *replay, GBytes *cubin, json_t *request, GError **error) {
    Rounds rounds = {0};
    int cold = false, alone = false, wanders = false;
    json_unpack(request, "{s[iifbbb]}", "rounds", &rounds.least, &rounds.most, &rounds.seconds,
                &cold, &alone, &wanders);
    rounds.cold = cold;
    rounds.alone = alone;
    rounds.wanders = wanders;
    g_autoptr(GArray) original_times = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    if (!replay_time(replay, cubin, &rounds, original_times, times, error))
        return NULL;
    return json_pack("{so so}", "original", pack_times(original_times), "candidate",
                     pack_times(times));
}

static json_t *serve_result(Replay *replay, GBytes *cubin G_GNUC_UNUSED, json_t *request,
                            GError **error) {
    g_autoptr(GBytes) bytes = replay_result(replay, unpack_text(request, "name"), error);
    return bytes ? json_pack("{so}", "bytes", channel_pack_bytes(bytes)) : NULL;
}

static json_t *serve_hashes(Replay *replay, GBytes *cubin G_GNUC_UNUSED,
                            json_t *request G_GNUC_UNUSED, GError **error) {
    g_autoptr(GPtrArray) names = replay_outputs(replay);
    g_autoptr(json_t) hashes = json_object();
    for (unsigned i = 0; i < names->len; i++) {
        g_autoptr(GBytes) bytes = replay_result(replay, names->pdata[i], error);
        if (!bytes)
            return NULL;
        json_object_set_new(hashes, names->pdata[i],
                            json_sprintf("%016" PRIx64, compare_hash(bytes)));
    }
    return json_pack("{sO}", "hashes", hashes);
}

static void take_if_new(const json_t *request, const char *key, GBytes **cubin) {
    if (!json_object_get(request, key))
        return;
    g_bytes_unref(*cubin);
    *cubin = channel_unpack_bytes(json_object_get(request, key));
}

static Replay *replay_for(Server *server, json_t *request, GError **error) {
    gpu_set_timeout(server->gpu, json_real_value(json_object_get(request, "timeout")));
    take_if_new(request, "original", &server->original);
    take_if_new(request, "cubin", &server->cubin);
    if (json_is_true(json_object_get(request, "release"))) {
        g_hash_table_remove_all(server->replays);
        gpu_unmap(server->gpu);
    }
    unsigned index = (unsigned)json_integer_value(json_object_get(request, "launch"));
    Replay *replay = g_hash_table_lookup(server->replays, GUINT_TO_POINTER(index));
    if (replay && replay_set_original(replay, server->original, error))
        return replay;
    if (g_hash_table_remove(server->replays, GUINT_TO_POINTER(index)))
        return NULL;
    replay = replay_new(server->gpu, server->file->launches->pdata[index], server->original, error);
    if (replay)
        g_hash_table_insert(server->replays, GUINT_TO_POINTER(index), replay);
    return replay;
}

static json_t *serve(Server *server, json_t *request, GError **error) {
    static const struct {
        const char *name;
        json_t *(*serve)(Replay *, GBytes *, json_t *, GError **);
    } requests[] = {{"run", serve_run},
                    {"compare", serve_compare},
                    {"time", serve_time},
                    {"result", serve_result},
                    {"hashes", serve_hashes}};
    if (!server->gpu)
        return serve_open(server, request, error);
    const char *name = unpack_text(request, "do");
    size_t row = 0;
    while (row + 1 < G_N_ELEMENTS(requests) && strcmp(requests[row].name, name) != 0)
        row++;
    Replay *replay = replay_for(server, request, error);
    return replay ? requests[row].serve(replay, server->cubin, request, error) : NULL;
}

static json_t *pack_error(const GError *error) {
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    return json_pack("{ss si}", "error", message, "code",
                     error->domain == DRIVER_ERROR ? error->code : DRIVER_ERROR_FAILED);
}

void worker_serve(void) {
    Server server = {.replays =
                         g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)replay_free)};
    for (bool serving = true; serving;) {
        g_autoptr(json_t) request = channel_receive(CHANNEL_DESCRIPTOR, -1);
        if (!request)
            break;
        g_autoptr(GError) error = NULL;
        json_t *reply = serve(&server, request, &error);
        serving = channel_send(CHANNEL_DESCRIPTOR, error ? pack_error(error) : reply) &&
                  server.gpu && !gpu_is_lost(server.gpu);
    }
    g_hash_table_unref(server.replays);
    g_bytes_unref(server.original);
    g_bytes_unref(server.cubin);
    gpu_close(server.gpu);
    launch_file_free(server.file);
}
