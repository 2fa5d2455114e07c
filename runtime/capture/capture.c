#include "runtime/capture/capture.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/fingerprint.h"
#include "toolchain/process.h"

struct Scratch {
    char *path;
    Cleanup *sweeper;
};

Scratch *scratch_new(const char *parent, GError **error) {
    g_autoptr(Scratch) scratch = g_new0(Scratch, 1);
    parent = parent ? parent : g_get_tmp_dir();
    g_autofree char *pattern = g_build_filename(parent, "ptxopt-capture-XXXXXX", NULL);
    scratch->path = g_canonicalize_filename(pattern, NULL);
    if (!g_mkdtemp(scratch->path)) {
        stored_fail(error, "%s: error: cannot make a folder in it: %s", parent, g_strerror(errno));
        return NULL;
    }
    // A capture can fill gigabytes, so it goes even if this process is killed.
    scratch->sweeper = cleanup_new("command -p rm -rf -- \"$1\"", scratch->path, error);
    if (!scratch->sweeper)
        g_rmdir(scratch->path);
    return scratch->sweeper ? g_steal_pointer(&scratch) : NULL;
}

const char *scratch_path(const Scratch *scratch) {
    return scratch->path;
}

void scratch_free(Scratch *scratch) {
    if (!scratch)
        return;
    if (scratch->sweeper)
        cleanup_run(scratch->sweeper);
    g_free(scratch->path);
    g_free(scratch);
}

static json_t *pack_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : NULL;
}

static bool write_json(const char *folder, const char *name, const json_t *json, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = stored_text(json);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

static bool write_request(const CaptureRequest *request, const char *folder, GError **error) {
    json_t *globs = request->globs ? json_array() : NULL;
    for (char *const *glob = request->globs; glob && *glob; glob++)
        json_array_append_new(globs, pack_text(*glob));
    json_t *names = request->names ? json_object() : NULL;
    for (char *const *name = request->names; name && *name; name++) {
        g_autofree char *stable = fingerprint_name(*name);
        json_object_set_new(names, stable, json_true());
    }
    g_autoptr(json_t) json = json_pack(
        "{so* so* ss* so* sI}", "globs", globs, "names", names, "indexes", request->indexes,
        "toolkit", pack_text(request->toolkit), "max_bytes", (json_int_t)request->max_bytes);
    return write_json(folder, CAPTURE_REQUEST, json, error);
}

static bool run_program(const CaptureRequest *request, const char *folder, GError **error) {
    g_auto(GStrv) environment = g_get_environ();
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

static bool gather(const char *journal, const char *folder, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(journal, &text, NULL, error))
        return false;
    json_t *launches = json_array();
    json_t *notes = json_array();
    g_autoptr(json_t) document = stored_document(&launch_format, launches);
    json_object_set_new(document, "notes", notes);
    json_object_set_new(document, CAPTURE_ASKS_OCCUPANCY, json_false());
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        g_autoptr(json_t) entry = json_loads(line, 0, NULL);
        const char *failure = json_string_value(json_object_get(entry, "failure"));
        if (!entry || failure)
            return stored_fail(error, "cannot capture: %s",
                               failure ? failure : "the record is cut short; is the disk full?");
        if (json_object_get(entry, CAPTURE_ASKS_OCCUPANCY))
            json_object_update(document, entry);
        else
            json_array_append(json_object_get(entry, "text") ? notes : launches, entry);
    }
    return write_json(folder, CAPTURE_INDEX, document, error);
}

bool capture_run(const CaptureRequest *request, const char *folder, GError **error) {
    g_autofree char *request_path = g_build_filename(folder, CAPTURE_REQUEST, NULL);
    g_autofree char *journal = g_build_filename(folder, CAPTURE_JOURNAL, NULL);
    bool done = write_request(request, folder, error) &&
                g_file_set_contents(journal, "", 0, error) && run_program(request, folder, error) &&
                gather(journal, folder, error);
    g_unlink(request_path);
    g_unlink(journal);
    return done;
}

LaunchFile *capture_read(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, CAPTURE_INDEX, NULL);
    return launch_file_read(path, error);
}
