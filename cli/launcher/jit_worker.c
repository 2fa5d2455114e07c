// Does for the audit library whatever needs more than libc; runtime/jit/protocol.h has the terms.
#include <errno.h>
#include <string.h>

#include "cli/launcher/launcher.h"
#include "runtime/jit/protocol.h"
#include "runtime/jit/provenance.h"
#include "runtime/jit/sources.h"
#include "toolchain/locate.h"
#include "toolchain/options_file.h"
#include "toolchain/ptxas_command.h"

typedef struct {
    const char *compiler; // JIT_TRITON and so on
    const char *path;
    char **options; // of Triton's ptxas, or of the link that the PTX is entering
    GBytes *ptx;
    GBytes *cubin; // empty if the PTX is yet to be assembled
} Task;

static GBytes *read_descriptor(int file, GError **error) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, false, error);
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

// The one that was installed with a library is the likeliest to be of its version.
static char *ptxas_near(const char *library) {
    static const char *const folders[] = {"../bin", "../../../bin", "../../cuda_nvcc/bin"};
    g_autofree char *real = locate_real(library);
    g_autofree char *home = g_path_get_dirname(real ? real : library);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(home, folders[i], "ptxas", NULL);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && !locate_is_stand_in(path))
            return locate_real(path);
    }
    return locate_tool("ptxas");
}

