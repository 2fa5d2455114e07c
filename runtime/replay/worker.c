#include "runtime/replay/worker.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/formats/pack.h"
#include "runtime/replay/channel.h"
#include "toolchain/process.h"

// A new process has its libraries elsewhere, so an address that was taken may be free next time.
enum { START_ATTEMPTS = 6 };
// The child times kernels itself. This much more passes before a silent child is given up.
#define GRACE_SECONDS 120.0

struct Worker {
    char **command;
    const LaunchFile *file;
    Process *child; // NULL between two
    int socket;
    char *device, *arch;
    Capacity capacity;
    double timeout;
    GBytes *original;
    GBytes *sent_original, *sent_cubin; // what the child has; may be NULL
    bool is_to_release;
};

static void stop_child(Worker *worker) {
    if (!worker->child)
        return;
    close(worker->socket);
    process_kill(g_steal_pointer(&worker->child));
    g_clear_pointer(&worker->sent_original, g_bytes_unref);
    g_clear_pointer(&worker->sent_cubin, g_bytes_unref);
}

static bool spawn_child(Worker *worker, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot make a socket: %s",
                    g_strerror(errno));
        return false;
    }
    // A kernel's printf would repeat with every run.
    const int files[] = {PROCESS_NULL, PROCESS_NULL,
                         PROCESS_INHERIT, [CHANNEL_DESCRIPTOR] = ends[1]};
    // It gets no Ctrl-C: that is ours to act on, and the tuner needs it to confirm the best plan.
    const ProcessSetup setup = {
        .command = worker->command, .files = files, .file_count = G_N_ELEMENTS(files)};
    worker->socket = ends[0];
    worker->child = process_start(&setup, error);
    close(ends[1]);
    if (!worker->child)
        close(ends[0]);
    return worker->child != NULL;
}

// Takes `request`, in which the child may run the user's kernel `launches` times.
static json_t *exchange(Worker *worker, json_t *request, unsigned launches, GError **error) {
    g_autoptr(json_t) reply =
        channel_send(worker->socket, request)
            ? channel_receive(worker->socket, worker->timeout * launches + GRACE_SECONDS)
            : NULL;
    const char *message = "the process that runs kernels has crashed or stopped answering";
    int code = DRIVER_ERROR_FAULTED;
    if (reply && json_unpack(reply, "{ss si}", "error", &message, "code", &code) != 0)
        return g_steal_pointer(&reply);
    g_set_error_literal(error, DRIVER_ERROR, code, message);
    if (code != DRIVER_ERROR_FAILED)
        stop_child(worker);
    return NULL;
}

