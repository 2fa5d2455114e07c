#include "cli/shared/session.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "engine/names.h"
#include "parser/parse.h"
#include "runtime/tune/instrument.h"
#include "toolchain/locate.h"

// By default a launch may take this many times what the kernel's did in the program.
enum { TIMEOUT_FACTOR = 4 };

static bool read_tolerance(const char *text, Tolerance *tolerance) {
    char *end = NULL;
    tolerance->bound = g_ascii_strtod(text, &end);
    tolerance->untyped = element_named(!*end ? "f32" : *end == ':' ? end + 1 : "");
    return end != text && isfinite(tolerance->bound) && tolerance->bound >= 0 &&
           tolerance->untyped && tolerance->untyped->kind == ELEMENT_FLOAT;
}

static Status check_options(const char *command, Session *session) {
    if (!!session->arguments.program + !!session->launch_path + !!session->capture_path != 1)
        return cli_usage_error(command, "give one of '-- PROGRAM', --capture and --launch");
    if (!isfinite(session->timeout) || session->timeout <= 0)
        return cli_usage_error(command, "--timeout must be above 0");
    if (session->tolerance_text && !read_tolerance(session->tolerance_text, &session->tolerance))
        return cli_usage_error(command, "--tolerance takes such as 1e-5 or 1e-2:f16, not '%s'",
                               session->tolerance_text);
    return capture_check_options(command, &session->capturing);
}

void session_init(Session *session, bool compares, GOptionEntry room[SESSION_ENTRY_COUNT]) {
    enum { COMPARING_ENTRIES = 2 };
    *session =
        (Session){.capturing.mebibytes = CAPTURE_LIMIT_UNSET, .timeout = GPU_DEFAULT_TIMEOUT};
    const GOptionEntry entries[SESSION_ENTRY_COUNT] = {
        {"cold", 0, 0, G_OPTION_ARG_NONE, &session->cold, "Empty L2 before each timed launch",
         NULL},
        {"tolerance", 0, 0, G_OPTION_ARG_FILENAME, &session->tolerance_text,
         "Let floats (f32, or TYPE) differ by this much, relative to the larger of them and 1",
         "BOUND[:TYPE]"},
        {"capture", 0, 0, G_OPTION_ARG_FILENAME, &session->capture_path,
         "Use the launches that ptxopt capture kept here", "DIR"},
        {"launch", 0, 0, G_OPTION_ARG_FILENAME, &session->launch_path,
         "Use the launches of this launch file", "FILE"},
        CAPTURE_ENTRIES(&session->capturing),
        {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &session->timeout,
         "A launch that takes longer hangs (10)", "SECONDS"},
        G_OPTION_ENTRY_NULL,
    };
    size_t skipped = compares ? 0 : COMPARING_ENTRIES;
    memcpy(room, entries + skipped, sizeof entries - skipped * sizeof *entries);
}

Status session_settle(const char *command, Session *session) {
    Status status = check_options(command, session);
    if (status || !session->arguments.files[0])
        return status;
    g_autoptr(GError) error = NULL;
    session->module = parse_file(session->arguments.files[0], &error);
    return session->module ? STATUS_DONE : cli_fail(error);
}

Status session_parse(Syntax syntax, bool compares, int argc, char **argv, Session *session) {
    GOptionEntry room[SESSION_ENTRY_COUNT];
    syntax.takes |= TAKES_JSON | TAKES_KERNEL | TAKES_PTXAS | TAKES_PROGRAM;
    session_init(session, compares, room);
    syntax.entries[1] = room;
    return cli_parse(&syntax, argc, argv, &session->arguments)
               ? session_settle(syntax.name, session)
               : STATUS_USAGE;
}

// Of the file that the user has named.
static char **kernel_names(const Session *session) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    FOR_EACH_IN (Function, function, session->module->functions)
        if (function->is_kernel && name_matches(session->arguments.kernels, function->name))
            g_strv_builder_add(names, function->name);
    return g_strv_builder_end(names);
}

static Status run_program(Session *session, char *const *names) {
    g_autoptr(GError) error = NULL;
    session->scratch = gpu_is_there(&error) ? scratch_new(NULL, &error) : NULL;
    if (!session->scratch)
        return cli_fail(error);
    const CaptureRequest request = {.names = names, .needs_ptx = !names, .output_to_stderr = true};
    return capture_program(request, &session->arguments, &session->capturing, session->ptxas,
                           scratch_path(session->scratch));
}

static Status read_launches(Session *session, char *const *names) {
    Status status = session->arguments.program ? run_program(session, names) : STATUS_DONE;
    if (status)
        return status;
    g_autoptr(GError) error = NULL;
    const char *folder = session->scratch ? scratch_path(session->scratch) : session->capture_path;
    session->file =
        folder ? capture_read(folder, &error) : launch_file_read(session->launch_path, &error);
    return session->file ? STATUS_DONE : cli_fail(error);
}

