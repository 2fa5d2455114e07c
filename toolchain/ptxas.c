// ptxas reads and writes files in memory, so that no signal or full disk can leave litter.
#include "toolchain/ptxas.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "toolchain/cubin.h"
#include "toolchain/locate.h"
#include "toolchain/process.h"
#include "toolchain/ptxas_command.h"
#include "toolchain/ptxas_report.h"
#include "toolchain/write_all.h"

enum { FILE_INPUT, FILE_ENTRIES, FILE_CUBIN, FILE_LOG, FILE_COUNT };
enum { MAX_QUOTED_LINES = 8 };
#define INPUT_PATH "/proc/self/fd/3"
#define ENTRIES_PATH "/proc/self/fd/4"
#define OUT_OF_MEMORY "%s ran out of memory"
#define CUBIN_PATH "/proc/self/fd/5"

struct PtxasRun {
    GPtrArray *arguments;
    char **kernels; // NULL for all
    int files[FILE_COUNT];
    Process *child;
    Squad *squad;
    GError *error; // of any domain; ptxas_finish gives it ours
    bool is_exhausted;
    void (*on_exhaustion)(const char *message);
};

G_DEFINE_QUARK(ptxopt_ptxas_error, ptxas_error)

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

Ptxas *ptxas_with_options(const char *path, const char *arch, char *const *options) {
    g_auto(PtxasCommand) command = ptxas_command_read(path, options);
    if (arch) {
        g_free(command.ptxas->arch);
        command.ptxas->arch = g_strdup(arch);
    }
    return g_steal_pointer(&command.ptxas);
}

void ptxas_free(Ptxas *ptxas) {
    if (!ptxas)
        return;
    g_free(ptxas->path);
    g_free(ptxas->arch);
    g_strfreev(ptxas->options);
    g_free(ptxas);
}

bool ptxas_limits_registers(const Ptxas *ptxas) {
    if (!ptxas)
        return false;
    g_auto(PtxasCommand) command = ptxas_command_read(ptxas->path, ptxas->options);
    return command.limits_registers;
}

bool ptxas_sees_whole_program(const Ptxas *ptxas) {
    if (!ptxas)
        return false;
    g_auto(PtxasCommand) command = ptxas_command_read(ptxas->path, ptxas->options);
    return command.is_whole_program;
}

// Takes `cause`. What went wrong outside ptxas says nothing about the PTX.
static void pass_on(GError *cause, GError **error) {
    if (cause->domain != PTXAS_ERROR) {
        cause->domain = PTXAS_ERROR;
        cause->code = PTXAS_ERROR_BROKEN;
    }
    g_propagate_error(error, cause);
}

