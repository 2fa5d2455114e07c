#include "cli/shared/session.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "engine/fingerprint.h"
#include "engine/names.h"
#include "parser/parse.h"
#include "toolchain/locate.h"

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

Status session_parse(Syntax syntax, bool compares, int argc, char **argv, Session *session) {
    enum { COMPARING_ENTRIES = 2 };
    *session =
        (Session){.capturing.mebibytes = CAPTURE_DEFAULT_MEBIBYTES, .timeout = GPU_DEFAULT_TIMEOUT};
    const GOptionEntry entries[] = {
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
    syntax.takes |= TAKES_JSON | TAKES_KERNEL | TAKES_PTXAS | TAKES_PROGRAM;
    syntax.entries[1] = compares ? entries : entries + COMPARING_ENTRIES;
    if (!cli_parse(&syntax, argc, argv, &session->arguments))
        return STATUS_USAGE;
    Status status = check_options(syntax.name, session);
    if (status)
        return status;
    g_autoptr(GError) error = NULL;
    session->module = parse_file(session->arguments.files[0], &error);
    return session->module ? STATUS_DONE : cli_fail(error);
}

static void subject_free(void *data) {
    Subject *subject = data;
    g_free(subject->name);
    g_array_unref(subject->launches);
    g_free(subject);
}

// Adds a subject for each kernel that the options choose. Returns them by name, without paths.
static GHashTable *list_kernels(Session *session) {
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    session->subjects = g_ptr_array_new_with_free_func(subject_free);
    FOR_EACH_IN (Function, function, session->module->functions) {
        if (!function->is_kernel || !name_matches(session->arguments.kernels, function->name))
            continue;
        Subject *subject = g_new0(Subject, 1);
        subject->kernel = function;
        subject->name = name_without_parameters(function->name);
        subject->launches = g_array_new(false, false, sizeof(unsigned));
        g_ptr_array_add(session->subjects, subject);
        g_hash_table_insert(by_name, fingerprint_name(function->name), subject);
    }
    return by_name;
}

static Subject *subject_named(GHashTable *by_name, const char *kernel) {
    g_autofree char *name = fingerprint_name(kernel);
    return g_hash_table_lookup(by_name, name);
}

static char **kernel_names(const Session *session) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    FOR_EACH_IN (Subject, subject, session->subjects)
        g_strv_builder_add(names, subject->kernel->name);
    return g_strv_builder_end(names);
}

static Status run_program(Session *session) {
    g_autoptr(GError) error = NULL;
    session->scratch = gpu_is_there(&error) ? scratch_new(NULL, &error) : NULL;
    if (!session->scratch)
        return cli_fail(error);
    g_auto(GStrv) names = kernel_names(session);
    return capture_program(&session->arguments, &session->capturing, names, session->ptxas, true,
                           scratch_path(session->scratch));
}

static Status read_launches(Session *session) {
    Status status = session->arguments.program ? run_program(session) : STATUS_DONE;
    if (status)
        return status;
    g_autoptr(GError) error = NULL;
    const char *folder = session->scratch ? scratch_path(session->scratch) : session->capture_path;
    session->file =
        folder ? capture_read(folder, &error) : launch_file_read(session->launch_path, &error);
    return session->file ? STATUS_DONE : cli_fail(error);
}

static bool has_instruction(const Function *function, const char *const *prefixes) {
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_INSTR (instr, block) {
            for (const char *const *prefix = prefixes; *prefix; prefix++) {
                if (g_str_has_prefix(instr->mnemonic->text, *prefix))
                    return true;
            }
        }
    }
    return false;
}

// A texture's handle is a small number that means nothing in another process.
static bool uses_textures(const Function *kernel) {
    static const char *const accesses[] = {"tex.",  "tld4.",  "txq.", "suld.",
                                           "sust.", "sured.", "suq.", NULL};
    bool calls = has_instruction(kernel, (const char *const[]){"call", NULL});
    FOR_EACH_IN (Function, function, kernel->module->functions) {
        if ((function == kernel || (calls && !function->is_kernel)) &&
            has_instruction(function, accesses))
            return true;
    }
    return false;
}

