// ptxas reads and writes files in memory, so that no signal or full disk can leave litter.
#include "toolchain/ptxas.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "toolchain/cubin.h"
#include "toolchain/locate.h"

// ptxas finds file i as descriptor FIRST_DESCRIPTOR + i.
enum { FILE_INPUT, FILE_ENTRIES, FILE_CUBIN, FILE_LOG, FILE_COUNT };
enum { FIRST_DESCRIPTOR = 3, MAX_QUOTED_LINES = 8 };
#define INPUT_PATH "/proc/self/fd/3"
#define ENTRIES_PATH "/proc/self/fd/4"
#define CUBIN_PATH "/proc/self/fd/5"

struct PtxasRun {
    GPtrArray *arguments;
    int files[FILE_COUNT];
    GPid child;
    GError *error;
};

Ptxas *ptxas_find(const char *path, GError **error) {
    char *found = path ? g_find_program_in_path(path) : locate_tool("ptxas");
    if (!found) {
        if (path)
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s: no such program", path);
        return NULL;
    }
    Ptxas *ptxas = g_new0(Ptxas, 1);
    ptxas->path = found;
    return ptxas;
}

void ptxas_free(Ptxas *ptxas) {
    if (!ptxas)
        return;
    g_free(ptxas->path);
    g_free(ptxas->arch);
    g_strfreev(ptxas->options);
    g_free(ptxas);
}

void assembly_free(Assembly *assembly) {
    if (!assembly)
        return;
    g_bytes_unref(assembly->cubin);
    g_hash_table_unref(assembly->kernels);
    g_free(assembly);
}

static void kernel_report_free(void *data) {
    KernelReport *report = data;
    g_bytes_unref(report->code);
    g_free(report);
}

static void fail_from_errno(PtxasRun *run) {
    if (!run->error)
        g_set_error(&run->error, G_FILE_ERROR, g_file_error_from_errno(errno),
                    "cannot run ptxas: %s", g_strerror(errno));
}

static void fill(PtxasRun *run, int file, const char *text, size_t length) {
    while (length && !run->error) {
        ssize_t written = TEMP_FAILURE_RETRY(write(run->files[file], text, length));
        if (written < 0) {
            fail_from_errno(run);
            return;
        }
        text += written;
        length -= (size_t)written;
    }
}

static GBytes *contents(PtxasRun *run, int file) {
    g_autoptr(GMappedFile) mapped =
        run->error ? NULL : g_mapped_file_new_from_fd(run->files[file], false, &run->error);
    if (!mapped)
        return g_bytes_new(NULL, 0);
    return g_bytes_new(g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped));
}

static void add_argument(PtxasRun *run, const char *argument) {
    g_ptr_array_insert(run->arguments, (int)run->arguments->len - 1, g_strdup(argument));
}

static void spawn(PtxasRun *run) {
    const int targets[] = {FIRST_DESCRIPTOR + FILE_INPUT, FIRST_DESCRIPTOR + FILE_ENTRIES,
                           FIRST_DESCRIPTOR + FILE_CUBIN};
    int log = run->files[FILE_LOG];
    if (!run->error && (ftruncate(log, 0) != 0 || lseek(log, 0, SEEK_SET) != 0))
        fail_from_errno(run);
    if (!run->error)
        g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const *)run->arguments->pdata, NULL,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, -1, log, log,
            run->files, targets, G_N_ELEMENTS(targets), &run->child, NULL, NULL, NULL, &run->error);
}

PtxasRun *ptxas_start(const Ptxas *ptxas, const char *default_arch, const char *text, size_t length,
                      const char *const *kernels) {
    PtxasRun *run = g_new0(PtxasRun, 1);
    for (int i = 0; i < FILE_COUNT; i++) {
        run->files[i] = memfd_create("ptxopt", MFD_CLOEXEC);
        if (run->files[i] < 0)
            fail_from_errno(run);
    }
    fill(run, FILE_INPUT, text, length);

    run->arguments = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(run->arguments, NULL);
    add_argument(run, ptxas->path);
    for (char **option = ptxas->options; option && *option; option++)
        add_argument(run, *option);
    const char *arch = ptxas->arch ? ptxas->arch : default_arch;
    if (arch) {
        add_argument(run, "--gpu-name");
        add_argument(run, arch);
    }
    if (kernels && *kernels) {
        // Thousands of mangled names would not fit on a command line.
        for (const char *const *name = kernels; *name; name++) {
            g_autofree char *line = g_strdup_printf("--entry %s\n", *name);
            fill(run, FILE_ENTRIES, line, strlen(line));
        }
        add_argument(run, "--options-file=" ENTRIES_PATH);
    }
    add_argument(run, "--verbose");
    add_argument(run, "--output-file=" CUBIN_PATH);
    add_argument(run, INPUT_PATH);
    spawn(run);
    return run;
}

