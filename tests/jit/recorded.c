// What `ptxopt tune` does with a program that compiles its own code, but for the GPU.
//   recorded -- PROGRAM ARGS...   runs it with sources recorded
//   recorded CUBIN                prints its PTX, and on standard error its ptxas and options
//   recorded --keep PTX           prints a tuning file that leaves each kernel alone
#include <string.h>

#include "cli/launcher/launcher.h"
#include "cli/run.h"
#include "parser/parse.h"
#include "runtime/jit/protocol.h"
#include "runtime/jit/sources.h"

// The workers are to be ptxopt, not this program.
static Status run(char **program) {
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = run_recording_environment(&error);
    if (!environment)
        return cli_fail(error);
    g_autofree char *ptxopt = g_find_program_in_path("ptxopt");
    environment = g_environ_setenv(environment, JIT_PROGRAM_VARIABLE, ptxopt, true);
    return launcher_exec(program, environment);
}

static Status print_source(const char *path) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &error);
    if (!file)
        return cli_fail(error);
    g_autoptr(GBytes) image = g_mapped_file_get_bytes(file);
    g_auto(JitSource) source = {0};
    if (!jit_source_find(image, &source))
        return cli_error("no source");
    g_autofree char *options = g_strjoinv(" ", source.ptxas_options);
    fprintf(stderr, "%s %s\n", source.ptxas ? source.ptxas : "none", options);
    fwrite(g_bytes_get_data(source.ptx, NULL), 1, g_bytes_get_size(source.ptx), stdout);
    return STATUS_DONE;
}

static Status print_tuning(const char *path) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = parse_file(path, &error);
    if (!module)
        return cli_fail(error);
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    FOR_EACH_IN (Function, function, module->functions)
        tuning_record(settings->tuning, function, "sm_90", plan, "no GPU", 1);
    g_autofree char *text = tuning_text(settings->tuning);
    fputs(text, stdout);
    return STATUS_DONE;
}

int main(int argc, char **argv) {
    if (argc == 2)
        return print_source(argv[1]);
    if (argc == 3 && strcmp(argv[1], "--keep") == 0)
        return print_tuning(argv[2]);
    return argc > 2 ? run(argv + 2) : STATUS_USAGE;
}