static bool start_child(Worker *worker, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) folder = g_bytes_new(worker->file->folder, strlen(worker->file->folder) + 1);
    for (unsigned attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        g_clear_error(&cause);
        if (!spawn_child(worker, &cause))
            break;
        json_t *request = json_pack("{ss sO so}", "do", "open", "file", worker->file->document,
                                    "folder", channel_pack_bytes(folder));
        g_autoptr(json_t) reply = exchange(worker, request, 0, &cause);
        if (reply && !worker->device) {
            worker->device = g_strdup(unpack_text(reply, "device"));
            worker->arch = g_strdup(unpack_text(reply, "arch"));
            g_autoptr(GBytes) capacity = channel_unpack_bytes(json_object_get(reply, "capacity"));
            memcpy(&worker->capacity, g_bytes_get_data(capacity, NULL), sizeof(Capacity));
        }
        if (reply)
            return true;
        stop_child(worker);
        if (!g_error_matches(cause, DRIVER_ERROR, DRIVER_ERROR_ADDRESS))
            break;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static void send_if_new(json_t *request, const char *key, GBytes *cubin, GBytes **sent) {
    if (!cubin || cubin == *sent)
        return;
    json_object_set_new(request, key, channel_pack_bytes(cubin));
    g_bytes_unref(*sent);
    *sent = g_bytes_ref(cubin);
}

// Takes `request`. `cubin` may be NULL.
static json_t *ask(Worker *worker, unsigned launch, json_t *request, GBytes *cubin,
                   unsigned launches, GError **error) {
    if (!worker->child && !start_child(worker, error)) {
        json_decref(request);
        return NULL;
    }
    send_if_new(request, "original", worker->original, &worker->sent_original);
    send_if_new(request, "cubin", cubin, &worker->sent_cubin);
    json_object_set_new(request, "release", json_boolean(worker->is_to_release));
    worker->is_to_release = false;
    json_object_set_new(request, "launch", json_integer(launch));
    json_object_set_new(request, "timeout", json_real(worker->timeout));
    return exchange(worker, request, launches + 1, error);
}

Worker *worker_new(const char *const *command, const LaunchFile *file, GError **error) {
    g_autoptr(Worker) worker = g_new0(Worker, 1);
    worker->command = g_strdupv((char **)command);
    worker->file = file;
    worker->timeout = GPU_DEFAULT_TIMEOUT;
    return start_child(worker, error) ? g_steal_pointer(&worker) : NULL;
}

void worker_free(Worker *worker) {
    if (!worker)
        return;
    stop_child(worker);
    g_strfreev(worker->command);
    g_bytes_unref(worker->original);
    g_free(worker->device);
    g_free(worker->arch);
    g_free(worker);
}

const char *worker_device(const Worker *worker) {
    return worker->device;
}

const char *worker_arch(const Worker *worker) {
    return worker->arch;
}

const Capacity *worker_capacity(const Worker *worker) {
    return &worker->capacity;
}

void worker_set_timeout(Worker *worker, double seconds) {
    worker->timeout = seconds;
}

void worker_set_original(Worker *worker, GBytes *cubin) {
    g_bytes_ref(cubin);
    g_bytes_unref(worker->original);
    worker->original = cubin;
}

void worker_release(Worker *worker) {
    worker->is_to_release = true;
}

bool worker_run(Worker *worker, unsigned launch, double *microseconds, GError **error) {
    g_autoptr(json_t) reply = ask(worker, launch, json_pack("{ss}", "do", "run"), NULL, 0, error);
    *microseconds = json_real_value(json_object_get(reply, "microseconds"));
    return reply != NULL;
}

bool worker_compare(Worker *worker, unsigned launch, GBytes *cubin, const Tolerance *tolerance,
                    Difference **difference, GError **error) {
    json_t *request = json_pack("{ss}", "do", "compare");
    if (tolerance && tolerance->in_any_order)
        json_object_set_new(request, "in_any_order", json_true());
    else if (tolerance)
        json_object_set_new(request, "tolerance",
                            json_pack("[fs]", tolerance->bound, tolerance->untyped->name));
    g_autoptr(json_t) reply = ask(worker, launch, request, cubin, 1, error);
    *difference = difference_from_json(json_object_get(reply, "difference"));
    return reply != NULL;
}

bool worker_repeat(Worker *worker, unsigned launch, unsigned times, const Tolerance *tolerance,
                   Difference **difference, GError **error) {
    *difference = NULL;
    for (unsigned i = 0; i < times && !*difference; i++) {
        if (!worker_compare(worker, launch, worker->original, tolerance, difference, error))
            return false;
    }
    return true;
}

static GArray *unpack_times(const json_t *json) {
    g_autoptr(GBytes) bytes = channel_unpack_bytes(json);
    return g_array_append_vals(g_array_new(false, false, sizeof(double)),
                               g_bytes_get_data(bytes, NULL),
                               g_bytes_get_size(bytes) / sizeof(double));
}

bool worker_time(Worker *worker, unsigned launch, GBytes *cubin, const Rounds *rounds,
                 Timing *timing, GError **error) {
    json_t *request =
        json_pack("{ss s[iifbbb]}", "do", "time", "rounds", (int)rounds->least, (int)rounds->most,
                  rounds->seconds, (int)rounds->cold, (int)rounds->alone, (int)rounds->wanders);
    g_autoptr(json_t) reply = ask(worker, launch, request, cubin, 4 * rounds->least, error);
    if (!reply)
        return false;
    g_autoptr(GArray) original_times = unpack_times(json_object_get(reply, "original"));
    g_autoptr(GArray) times = unpack_times(json_object_get(reply, "candidate"));
    *timing = statistics_summarise(original_times, times);
    return true;
}

GBytes *worker_result(Worker *worker, unsigned launch, const char *name, GError **error) {
    g_autoptr(json_t) reply =
        ask(worker, launch, json_pack("{ss ss}", "do", "result", "name", name), NULL, 0, error);
    return reply ? channel_unpack_bytes(json_object_get(reply, "bytes")) : NULL;
}

json_t *worker_hashes(Worker *worker, unsigned launch, GError **error) {
    g_autoptr(json_t) reply =
        ask(worker, launch, json_pack("{ss}", "do", "hashes"), NULL, 0, error);
    return json_incref(json_object_get(reply, "hashes"));
}