// What ptxas printed.
static char *await(PtxasRun *run, int *status) {
    if (!run->error && TEMP_FAILURE_RETRY(waitpid(run->child, status, 0)) < 0)
        fail_from_errno(run);
    g_autoptr(GBytes) log = contents(run, FILE_LOG);
    size_t size = g_bytes_get_size(log);
    return g_strndup(size ? g_bytes_get_data(log, NULL) : "", size);
}

static void fail_from_log(PtxasRun *run, char **lines, int status) {
    g_autoptr(GString) message = g_string_new(NULL);
    for (unsigned quoted = 0; *lines && quoted < MAX_QUOTED_LINES; lines++) {
        if (**lines && **lines != ' ' && !g_str_has_prefix(*lines, "ptxas info"))
            g_string_append_printf(message, "%s%s", quoted++ ? "\n" : "", *lines);
    }
    g_string_replace(message, " " INPUT_PATH ",", ":", 0);
    g_string_replace(message, INPUT_PATH, "the module", 0);
    if (message->len)
        g_set_error_literal(&run->error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, message->str);
    else if (!g_spawn_check_wait_status(status, &run->error))
        g_prefix_error(&run->error, "ptxas: ");
}

// The 12 of "12 bytes smem", given " bytes smem"; 0 if the line has no such figure.
static unsigned figure(const char *line, const char *unit) {
    const char *digits = strstr(line, unit);
    if (!digits)
        return 0;
    while (digits > line && g_ascii_isdigit(digits[-1]))
        digits--;
    return (unsigned)g_ascii_strtoull(digits, NULL, 10);
}

// The figures of a kernel, and the spills of the functions that it calls, follow its name.
static GHashTable *read_reports(char **lines, GHashTable *code) {
    static const char heading[] = "Compiling entry function '";
    GHashTable *kernels =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, kernel_report_free);
    KernelReport *report = NULL;
    for (; *lines; lines++) {
        const char *start = strstr(*lines, heading);
        if (start) {
            start += strlen(heading);
            char *name = g_strndup(start, strcspn(start, "'"));
            GBytes *section = g_hash_table_lookup(code, name);
            report = g_new0(KernelReport, 1);
            report->code = section ? g_bytes_ref(section) : g_bytes_new(NULL, 0);
            g_hash_table_insert(kernels, name, report);
        } else if (report && strstr(*lines, " bytes stack frame")) {
            report->spill_bytes +=
                figure(*lines, " bytes spill stores") + figure(*lines, " bytes spill loads");
        } else if (report && strstr(*lines, ": Used ")) {
            report->registers = figure(*lines, " registers");
            report->shared_bytes = figure(*lines, " bytes smem");
        }
    }
    return kernels;
}

static Assembly *read_assembly(PtxasRun *run, char **lines) {
    g_autoptr(GBytes) cubin = contents(run, FILE_CUBIN);
    g_autoptr(GHashTable) code = cubin_code_sections(cubin);
    if (!code) {
        if (!run->error)
            g_set_error(&run->error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "%s wrote no cubin",
                        (const char *)run->arguments->pdata[0]);
        return NULL;
    }
    Assembly *assembly = g_new0(Assembly, 1);
    assembly->cubin = g_steal_pointer(&cubin);
    assembly->kernels = read_reports(lines, code);
    return assembly;
}

Assembly *ptxas_finish(PtxasRun *run, GError **error) {
    int status = 0;
    g_autofree char *log = await(run, &status);
    if (status != 0 && strstr(log, "Unresolved extern")) {
        // Nothing in PTX says that it was compiled with -rdc, except that it needs a link.
        add_argument(run, "--compile-only");
        spawn(run);
        g_free(log);
        log = await(run, &status);
    }
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    if (!run->error && status != 0)
        fail_from_log(run, lines, status);
    Assembly *assembly = run->error ? NULL : read_assembly(run, lines);

    if (run->error)
        g_propagate_error(error, run->error);
    for (int i = 0; i < FILE_COUNT; i++) {
        if (run->files[i] >= 0)
            close(run->files[i]);
    }
    g_ptr_array_unref(run->arguments);
    g_free(run);
    return assembly;
}
