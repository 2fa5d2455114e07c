// ptxopt explain. The facts are gathered as JSON, and the text is a rendering of that.
#include "cli/explain/explain.h"

#include "cli/shared/session.h"

static const char examples[] = "Examples:\n"
                               "  ptxopt explain -- ./app input.bin\n"
                               "  nvcc -O3 -arch=sm_90 -lineinfo -ptx conv.cu\n"
                               "  ptxopt explain conv.ptx\n"
                               "  ptxopt explain conv.ptx --kernel 'conv*' --profile conv.profile\n"
                               "  ptxopt explain conv.ptx --dot | dot -Tsvg > conv.svg\n";

static json_t *facts_of(const Request *request, const Job *job, const Observation *seen) {
    json_t *document = report_json(request, job);
    explain_add_facts(document, job, request->settings->profiles, seen);
    return document;
}

static Status write_text(const Request *request, const GString *text) {
    g_autoptr(GError) error = NULL;
    return cli_write(request->arguments.output, text->str, text->len, &error) ? STATUS_DONE
                                                                              : cli_fail(error);
}

static Status explain_file(const Request *request, bool in_full) {
    g_auto(Job) job = {0};
    Status status = request_run(request, &job);
    if (status != STATUS_DONE)
        return status;
    g_autoptr(json_t) document = request->dot ? NULL : facts_of(request, &job, NULL);
    g_autoptr(GString) text = request->dot              ? report_dot(&job)
                              : request->arguments.json ? cli_json_dump(document)
                                                        : explain_text(document, in_full);
    return write_text(request, text);
}

// The report for one of the program's kernels, by a profile of its launches if they can be
// replayed.
static json_t *report_on(const Request *request, const Session *session, const Subject *subject) {
    Settings *settings = request->settings;
    g_autoptr(GError) error = NULL;
    KernelProfile *profile = profile_find(settings->profiles, subject->kernel)
                                 ? NULL
                                 : session_profile(session, subject, &error);
    if (profile)
        g_ptr_array_add(settings->profiles, profile);
    else if (error)
        fprintf(stderr, "ptxopt: note: %s is explained without a profile: %s\n", subject->name,
                error->message);
    g_strfreev(settings->kernels);
    settings->kernels = g_strdupv((char *[]){(char *)subject->kernel->name, NULL});
    Job job = {.module = subject->kernel->module};
    g_autoptr(Rewrite) rewrite =
        settings_rewrite(settings, job.module, settings->options.no_ptxas ? NULL : subject->ptxas);
    job.rewrite = rewrite;
    report_messages(request, &job);
    g_auto(Observation) seen = observation_make(session, subject, profile != NULL);
    return facts_of(request, &job, &seen);
}

static Status explain_program(const Request *request, Session *session, bool in_full) {
    Status status = session_start(session);
    if (status)
        return status;
    json_t *rows = json_array();
    g_autoptr(json_t) document = json_pack("{si so}", "version", 1, "kernels", rows);
    FOR_EACH_IN (Subject, subject, session->subjects)
        json_array_append_new(rows,
                              json_pack("{so so sf so}", "kernel", cli_json_text(subject->symbol),
                                        "name", cli_json_text(subject->name), "share",
                                        subject->share, subject->kernel ? "report" : "message",
                                        subject->kernel ? report_on(request, session, subject)
                                                        : cli_json_text(subject->obstacle)));
    g_autoptr(GString) text =
        request->arguments.json ? cli_json_dump(document) : explain_program_text(document, in_full);
    return write_text(request, text);
}

// "explain -- -odd.ptx" names a file.
static void take_file_from_program(Arguments *arguments) {
    char **program = arguments->program;
    if (program && !program[1] && !arguments->files[0] && g_str_has_suffix(program[0], ".ptx")) {
        g_strfreev(arguments->files);
        arguments->files = g_steal_pointer(&arguments->program);
    }
}

static Status explain(Request *request, Session *session, bool in_full) {
    request->settings->options.report_all = true;
    request->settings->options.terse = false;
    take_file_from_program(&request->arguments);
    if (!request->arguments.program && !session->capture_path && !session->launch_path)
        return request->arguments.files[0] ? explain_file(request, in_full)
                                           : cli_usage_error("explain", "no input file");
    if (request->dot)
        return cli_usage_error("explain", "--dot goes with a PTX file alone");
    // The request lends its arguments.
    session->arguments = request->arguments;
    Status status = session_settle("explain", session);
    status = status ? status : explain_program(request, session, in_full);
    session->arguments = (Arguments){0};
    return status;
}

int command_explain(int argc, char **argv) {
    gboolean in_full = false;
    g_auto(Session) session = {0};
    GOptionEntry entries[1 + SESSION_ENTRY_COUNT] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &in_full,
         "Also show small costs, refused rewrites and all branches", NULL}};
    session_init(&session, false, entries + 1);
    const Syntax syntax = {
        .name = "explain",
        .usage = "IN.ptx | -- PROGRAM ARGS...",
        .summary = "Says where each kernel's time goes, what would help and what ptxopt does about "
                   "it.\nCompile with -lineinfo to see source lines.",
        .examples = examples,
        .takes = TAKES_OUTPUT | TAKES_PROGRAM | TAKES_FEWER_FILES,
        .file_count = 1,
        .entries = {entries},
    };
    g_auto(Request) request = {0};
    Status status = request_parse(syntax, argc, argv, &request);
    return status == STATUS_DONE ? explain(&request, &session, in_full) : status;
}
