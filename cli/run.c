// ptxopt run [options] -- PROGRAM ARGS...
#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "cli/launcher/launcher.h"
#include "runtime/jit/environment.h"
#include "runtime/jit/protocol.h"
#include "runtime/jit/relay.h"

enum { PRIVATE_FOLDER = 0700, NEW_FILE_MODE = 0666 };

char **run_recording_environment(GError **error) {
    return jit_environment(JIT_RECORDING_TAG, error);
}

// The log's name is left out, because it has no bearing on the code that is cached.
static void pass_on_options(char **argv, bool has_log) {
    for (char **word = argv + 1; strcmp(*word, "--") != 0; word++) {
        bool is_log = strcmp(*word, "--log") == 0;
        int count = is_log || request_option_takes_value(*word) ? 2 : 1;
        if (!is_log && !g_str_has_prefix(*word, "--log="))
            launcher_add_options(word, count);
        word += count - 1;
    }
    launcher_add_options((char *[]){"--remarks"}, has_log ? 1 : 0);
}

// A warm cache must not hide what went wrong when it was filled.
static void recall_warnings(const char *cache) {
    g_autofree char *path = g_build_filename(cache, JIT_WARNINGS_FILE, NULL);
    g_autofree char *warnings = NULL;
    if (g_file_get_contents(path, &warnings, NULL, NULL))
        fprintf(stderr,
                "ptxopt: warning: %s may hold code that was not rewritten; remove it to try "
                "again. An earlier run said:\n%s",
                cache, warnings);
}

static bool can_append_to(const char *path) {
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, NEW_FILE_MODE);
    return file >= 0 && close(file) == 0;
}

static Status run_program(char **argv, char **program, const char *log) {
    g_autofree char *own_options = g_strdup(g_getenv(OPTIONS_VARIABLE));
    pass_on_options(argv, log != NULL);
    g_auto(Request) request = {0};
    Status status = launcher_request(&request);
    if (status != STATUS_DONE)
        return status;
    g_autofree char *tag = launcher_fingerprint(&request);
    g_autofree char *cache = jit_cache_folder(tag);
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *log_path = log ? g_canonicalize_filename(log, directory) : NULL;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = jit_environment(tag, &error);
    if (!environment)
        return cli_fail(error);
    if (log && !can_append_to(log_path))
        return cli_error("cannot write %s: %s", log, g_strerror(errno));
    if (g_mkdir_with_parents(cache, PRIVATE_FOLDER) != 0)
        return cli_error("cannot make %s: %s; name another place in PTXOPT_CACHE_DIR", cache,
                         g_strerror(errno));
    recall_warnings(cache);

    g_autofree char *relay = relay_start();
    const char *const variables[][2] = {
        {JIT_OPTIONS_VARIABLE, g_getenv(OPTIONS_VARIABLE)},
        {JIT_DIRECTORY_VARIABLE, directory},
        {JIT_LOG_VARIABLE, log_path},
        {JIT_RELAY_VARIABLE, relay},
        {OPTIONS_VARIABLE, own_options},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        environment = variables[i][1]
                          ? g_environ_setenv(environment, variables[i][0], variables[i][1], true)
                          : g_environ_unsetenv(environment, variables[i][0]);
    return launcher_exec(program, environment);
}

int command_run(int argc, char **argv) {
    g_autofree char *log = NULL;
    const GOptionEntry entries[] = {
        {"log", 0, 0, G_OPTION_ARG_FILENAME, &log, "Add remarks and warnings to this file", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    const Syntax syntax = {
        .name = "run",
        .usage = "-- PROGRAM ARGS...",
        .summary = "Runs a program, and rewrites the code that it compiles with Triton, NVRTC or "
                   "nvJitLink.",
        .examples = "Examples:\n"
                    "  ptxopt run -- python train.py\n"
                    "  ptxopt run --tuning train.tune --log remarks.txt -- python train.py\n",
        .takes = TAKES_PROGRAM,
        .entries = {entries},
    };
    g_auto(Request) request = {0};
    Status status = request_parse(syntax, argc, argv, &request);
    if (status != STATUS_DONE)
        return status;
    if (!request.arguments.program)
        return cli_usage_error("run", "name a program after '--'");
    return run_program(argv, request.arguments.program, log);
}
