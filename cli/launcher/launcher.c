// ptxopt [options] [ccache] nvcc|clang++|ptxas ARGS...
#include "cli/launcher/launcher.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "toolchain/dry_run.h"
#include "toolchain/locate.h"
#include "toolchain/nvcc_options.h"
#include "toolchain/occupancy_queries.h"
#include "toolchain/options_file.h"
#include "toolchain/process.h"

typedef enum { NOT_A_TOOL, NVCC, CLANG, PTXAS, CCACHE } Tool;

static Tool tool_named(const char *path) {
    static const char *const patterns[] = {
        [NVCC] = "^(.*-)?nvcc(-[0-9.]+)?$",
        [CLANG] = "^(.*-)?clang(\\+\\+)?(-[0-9.]+)?$",
        [PTXAS] = "^ptxas$",
        [CCACHE] = "^ccache$",
    };
    g_autofree char *name = g_path_get_basename(path);
    for (Tool tool = NVCC; tool <= CCACHE && !g_str_has_suffix(name, ".ptx"); tool++) {
        if (g_regex_match_simple(patterns[tool], name, G_REGEX_RAW, 0))
            return tool;
    }
    return NOT_A_TOOL;
}

bool launcher_knows(const char *program) {
    return tool_named(program) != NOT_A_TOOL;
}

Status launcher_request(Request *request) {
    g_autofree char *line = g_strconcat("ptxopt ", g_getenv(OPTIONS_VARIABLE), NULL);
    g_auto(GStrv) words = NULL;
    int count = 0;
    g_autoptr(GError) error = NULL;
    if (!g_shell_parse_argv(line, &count, &words, &error))
        return cli_usage_error(NULL, OPTIONS_VARIABLE ": %s", error->message);
    const Syntax syntax = {.usage = "nvcc|clang++|ptxas ARGS...",
                           .summary = "Runs the compiler, and rewrites the PTX that it makes."};
    Status status = request_parse(syntax, count, words, request);
    if (status == STATUS_DONE &&
        (request->dot || request->arguments.arch || request->arguments.ptxas_options))
        return cli_usage_error(NULL, "--dot, --arch and --ptxas-option do not go with a compiler");
    return status;
}

char *launcher_fingerprint(const Request *request) {
    struct stat self = {0};
    stat("/proc/self/exe", &self);
    const char *options = g_getenv(OPTIONS_VARIABLE);
    g_autoptr(GString) facts = g_string_new(options);
    g_string_append_printf(facts, "\n%lld %lld\n", (long long)self.st_size,
                           (long long)self.st_mtime);
    if (request->tuning_paths) {
        g_autofree char *plans = tuning_text(request->settings->tuning);
        g_string_append(facts, plans);
    }
    FOR_EACH_IN (KernelProfile, profile, request->settings->profiles) {
        g_string_append(facts, profile->fingerprint);
        for (unsigned i = 0; i < profile->branches->len; i++) {
            const BranchCount *count = &g_array_index(profile->branches, BranchCount, i);
            g_string_append_printf(facts, " %" PRIu64 " %" PRIu64 " %" PRIu64, count->skipped,
                                   count->entered, count->diverged);
        }
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts->str, -1);
    return g_strdup_printf("ptxopt-" PACKAGE_VERSION "-%.16s", digest);
}

Status launcher_exec(char *const *command, char *const *environment) {
    fflush(NULL);
    execvpe(command[0], command, environment ? environment : environ);
    return cli_error("cannot run %s: %s", command[0], g_strerror(errno));
}

static void add_quoted(GString *line, char *const *words, int count) {
    for (int i = 0; i < count; i++) {
        g_autofree char *quoted = g_shell_quote(words[i]);
        g_string_append_printf(line, " %s", quoted);
    }
}

void launcher_add_options(char *const *words, int count) {
    g_autoptr(GString) options = g_string_new(g_getenv(OPTIONS_VARIABLE));
    add_quoted(options, words, count);
    g_setenv(OPTIONS_VARIABLE, options->str, true);
}

static void set_variable(DryRun *run, const char *name, const char *value) {
    run->environment = g_environ_setenv(run->environment, name, value, true);
}

static void warn(const char *message) {
    fprintf(stderr, "ptxopt: warning: %s\n", message);
}

// The cicc step that writes what `ptxas_step` reads; NULL if the user gave that PTX.
static char **producer_of(const DryRun *run, char *const *ptxas_step) {
    FOR_EACH_IN (char *, step, run->steps) {
        int output = step_runs(step, "cicc") ? step_value(step, "-o") : 0;
        if (output && step_has(ptxas_step, step[output]))
            return step;
    }
    return NULL;
}

// Names of temporary files differ in the real run, so the steps are keyed by architecture.
static void pass_on_ptxas_steps(DryRun *run) {
    g_autoptr(GString) lines = g_string_new(NULL);
    FOR_EACH_IN (char *, step, run->steps) {
        char **producer = step_runs(step, "ptxas") ? producer_of(run, step) : NULL;
        if (producer) {
            g_string_append(lines, producer[step_value(producer, "-arch")]);
            add_quoted(lines, step, (int)g_strv_length(step));
            g_string_append_c(lines, '\n');
        }
    }
    set_variable(run, STEPS_VARIABLE, lines->str);
}

