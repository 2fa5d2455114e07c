#include "runtime/capture/capture.h"

#include <glib/gstdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "engine/fingerprint.h"
#include "engine/formats/pack.h"
#include "runtime/capture/journal.h"
#include "runtime/capture/store.h"
#include "toolchain/process.h"

static bool write_json(const char *folder, const char *name, const json_t *json, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = stored_text(json);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

static uint64_t default_limit(const char *folder) {
    struct statvfs disk;
    uint64_t limit = (uint64_t)CAPTURE_DEFAULT_MEBIBYTES << 20;
    return statvfs(folder, &disk) == 0 ? MIN(limit, disk.f_bavail / 2 * disk.f_frsize) : limit;
}

static bool write_wishes(const CaptureRequest *request, const char *folder, GError **error) {
    json_t *names = request->names ? json_object() : NULL;
    for (char *const *name = request->names; name && *name; name++) {
        g_autofree char *stable = fingerprint_name(*name);
        json_object_set_new(names, stable, json_true());
    }
    g_autoptr(json_t) json = json_pack(
        "{so* so* ss* so* so* sI sb}", "globs", request->globs ? pack_words(request->globs) : NULL,
        "names", names, "indexes", request->indexes, "toolkit", pack_text(request->toolkit),
        "cuobjdump", pack_text(request->cuobjdump), "max_bytes",
        (json_int_t)(request->max_bytes ? request->max_bytes : default_limit(folder)), "needs_ptx",
        request->needs_ptx);
    return write_json(folder, CAPTURE_WISHES, json, error);
}

static bool run_program(const CaptureRequest *request, const char *folder, GError **error) {
    g_auto(GStrv) environment = g_strdupv((char **)request->environment);
    environment = g_environ_setenv(environment, "CUDA_INJECTION64_PATH", request->library, true);
    environment = g_environ_setenv(environment, CAPTURE_VARIABLE, folder, true);
    const int files[] = {PROCESS_INHERIT,
                         request->output_to_stderr ? STDERR_FILENO : PROCESS_INHERIT};
    const ProcessSetup setup = {.command = request->program,
                                .environment = environment,
                                .files = files,
                                .file_count = G_N_ELEMENTS(files),
                                .shares_terminal = true};
    int status = 0;
    return process_run(&setup, &status, error) &&
           process_succeeded(request->program[0], status, error);
}

bool capture_run(const CaptureRequest *request, const char *folder, GError **error) {
    g_autofree char *wishes = g_build_filename(folder, CAPTURE_WISHES, NULL);
    g_autofree char *journal = g_build_filename(folder, JOURNAL_FILE, NULL);
    g_autofree char *counter = g_build_filename(folder, STORE_COUNTER_FILE, NULL);
    bool has_run =
        write_wishes(request, folder, error) && g_file_set_contents(journal, "", 0, error) &&
        g_file_set_contents(counter, (char[sizeof(uint64_t)]){0}, sizeof(uint64_t), error) &&
        run_program(request, folder, error);
    g_autoptr(json_t) document = has_run ? journal_gather(folder, error) : NULL;
    g_unlink(wishes);
    g_unlink(journal);
    g_unlink(counter);
    return document && write_json(folder, CAPTURE_INDEX, document, error);
}

LaunchFile *capture_read(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, CAPTURE_INDEX, NULL);
    return launch_file_read(path, error);
}