// What the `.target` line says, in ptxas's terms.
static void add_target_options(GStrvBuilder *options, GBytes *ptx) {
    g_autoptr(GRegex) line = g_regex_new("^\\s*\\.target\\s+(sm_\\w+)(.*\\bdebug\\b)?",
                                         G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    gsize size = 0;
    const char *text = g_bytes_get_data(ptx, &size);
    if (!g_regex_match_full(line, text, (gssize)size, 0, 0, &match, NULL))
        return;
    g_autofree char *arch = g_match_info_fetch(match, 1);
    g_strv_builder_add_many(options, "-arch", arch, NULL);
    if (g_match_info_get_match_count(match) > 2)
        g_strv_builder_add(options, "-g");
}

// nvJitLink assembles each PTX input by itself, as relocatable code.
static void add_link_options(GStrvBuilder *options, char **given) {
    g_strv_builder_add(options, "--compile-only");
    for (; *given; given++) {
        if (g_str_has_prefix(*given, "-Xptxas="))
            g_strv_builder_add(options, strchr(*given, '=') + 1);
        else if (g_regex_match_simple("^-(arch=|maxrregcount=|O\\d$|g$)", *given, G_REGEX_RAW, 0))
            g_strv_builder_add(options, *given);
    }
}

// How the compiler has assembled the PTX, or will. `chosen` is the user's ptxas, and may be NULL.
static PtxasCommand assembler_for(const Task *task, const char *chosen) {
    if (strcmp(task->compiler, JIT_TRITON) == 0)
        return ptxas_command_read(task->path, task->options);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    add_target_options(builder, task->ptx);
    g_auto(GStrv) noted = provenance_ptxas_options(task->cubin);
    g_strv_builder_addv(builder, (const char **)noted);
    if (*task->options)
        add_link_options(builder, task->options);
    g_auto(GStrv) options = g_strv_builder_end(builder);
    g_autofree char *near = chosen ? NULL : ptxas_near(task->path);
    return ptxas_command_read(chosen ? chosen : near, options);
}

static Status answer(GBytes *replacement) {
    size_t size = 0;
    const char *data = replacement ? g_bytes_get_data(replacement, &size) : "";
    g_autoptr(GError) error = NULL;
    if (cli_write(NULL, (const char *)&size, sizeof size, &error) &&
        cli_write(NULL, data, size, &error))
        return STATUS_DONE;
    return cli_fail(error);
}

static Status record(const Task *task, const char *cache) {
    g_auto(PtxasCommand) command = assembler_for(task, NULL);
    const JitSource source = {task->ptx, command.ptxas->options, command.ptxas->path};
    g_autoptr(GError) error = NULL;
    return jit_source_record(cache, task->cubin, &source, &error) ? answer(NULL) : cli_fail(error);
}

static PtxasRun *start_assembling(const Ptxas *ptxas, GBytes *ptx) {
    return ptxas_start(ptxas, NULL, g_bytes_get_data(ptx, NULL), g_bytes_get_size(ptx), NULL);
}

// Another assembler may round or allocate otherwise, so ours is trusted with the rewrite only if
// it turns the original into the very code that the compiler made.
static GBytes *assemble_alike(const Task *task, const Ptxas *ptxas, GBytes *rewritten,
                              GError **error) {
    PtxasRun *first = start_assembling(ptxas, task->ptx);
    g_autoptr(Assembly) result = ptxas_finish(start_assembling(ptxas, rewritten), error);
    g_autoptr(Assembly) control = ptxas_finish(first, result ? error : NULL);
    if (!result || !control)
        return NULL;
    g_autofree char *ours = provenance_digest(control->cubin);
    g_autofree char *theirs = provenance_digest(task->cubin);
    if (g_strcmp0(ours, theirs) == 0)
        return g_bytes_ref(result->cubin);
    g_set_error(error, PTXAS_ERROR, PTXAS_ERROR_BROKEN,
                "%s does not make the same code as %s; name a ptxas of that version with --ptxas",
                ptxas->path, task->path);
    return NULL;
}

static Status rewrite(const Task *task, const char *cache) {
    const char *directory = g_getenv(JIT_DIRECTORY_VARIABLE);
    if (directory && chdir(directory) != 0)
        return cli_error("cannot enter %s: %s", directory, g_strerror(errno));
    g_setenv(OPTIONS_VARIABLE, g_getenv(JIT_OPTIONS_VARIABLE), true);
    g_auto(Request) request = {0};
    Status status = launcher_request(&request);
    if (status != STATUS_DONE)
        return status;
    g_autofree char *tag = launcher_fingerprint(&request);
    if (!g_str_has_suffix(cache, tag))
        return cli_error("ptxopt, a tuning file or a profile has changed since the program began");

    g_auto(PtxasCommand) command = assembler_for(task, request.arguments.ptxas);
    bool is_assembled = g_bytes_get_size(task->cubin) != 0;
    // Only PTX that comes with neither a cubin nor an assembler's options may reach a driver.
    request.settings->options.no_jit |= is_assembled || *task->options;
    g_autoptr(GPtrArray) assemblers = g_ptr_array_new();
    g_ptr_array_add(assemblers, command.ptxas);
    GString *text = command.optimises ? launcher_rewrite_file(&request, "/proc/self/fd/0",
                                                              task->compiler, assemblers)
                                      : NULL;
    if (!text)
        return answer(NULL);
    g_autoptr(GBytes) ptx = g_string_free_to_bytes(text);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) replacement =
        is_assembled ? assemble_alike(task, command.ptxas, ptx, &error) : g_bytes_ref(ptx);
    if (!replacement)
        return cli_fail(error);
    if (request.remarks && !request.arguments.json)
        fprintf(stderr, "%s: remark: the program gets the rewritten code\n", task->compiler);
    return answer(replacement);
}

int command_jit_worker(int argc, char **argv) {
    const char *cache = g_getenv(JIT_CACHE_VARIABLE);
    if (argc < 3 || !cache)
        return cli_usage_error(NULL, JIT_WORKER " is for 'ptxopt run' to start");
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) ptx = read_descriptor(STDIN_FILENO, &error);
    g_autoptr(GBytes) cubin = ptx ? read_descriptor(JIT_CUBIN_FILE, &error) : NULL;
    if (!cubin)
        return cli_fail(error);
    if (!g_bytes_get_size(ptx))
        return cli_error("%s gives no PTX for all of this code", argv[1]);
    const Task task = {argv[1], argv[2], argv + 3, ptx, cubin};
    return g_getenv(JIT_OPTIONS_VARIABLE) ? rewrite(&task, cache) : record(&task, cache);
}
