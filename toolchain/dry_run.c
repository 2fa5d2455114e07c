#include "toolchain/dry_run.h"

#include <string.h>

#include "toolchain/nvcc_options.h"
#include "toolchain/process.h"

void dry_run_free(DryRun *run) {
    if (!run)
        return;
    g_strfreev(run->environment);
    g_string_free(run->variables, true);
    g_ptr_array_unref(run->steps);
    g_free(run);
}

// Under --threads, nvcc ends each command with "> file 2>file".
static void drop_redirections(char **step) {
    char **word = step + 1;
    while (*word && strcmp(*word, ">") != 0 && !g_str_has_prefix(*word, "2>"))
        word++;
    for (; *word; word++)
        g_clear_pointer(word, g_free);
}

// nvcc prints "#$ NAME=value" and "#$ command"; clang prints ' "program" "argument" ...'.
static void read_line(DryRun *run, char *line) {
    bool is_nvcc = g_str_has_prefix(line, "#$ ");
    if (!is_nvcc && !g_str_has_prefix(line, " \""))
        return;
    line += is_nvcc ? strlen("#$ ") : 0;
    // nvcc only echoes these, in quotes that are no part of them. The real run inherits them.
    if (g_str_has_prefix(line, NVCC_PREPEND_VARIABLE "=") ||
        g_str_has_prefix(line, NVCC_APPEND_VARIABLE "="))
        return;
    size_t name_length = strspn(line, G_CSET_A_2_Z G_CSET_DIGITS "_");
    char **step = NULL;
    if (name_length && line[name_length] == '=') {
        g_string_append_printf(run->variables, "#$ %s\n", line);
        line[name_length] = '\0';
        run->environment = g_environ_setenv(run->environment, line, line + name_length + 1, true);
    } else if (g_shell_parse_argv(line, NULL, &step, NULL)) {
        drop_redirections(step);
        g_ptr_array_add(run->steps, step);
    }
}

// The compiler's standard input is /dev/null, so that a source on ours is left for the real run.
static DryRun *ask(char *const *command, const char *option, char *const *environment,
                   GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, command[0], option, NULL);
    g_strv_builder_addv(builder, (const char **)command + 1);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    int status = 0;
    g_autofree char *log = process_output(words, environment, false, &status, error);
    if (!log || !process_succeeded(command[0], status, process_signal(status) ? error : NULL))
        return NULL;
    DryRun *run = g_new0(DryRun, 1);
    run->environment = g_get_environ();
    run->variables = g_string_new(NULL);
    run->steps = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line; line++)
        read_line(run, *line);
    return run;
}

DryRun *dry_run_nvcc(char *const *command, GError **error) {
    g_auto(GStrv) environment = g_get_environ();
    // nvcc writes the file of --time even in a dry run. The last one that is named wins.
    if (nvcc_has_option(command, "--time", "-time")) {
        const char *flags = g_getenv(NVCC_APPEND_VARIABLE);
        g_autofree char *untimed = g_strconcat(flags ? flags : "", " --time=/dev/null", NULL);
        environment = g_environ_setenv(environment, NVCC_APPEND_VARIABLE, untimed, true);
    }
    return ask(command, "--dryrun", environment, error);
}

DryRun *dry_run_clang(char *const *command, GError **error) {
    return ask(command, "-###", NULL, error);
}

bool step_runs(char *const *step, const char *program) {
    const char *slash = strrchr(step[0], '/');
    return strcmp(slash ? slash + 1 : step[0], program) == 0;
}

int step_value(char *const *step, const char *option) {
    int found = 0;
    for (int i = 1; step[i]; i++) {
        if (strcmp(step[i - 1], option) == 0)
            found = i;
    }
    return found;
}

bool step_has(char *const *step, const char *word) {
    return g_strv_contains((const char *const *)step, word);
}
