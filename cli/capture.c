// ptxopt capture
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/run.h"
#include "cli/shared/session.h"
#include "engine/names.h"
#include "toolchain/locate.h"

Status capture_check_options(const char *command, const CaptureOptions *options) {
    if (options->indexes && !launch_indexes_are_valid(options->indexes))
        return cli_usage_error(command, "--index takes such as 0,3,10-12, not '%s'",
                               options->indexes);
    if (options->mebibytes < 1 && options->mebibytes != CAPTURE_LIMIT_UNSET)
        return cli_usage_error(command, "--capture-limit must be above 0");
    return STATUS_DONE;
}

static char *toolkit_of(const Ptxas *ptxas) {
    g_autofree char *program = ptxas ? locate_real(ptxas->path) : NULL;
    g_autofree char *programs = program ? g_path_get_dirname(program) : NULL;
    return programs ? g_path_get_dirname(programs) : NULL;
}

Status capture_program(CaptureRequest request, const Arguments *arguments,
                       const CaptureOptions *options, const Ptxas *ptxas, const char *folder) {
    g_autoptr(GError) error = NULL;
    g_autofree char *library = locate_private("libptxopt-capture.so", &error);
    if (!library)
        return cli_error("cannot capture: %s, built where there are CUPTI's headers",
                         error->message);
    g_autofree char *toolkit = toolkit_of(ptxas);
    g_autofree char *cuobjdump = locate_tool("cuobjdump");
    g_auto(GStrv) environment = run_recording_environment(&error);
    if (!environment) {
        fprintf(stderr, "ptxopt: note: code that is compiled at run time will have no PTX: %s\n",
                error->message);
        g_clear_error(&error);
        environment = g_get_environ();
    }
    request.program = arguments->program;
    request.environment = environment;
    request.library = library;
    request.toolkit = toolkit;
    request.cuobjdump = cuobjdump;
    request.globs = arguments->kernels;
    request.indexes = options->indexes;
    request.max_bytes = (uint64_t)MAX(options->mebibytes, 0) << 20;
    return capture_run(&request, folder, &error) ? STATUS_DONE : cli_fail(error);
}

void capture_print_note(const CaptureNote *note) {
    g_autofree char *name = note->kernel ? name_without_parameters(note->kernel) : NULL;
    fprintf(stderr, "ptxopt: %s: %s%s%s\n", note->left_out ? "warning" : "note", name ? name : "",
            name ? ": " : "", note->text);
}

static bool is_free(const char *path) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    return folder ? !g_dir_read_name(folder) : !g_file_test(path, G_FILE_TEST_EXISTS);
}

// The capture is made beside its place, and moved there only when it is whole.
static Status capture_into(const Arguments *arguments, const CaptureOptions *options) {
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_canonicalize_filename(arguments->output, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (!is_free(path))
        return cli_error("%s is in the way; remove it or name a new folder", arguments->output);
    g_autoptr(Scratch) scratch = gpu_is_there(&error) ? scratch_new(parent, &error) : NULL;
    if (!scratch)
        return cli_fail(error);
    g_autoptr(Ptxas) ptxas = ptxas_find(NULL, NULL);
    Status status = capture_program((CaptureRequest){.output_to_stderr = arguments->json},
                                    arguments, options, ptxas, scratch_path(scratch));
    g_autoptr(LaunchFile) file = status ? NULL : capture_read(scratch_path(scratch), &error);
    if (!file)
        return status ? status : cli_fail(error);

    for (unsigned i = 0; i < file->notes->len; i++)
        capture_print_note(&g_array_index(file->notes, CaptureNote, i));
    if (!file->launches->len)
        return cli_error("no launch was captured");
    if (rename(scratch_path(scratch), path) != 0)
        return cli_error("cannot make %s: %s", arguments->output, g_strerror(errno));
    if (arguments->json && !cli_write_json(NULL, json_incref(file->document), &error))
        return cli_fail(error);
    return STATUS_DONE;
}

int command_capture(int argc, char **argv) {
    CaptureOptions options = {.mebibytes = CAPTURE_LIMIT_UNSET};
    const GOptionEntry entries[] = {CAPTURE_ENTRIES(&options), G_OPTION_ENTRY_NULL};
    const Syntax syntax = {
        .name = "capture",
        .usage = "-o DIR -- PROGRAM ARGS...",
        .summary = "Runs a program and keeps its launches, with their code, memory and times,\n"
                   "for check, explain, profile and tune. Without --index it keeps each kernel's\n"
                   "first 8 launches that differ, and later ones of a new shape.",
        .examples = "Example:\n  ptxopt capture -o launches --kernel 'conv*' -- ./app input.bin\n",
        .takes = TAKES_OUTPUT | TAKES_KERNEL | TAKES_JSON | TAKES_PROGRAM,
        .entries = {entries},
    };
    g_auto(Arguments) arguments = {0};
    Status status = cli_parse(&syntax, argc, argv, &arguments)
                        ? capture_check_options(syntax.name, &options)
                        : STATUS_USAGE;
    if (!status && (!arguments.output || !arguments.program))
        status = cli_usage_error(syntax.name, "give -o DIR and '-- PROGRAM'");
    if (!status)
        status = capture_into(&arguments, &options);
    g_free(options.indexes);
    return status;
}