static bool says(const char *log, const char *pattern) {
    return g_regex_match_simple(pattern, log, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

// A program that cannot even be mapped, or whose stack cannot grow, just crashes.
static bool lacked_memory(const char *log, int status) {
    return says(log, "Memory allocation failure|std::bad_alloc|failed to map segment|"
                     "[Cc]annot allocate|[Oo]ut of memory") ||
           (process_signal(status) == SIGSEGV &&
            (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)));
}

// The help quotes each value that --gpu-name allows, and no other GPU.
GArray *ptxas_known_gpus(const Ptxas *ptxas, GError **error) {
    enum { LAST_SM = 999 };
    GError *cause = NULL;
    int status = 0;
    g_autofree char *help =
        process_output((char *[]){ptxas->path, "--help", NULL}, NULL, true, &status, &cause);
    if (help && status != 0 && lacked_memory(help, status) && ptxas->on_exhaustion) {
        g_autofree char *message = g_strdup_printf(OUT_OF_MEMORY, ptxas->path);
        ptxas->on_exhaustion(message);
    }
    // A wrapper may fail for want of a cubin, after the help has been printed whole.
    if (!help || (process_signal(status) && !process_succeeded(ptxas->path, status, &cause))) {
        pass_on(cause, error);
        return NULL;
    }
    g_autoptr(GArray) gpus = g_array_new(false, false, sizeof(unsigned));
    for (unsigned sm = 0; sm <= LAST_SM; sm++) {
        g_autofree char *quoted = g_strdup_printf("'sm_%u'", sm);
        if (strstr(help, quoted))
            g_array_append_val(gpus, sm);
    }
    if (gpus->len)
        return g_steal_pointer(&gpus);
    g_set_error(error, PTXAS_ERROR, PTXAS_ERROR_BROKEN, "%s --help lists no GPU", ptxas->path);
    return NULL;
}

void assembly_free(Assembly *assembly) {
    if (!assembly)
        return;
    g_bytes_unref(assembly->cubin);
    g_hash_table_unref(assembly->kernels);
    g_free(assembly);
}

static void fail_from_errno(PtxasRun *run) {
    if (run->error)
        return;
    run->is_exhausted = errno == EFBIG || errno == ENOSPC;
    g_set_error(&run->error, G_FILE_ERROR, g_file_error_from_errno(errno),
                "cannot make a file for ptxas: %s", g_strerror(errno));
}

static void fill(PtxasRun *run, int file, const char *text, size_t length) {
    if (!run->error && !write_all(run->files[file], text, length, SIGXFSZ))
        fail_from_errno(run);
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
    int log = run->files[FILE_LOG];
    const int files[] = {
        PROCESS_NULL,          log, log, run->files[FILE_INPUT], run->files[FILE_ENTRIES],
        run->files[FILE_CUBIN]};
    const ProcessSetup setup = {.command = (char *const *)run->arguments->pdata,
                                .files = files,
                                .file_count = G_N_ELEMENTS(files),
                                .squad = run->squad};
    if (!run->error && (ftruncate(log, 0) != 0 || lseek(log, 0, SEEK_SET) != 0))
        fail_from_errno(run);
    if (!run->error)
        run->child = process_start(&setup, &run->error);
}

PtxasRun *ptxas_start(const Ptxas *ptxas, const char *default_arch, const char *text, size_t length,
                      const char *const *kernels) {
    PtxasRun *run = g_new0(PtxasRun, 1);
    run->on_exhaustion = ptxas->on_exhaustion;
    run->squad = ptxas->squad;
    for (int i = 0; i < FILE_COUNT; i++) {
        run->files[i] = memfd_create("ptxopt", MFD_CLOEXEC);
        if (run->files[i] < 0)
            fail_from_errno(run);
    }
    fill(run, FILE_INPUT, text, length);

    run->arguments = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(run->arguments, NULL);
    add_argument(run, ptxas->path);
    // The build's own --entry or --output-file must not reach this run.
    g_auto(PtxasCommand) build = ptxas_command_read(ptxas->path, ptxas->options);
    for (char **option = build.ptxas->options; *option; option++)
        add_argument(run, *option);
    const char *arch = ptxas->arch ? ptxas->arch : default_arch;
    arch = arch ? arch : build.ptxas->arch;
    if (arch) {
        add_argument(run, "--gpu-name");
        add_argument(run, arch);
    }
    if (kernels && *kernels) {
        run->kernels = g_strdupv((char **)kernels);
        // Thousands of mangled names would not fit on a command line.
        g_autoptr(GString) entries = g_string_new(NULL);
        for (const char *const *name = kernels; *name; name++)
            g_string_append_printf(entries, "--entry %s\n", *name);
        fill(run, FILE_ENTRIES, entries->str, entries->len);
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
    if (run->child)
        process_finish(g_steal_pointer(&run->child), status, &run->error);
    g_autoptr(GBytes) log = contents(run, FILE_LOG);
    size_t size = g_bytes_get_size(log);
    return g_strndup(size ? g_bytes_get_data(log, NULL) : "", size);
}

static GString *complaints(char **lines) {
    GString *message = g_string_new(NULL);
    for (unsigned quoted = 0; *lines && quoted < MAX_QUOTED_LINES; lines++) {
        if (**lines && **lines != ' ' && !g_str_has_prefix(*lines, "ptxas info"))
            g_string_append_printf(message, "%s%s", quoted++ ? "\n" : "", *lines);
    }
    g_string_replace(message, " " INPUT_PATH ",", ":", 0);
    g_string_replace(message, INPUT_PATH, "the module", 0);
    return message;
}

static void fail_from_log(PtxasRun *run, const char *log, char **lines, int status) {
    const char *program = run->arguments->pdata[0];
    g_autoptr(GString) message = complaints(lines);
    if (lacked_memory(log, status)) {
        run->is_exhausted = true;
        g_set_error(&run->error, PTXAS_ERROR, PTXAS_ERROR_BROKEN, OUT_OF_MEMORY, program);
    } else if (process_signal(status) || !message->len) {
        run->is_exhausted = process_signal(status) == SIGXFSZ;
        process_succeeded(program, status, &run->error);
    } else if (!says(log, "^ptxas.* (error|fatal) *: ")) {
        g_set_error(&run->error, PTXAS_ERROR, PTXAS_ERROR_BROKEN, "%s failed: %s", program,
                    message->str);
    } else {
        bool blames_command = says(log, "^ptxas fatal *: (Unknown option|.* for option '|"
                                        ".*options file|.*could not be opened|Stray |argument "
                                        "expected|.*expected a number)");
        g_set_error_literal(&run->error, PTXAS_ERROR,
                            blames_command ? PTXAS_ERROR_BROKEN : PTXAS_ERROR_REJECTED,
                            message->str);
    }
}

static void require_kernel(PtxasRun *run, GHashTable *reports, const char *name) {
    const KernelReport *report = g_hash_table_lookup(reports, name);
    if (!run->error && (!report || !g_bytes_get_size(report->code)))
        g_set_error(&run->error, PTXAS_ERROR, PTXAS_ERROR_BROKEN,
                    report ? "ptxas wrote no code for %s" : "ptxas's report leaves out %s", name);
}

static Assembly *read_assembly(PtxasRun *run, char **lines) {
    g_autoptr(GBytes) cubin = contents(run, FILE_CUBIN);
    g_autoptr(GHashTable) code = cubin_code_sections(cubin);
    if (!code && !run->error)
        g_set_error(&run->error, PTXAS_ERROR, PTXAS_ERROR_BROKEN, "%s wrote no cubin",
                    (const char *)run->arguments->pdata[0]);
    g_autoptr(GHashTable) reports = run->error ? NULL : ptxas_report_read(lines, &run->error);
    if (!reports)
        return NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, reports);
    for (void *name, *report; g_hash_table_iter_next(&each, &name, &report);) {
        GBytes *section = g_hash_table_lookup(code, name);
        ((KernelReport *)report)->code = section ? g_bytes_ref(section) : g_bytes_new(NULL, 0);
    }

    for (char **name = run->kernels; name && *name; name++)
        require_kernel(run, reports, *name);
    g_autoptr(GPtrArray) all = run->kernels ? NULL : cubin_symbols(cubin, CUBIN_KERNELS);
    for (unsigned i = 0; all && i < all->len; i++)
        require_kernel(run, reports, all->pdata[i]);
    if (run->error)
        return NULL;
    Assembly *assembly = g_new0(Assembly, 1);
    assembly->cubin = g_steal_pointer(&cubin);
    assembly->kernels = g_steal_pointer(&reports);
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
        fail_from_log(run, log, lines, status);
    Assembly *assembly = run->error ? NULL : read_assembly(run, lines);

    run->is_exhausted |= g_error_matches(run->error, G_FILE_ERROR, G_FILE_ERROR_NOMEM);
    if (run->error && run->is_exhausted && run->on_exhaustion)
        run->on_exhaustion(run->error->message);
    if (run->error)
        pass_on(run->error, error);
    for (int i = 0; i < FILE_COUNT; i++) {
        if (run->files[i] >= 0)
            close(run->files[i]);
    }
    g_ptr_array_unref(run->arguments);
    g_strfreev(run->kernels);
    g_free(run);
    return assembly;
}