static void match_launches(Session *session, GHashTable *by_name) {
    const char *indexes = session->capturing.indexes;
    for (unsigned i = 0; i < session->file->launches->len; i++) {
        const Launch *launch = session->file->launches->pdata[i];
        Subject *subject = subject_named(by_name, launch->kernel);
        if (subject && (!indexes || launch_indexes_hold(indexes, launch->index)))
            g_array_append_val(subject->launches, i);
    }
    for (unsigned i = 0; i < session->file->notes->len; i++) {
        const CaptureNote *note = &g_array_index(session->file->notes, CaptureNote, i);
        Subject *subject = note->kernel ? subject_named(by_name, note->kernel) : NULL;
        if (subject && note->left_out && !subject->launches->len)
            subject->obstacle = note->text;
        else if (subject || !note->kernel)
            capture_print_note(note);
    }
}

// Leaves the subjects that were launched.
static void drop_idle_kernels(Session *session) {
    GPtrArray *kept = g_ptr_array_new_with_free_func(subject_free);
    g_ptr_array_set_free_func(session->subjects, NULL);
    FOR_EACH_IN (Subject, subject, session->subjects) {
        if (subject->launches->len && uses_textures(subject->kernel))
            subject->obstacle = "textures and surfaces cannot be replayed";
        if (subject->launches->len || subject->obstacle)
            g_ptr_array_add(kept, subject);
        else
            subject_free(subject);
    }
    g_ptr_array_unref(session->subjects);
    session->subjects = kept;
}

static Status start_worker(Session *session) {
    g_autoptr(GError) error = NULL;
    g_autofree char *self = locate_self();
    const char *const command[] = {self, "replay-worker", NULL};
    session->worker = worker_new(command, session->file, &error);
    if (!session->worker)
        return cli_fail(error);
    worker_set_timeout(session->worker, session->timeout);
    // Code for sm_90a does not assemble for plain sm_90.
    const char *arch = worker_arch(session->worker);
    const char *target = session->module->target;
    if (!session->ptxas->arch)
        session->ptxas->arch = g_strdup(g_str_has_prefix(target, arch) ? target : arch);
    return STATUS_DONE;
}

Status session_start(Session *session) {
    g_autoptr(GError) error = NULL;
    const char *path = session->module->path;
    g_autoptr(GHashTable) by_name = list_kernels(session);
    if (!session->subjects->len)
        return cli_error("%s has no kernel%s", path,
                         session->arguments.kernels ? " that --kernel matches" : "");
    session->ptxas = cli_ptxas(&session->arguments, &error);
    if (!session->ptxas)
        return error ? cli_fail(error) : cli_error("ptxas is not found; name it with --ptxas");
    Status status = read_launches(session);
    if (status)
        return status;

    match_launches(session, by_name);
    unsigned kernels = session->subjects->len;
    drop_idle_kernels(session);
    if (!session->subjects->len)
        return cli_error("no launch matches a kernel of %s", path);
    if (session->subjects->len < kernels)
        fprintf(stderr, "ptxopt: note: no launch matches %u of the %u kernels of %s\n",
                kernels - session->subjects->len, kernels, path);
    return start_worker(session);
}

void session_clear(Session *session) {
    worker_free(session->worker);
    if (session->subjects)
        g_ptr_array_unref(session->subjects);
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

PtxasRun *session_assemble(const Session *session, const Module *module) {
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_IN (Subject, subject, session->subjects)
        g_hash_table_add(wanted, fingerprint_name(subject->kernel->name));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_IN (Function, function, module->functions) {
        g_autofree char *name = fingerprint_name(function->name);
        if (function->is_kernel && g_hash_table_contains(wanted, name))
            g_ptr_array_add(names, (char *)function->name);
    }
    g_ptr_array_add(names, NULL);
    return ptxas_start(session->ptxas, NULL, module->text, module->length,
                       (const char *const *)names->pdata);
}

Assembly *session_finish_assembly(PtxasRun *run, const Module *module) {
    g_autoptr(GError) error = NULL;
    Assembly *assembly = ptxas_finish(run, &error);
    if (!assembly)
        fprintf(stderr, "%s: error: it does not assemble:\n%s\n", module->path, error->message);
    return assembly;
}

int command_replay_worker(int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED) {
    worker_serve();
    return STATUS_DONE;
}