static bool embeds(const DryRun *run, const char *ptx) {
    g_autofree char *ending = g_strconcat("file=", ptx, NULL);
    FOR_EACH_IN (char *, step, run->steps)
        for (char **word = step; step_runs(step, "fatbinary") && *word; word++)
            if (g_str_has_suffix(*word, ending))
                return true;
    return false;
}

// No driver will compile PTX that is assembled and then thrown away.
static void pass_on_spent_ptx(DryRun *run) {
    g_autoptr(GString) spent = g_string_new(NULL);
    FOR_EACH_IN (char *, step, run->steps) {
        char **producer = step_runs(step, "ptxas") ? producer_of(run, step) : NULL;
        if (producer && !embeds(run, producer[step_value(producer, "-o")]))
            g_string_append_printf(spent, "%s ", producer[step_value(producer, "-arch")]);
    }
    set_variable(run, SPENT_VARIABLE, spent->str);
}

static void pass_on_embedded_ptx(DryRun *run) {
    g_autoptr(GString) embedded = g_string_new(NULL);
    FOR_EACH_IN (char *, step, run->steps)
        if (step_runs(step, "cicc") && embeds(run, step[step_value(step, "-o")]))
            g_string_append_printf(embedded, "%s ", step[step_value(step, "-arch")]);
    set_variable(run, EMBEDDED_VARIABLE, embedded->str);
}

// Says what will escape the rewrite. False if there is nothing to rewrite.
static bool survey_nvcc(const DryRun *run) {
    bool makes_ptx = false;
    bool uses_lto = false;
    bool is_given_ptx = false;
    FOR_EACH_IN (char *, step, run->steps) {
        bool is_cicc = step_runs(step, "cicc");
        makes_ptx |= is_cicc;
        uses_lto |= is_cicc && (step_has(step, "-olto") || step_has(step, "-lto"));
        is_given_ptx |= step_runs(step, "ptxas") && !producer_of(run, step);
        if (is_cicc && step_has(step, "--emit-optix-ir"))
            warn("OptiX IR is not PTX, so it is not rewritten");
    }
    if (uses_lto)
        warn("-dlto makes the final code at link time without PTX, so that code is not rewritten");
    if (is_given_ptx)
        warn("a .ptx input is assembled as it is; rewrite it with 'ptxopt IN.ptx -o OUT.ptx'");
    return makes_ptx;
}

// nvcc.profile overrides CICC_PATH. So the profile is switched off, and what it would have set,
// as the dry run shows it, is given in the environment: no file of the toolkit is touched or
// copied, and dependency lists and line information name the toolkit's real paths.
static bool redirect_nvcc(DryRun *run, char **nvcc, GStrvBuilder *extra, GError **error) {
    g_autofree char *stand_in = locate_private("cicc", error);
    const char *real_folder = g_environ_getenv(run->environment, "CICC_PATH");
    const char *path = g_environ_getenv(run->environment, "PATH");
    const char *libdevice = g_environ_getenv(run->environment, "NVVMIR_LIBRARY_DIR");
    if (!stand_in)
        return false;
    g_autofree char *folder = g_path_get_dirname(stand_in);
    // Some versions run "$CICC_PATH/cicc", others look for it on PATH.
    g_autofree char *real =
        real_folder ? g_build_filename(real_folder, "cicc", NULL) : locate_in(path, "cicc");
    if (!real) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "cannot find nvcc's cicc");
        return false;
    }
    g_autofree char *new_path = g_strconcat(folder, ":", path, NULL);
    g_autofree char *libdevice_option = g_strconcat("--libdevice-directory=", libdevice, NULL);
    g_strv_builder_add(extra, "--dont-use-profile");
    if (libdevice && !nvcc_has_option(nvcc, "--libdevice-directory", "-ldir"))
        g_strv_builder_add(extra, libdevice_option);
    // CMake learns where the toolkit is from these lines.
    if (nvcc_has_option(nvcc, "--verbose", "-v"))
        fputs(run->variables->str, stderr);
    set_variable(run, CICC_VARIABLE, real);
    set_variable(run, "CICC_PATH", folder);
    set_variable(run, "PATH", new_path);
    pass_on_ptxas_steps(run);
    pass_on_spent_ptx(run);
    pass_on_embedded_ptx(run);
    return true;
}

// The ptxas that clang has chosen; NULL if it runs none.
static const char *survey_clang(const DryRun *run) {
    bool makes_ptx = false;
    FOR_EACH_IN (char *, step, run->steps) {
        if (step_runs(step, "ptxas"))
            return step[0];
        makes_ptx |= g_str_has_prefix(step[step_value(step, "-triple")], "nvptx") &&
                     (step_has(step, "-S") || step_has(step, "-emit-llvm-bc"));
    }
    if (makes_ptx)
        warn("clang runs no ptxas for this command, so nothing is rewritten; use "
             "'ptxopt IN.ptx -o OUT.ptx'");
    return NULL;
}