static Status start_worker(Session *session) {
    g_autoptr(GError) error = NULL;
    g_autofree char *self = locate_self();
    const char *const command[] = {self, "replay-worker", NULL};
    session->worker = worker_new(command, session->file, &error);
    if (!session->worker)
        return cli_fail(error);
    // Code for sm_90a does not assemble for plain sm_90.
    const char *arch = worker_arch(session->worker);
    FOR_EACH_IN (Subject, subject, session->subjects) {
        if (!subject->kernel || !subject->ptxas || subject->ptxas->arch)
            continue;
        const char *target = subject->kernel->module->target;
        subject->ptxas->arch = g_strdup(g_str_has_prefix(target, arch) ? target : arch);
    }
    return STATUS_DONE;
}

static Status check_subjects(const Session *session, char **names) {
    unsigned found = session->subjects->len;
    if (!names && !session->file->kernels->len && session->file->launches->len)
        return cli_error("these launches come without their kernels; name the PTX file");
    if (!names)
        return found ? STATUS_DONE
                     : cli_error("the program launches no kernel%s",
                                 session->arguments.kernels ? " that --kernel matches" : "");
    const char *path = session->module->path;
    unsigned kernels = g_strv_length(names);
    if (!found)
        return cli_error("no launch matches a kernel of %s", path);
    if (found < kernels)
        fprintf(stderr, "ptxopt: note: no launch matches %u of the %u kernels of %s\n",
                kernels - found, kernels, path);
    return STATUS_DONE;
}

Status session_start(Session *session) {
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = session->module ? kernel_names(session) : NULL;
    if (names && !*names)
        return cli_error("%s has no kernel%s", session->module->path,
                         session->arguments.kernels ? " that --kernel matches" : "");
    session->ptxas = cli_ptxas(&session->arguments, &error);
    // A compiler that the program runs may bring its own.
    if (!session->ptxas && (error || names))
        return error ? cli_fail(error) : cli_error("ptxas is not found; name it with --ptxas");
    Status status = read_launches(session, names);
    if (status)
        return status;
    session->modules = g_ptr_array_new_with_free_func((GDestroyNotify)ir_module_free);
    const Sources sources = {session->file,
                             session->module,
                             &session->arguments,
                             session->ptxas,
                             session->capturing.indexes,
                             session->scratch != NULL};
    session->subjects = subjects_find(&sources, session->modules);
    status = check_subjects(session, names);
    return status ? status : start_worker(session);
}

void session_clear(Session *session) {
    worker_free(session->worker);
    if (session->subjects)
        g_ptr_array_unref(session->subjects);
    g_clear_pointer(&session->modules, g_ptr_array_unref);
    launch_file_free(session->file);
    scratch_free(session->scratch);
    ptxas_free(session->ptxas);
    g_clear_pointer(&session->module, ir_module_free);
    g_free(session->capturing.indexes);
    g_free(session->launch_path);
    g_free(session->capture_path);
    g_free(session->tolerance_text);
    arguments_clear(&session->arguments);
}

const Tolerance *session_tolerance(const Session *session) {
    return session->tolerance.untyped ? &session->tolerance : NULL;
}

double session_timeout(const Session *session, const Subject *subject) {
    double usual = subject->microseconds / G_USEC_PER_SEC / (double)MAX(subject->count, 1);
    return session->timeout == GPU_DEFAULT_TIMEOUT ? MAX(session->timeout, TIMEOUT_FACTOR * usual)
                                                   : session->timeout;
}

KernelProfile *session_profile(const Session *session, const Subject *subject, GError **error) {
    if (subject->obstacle) {
        stored_fail(error, "%s", subject->obstacle);
        return NULL;
    }
    const Function *kernel = subject->kernel;
    const char *const names[] = {kernel->name, NULL};
    g_autoptr(Assembly) assembly = ptxas_finish(
        ptxas_start(subject->ptxas, NULL, kernel->module->text, kernel->module->length, names),
        error);
    if (!assembly) {
        g_prefix_error(error, "it does not assemble:\n");
        return NULL;
    }
    const KernelReport *report = g_hash_table_lookup(assembly->kernels, kernel->name);
    worker_set_timeout(session->worker, session_timeout(session, subject));
    g_autoptr(GBytes) cubin = instrument_assemble(subject->ptxas, kernel, report->registers, error);
    KernelProfile *profile =
        cubin ? instrument_run(session->worker, cubin, kernel, subject->launches, error) : NULL;
    worker_release(session->worker);
    return profile;
}

int command_replay_worker(int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED) {
    worker_serve();
    return STATUS_DONE;
}
