// ptxopt explain in.ptx. The facts are gathered as JSON, and the text is a rendering of that.
#include "cli/explain/explain.h"

#include "engine/formats/stored.h"

static const char examples[] = "Examples:\n"
                               "  nvcc -O3 -arch=sm_90 -lineinfo -ptx conv.cu\n"
                               "  ptxopt explain conv.ptx\n"
                               "  ptxopt explain conv.ptx --kernel 'conv*' --profile conv.profile\n"
                               "  ptxopt explain conv.ptx --dot | dot -Tsvg > conv.svg\n";

static GString *explanation(const Request *request, const Job *job, bool in_full) {
    if (request->dot)
        return report_dot(job);
    g_autoptr(json_t) document = report_json(request, job);
    explain_add_facts(document, job, request->settings->profiles);
    return request->arguments.json ? cli_json_dump(document) : explain_text(document, in_full);
}

static Status explain(Request *request, bool in_full) {
    g_autoptr(GError) error = NULL;
    request->settings->options.report_all = true;
    request->settings->options.terse = false;
    g_auto(Job) job = {0};
    Status status = request_run(request, &job);
    if (status != STATUS_DONE)
        return status;
    g_autoptr(GString) text = explanation(request, &job, in_full);
    return cli_write(request->arguments.output, text->str, text->len, &error) ? STATUS_DONE
                                                                              : cli_fail(error);
}

int command_explain(int argc, char **argv) {
    gboolean in_full = false;
    const GOptionEntry entries[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &in_full, "Do not shorten long lists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const Syntax syntax = {
        .name = "explain",
        .usage = "IN.ptx",
        .summary = "Says what slows each kernel, what ptxopt does about it, what it refuses and "
                   "why.\nCompile with -lineinfo to see source lines.",
        .examples = examples,
        .takes = TAKES_OUTPUT,
        .file_count = 1,
        .entries = {entries},
    };
    g_auto(Request) request = {0};
    Status status = request_parse(syntax, argc, argv, &request);
    return status == STATUS_DONE ? explain(&request, in_full) : status;
}