static bool redirect_clang(DryRun *run, const char *real, GStrvBuilder *extra, GError **error) {
    g_autofree char *stand_in = locate_private("clang-ptxas", error);
    if (!stand_in)
        return false;
    g_autofree char *option = g_strconcat("--ptxas-path=", stand_in, NULL);
    g_strv_builder_add(extra, option);
    set_variable(run, PTXAS_VARIABLE, real);
    return true;
}

// One file of a command may ask about the kernels of another.
static bool sources_ask_occupancy(const DryRun *run) {
    FOR_EACH_IN (char *, step, run->steps)
        for (char **word = step + 1; *word; word++)
            if (g_regex_match_simple("\\.(cu|c|cc|cpp|cxx)$", *word, G_REGEX_RAW, 0) &&
                file_asks_occupancy(*word))
                return true;
    return false;
}

// nvcc shows its stand-in the preprocessed source, headers and all. Clang has to be asked for it.
static bool clang_headers_ask_occupancy(char **clang) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (char **word = clang; *word; word++)
        if (strcmp(*word, "-MD") != 0 && strcmp(*word, "-MMD") != 0)
            g_strv_builder_add(words, *word);
    g_strv_builder_add_many(words, "--cuda-host-only", "-E", "-w", "-Qunused-arguments", NULL);
    // The last output counts, however the first was spelt.
    g_strv_builder_add_many(words, "-o", "-", NULL);
    g_auto(GStrv) command = g_strv_builder_end(words);
    int status = 0;
    g_autofree char *text = process_output(command, NULL, true, &status, NULL);
    return !text || status != 0 || source_asks_occupancy(text, strlen(text));
}

// ccache does not know that its compiler's output is rewritten, so it gets keys of their own.
static void separate_cache(DryRun *run, const Request *request) {
    const char *old = g_getenv("CCACHE_NAMESPACE");
    g_autofree char *fingerprint = launcher_fingerprint(request);
    g_autofree char *name = g_strconcat(old ? old : "", fingerprint, NULL);
    set_variable(run, "CCACHE_NAMESPACE", name);
}

// `command` is `compiler`, or ccache and then `compiler`.
static Status launch(const Request *request, Tool tool, char **command, char **compiler) {
    g_autoptr(GError) error = NULL;
    g_autoptr(DryRun) run = NULL;
    if (tool == NVCC || tool == CLANG)
        run = tool == NVCC ? dry_run_nvcc(compiler, &error) : dry_run_clang(compiler, &error);
    if (error)
        return cli_fail(error);
    const char *clang_ptxas = run && tool == CLANG ? survey_clang(run) : NULL;
    // With nothing to rewrite, or a fault in the command, the compiler speaks for itself.
    if (!run || (tool == NVCC ? !survey_nvcc(run) : !clang_ptxas))
        return launcher_exec(command, NULL);

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)command);
    if (tool == NVCC ? !redirect_nvcc(run, compiler, words, &error)
                     : !redirect_clang(run, clang_ptxas, words, &error))
        return cli_fail(error);
    if (sources_ask_occupancy(run) || (tool == CLANG && clang_headers_ask_occupancy(compiler))) {
        launcher_add_options((char *[]){"--asks-occupancy"}, 1);
        set_variable(run, OPTIONS_VARIABLE, g_getenv(OPTIONS_VARIABLE));
    }
    separate_cache(run, request);
    g_autofree char *id = g_strdup_printf("%d", getpid());
    set_variable(run, LAUNCHER_VARIABLE, id);
    g_auto(GStrv) redirected = g_strv_builder_end(words);
    return launcher_exec(redirected, run->environment);
}

int launch_compiler(char **argv, int compiler) {
    launcher_add_options(argv + 1, compiler - 1);
    char **command = argv + compiler;
    if (tool_named(*command) == PTXAS)
        return stand_in_for_ptxas(command, strchr(*command, '/') ? *command : NULL);

    g_auto(Request) request = {0};
    Status status = launcher_request(&request);
    if (status != STATUS_DONE)
        return status;
    int own = tool_named(*command) == CCACHE;
    Tool tool = command[own] ? tool_named(command[own]) : NOT_A_TOOL;
    // An options file that is a pipe could not serve both the dry run and the real one.
    bool drained = false;
    g_auto(GStrv) expanded = tool == NVCC ? options_expand(command, &drained) : NULL;
    command = drained ? expanded : command;
    // A dry run is not ours to change. Nor is the run of another launcher, which happens where the
    // compiler is itself a script round ptxopt.
    if (tool == NVCC && (nvcc_has_option(command, "--dryrun", "-dryrun") ||
                         (g_getenv(CICC_VARIABLE) && step_has(command, "--dont-use-profile"))))
        return launcher_exec(command, NULL);
    return launch(&request, tool, command, command + own);
}
