// ptxopt [options] in.ptx [-o out.ptx]
#include <string.h>

#include "cli/shared/report.h"
#include "config.h"

static const char examples[] =
    "Examples:\n"
    "  ptxopt kernel.ptx -o kernel.opt.ptx\n"
    "  ptxopt nvcc -O3 -arch=sm_90 app.cu -o app\n"
    "  ptxopt explain kernel.ptx\n"
    "  ptxopt tune kernel.ptx -o kernel.tune -- ./app\n"
    "  ptxopt --tuning kernel.tune nvcc -O3 -arch=sm_90 app.cu -o app\n"
    "\n"
    "'ptxopt COMMAND --help' describes a command, and 'man ptxopt' all of them.\n";

static char *summary(void) {
    GString *text = g_string_new(
        "Rewrites PTX so that it runs faster and gives the same bits. '-' is standard input, and\n"
        "the result goes to standard output unless -o, --json or --dot is given.\n\nCommands:");
#define DESCRIBE(name, summary) {#name, summary},
    const char *const commands[][2] = {COMMANDS(DESCRIBE)};
#undef DESCRIBE
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (commands[i][1])
            g_string_append_printf(text, "\n  %-9s %s", commands[i][0], commands[i][1]);
    }
    return g_string_free(text, false);
}

static bool list_passes(bool as_json, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    json_t *list = json_array();
    for (unsigned i = 0; i < pass_count(); i++) {
        const Pass *pass = pass_at(i);
        g_string_append_printf(text, "%-18s %s", pass->name, pass->summary);
        if (pass->part_of)
            g_string_append_printf(text, " (part of %s)", pass->part_of);
        g_string_append_c(text, '\n');
        json_array_append_new(list, json_pack("{ss ss ss?}", "name", pass->name, "summary",
                                              pass->summary, "part_of", pass->part_of));
    }
    if (as_json)
        return cli_write_json(NULL, list, error);
    json_decref(list);
    return cli_write(NULL, text->str, text->len, error);
}

static bool print_version(bool as_json, GError **error) {
    if (as_json)
        return cli_write_json(NULL, json_pack("{ss}", "ptxopt", PACKAGE_VERSION), error);
    return cli_write(NULL, PACKAGE_STRING "\n", strlen(PACKAGE_STRING "\n"), error);
}

static bool write_results(const Request *request, const Job *job, GError **error) {
    const Arguments *arguments = &request->arguments;
    const GString *text = job->rewrite->text;
    bool has_report = arguments->json || request->dot;
    if ((arguments->output || !has_report) &&
        !cli_write(arguments->output, text->str, text->len, error))
        return false;
    if (arguments->json)
        return cli_write_json(NULL, report_json(request, job), error);
    g_autoptr(GString) graph = request->dot ? report_dot(job) : NULL;
    return !graph || cli_write(NULL, graph->str, graph->len, error);
}

int command_rewrite(int argc, char **argv) {
    gboolean wants_passes = false;
    gboolean wants_version = false;
    const GOptionEntry entries[] = {
        {"list-passes", 0, 0, G_OPTION_ARG_NONE, &wants_passes, "List the passes", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &wants_version, "Show the version", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *about = summary();
    const Syntax syntax = {
        .usage = "IN.ptx\n"
                 "  ptxopt [options] nvcc|clang++|ptxas ARGS...\n"
                 "  ptxopt COMMAND ...",
        .summary = about,
        .examples = examples,
        .takes = TAKES_OUTPUT | TAKES_FEWER_FILES,
        .file_count = 1,
        .entries = {entries},
    };
    g_auto(Request) request = {0};
    Status status = request_parse(syntax, argc, argv, &request);
    if (status != STATUS_DONE)
        return status;

    const Arguments *arguments = &request.arguments;
    g_autoptr(GError) error = NULL;
    if (wants_version)
        return print_version(arguments->json, &error) ? STATUS_DONE : cli_fail(error);
    if (wants_passes)
        return list_passes(arguments->json, &error) ? STATUS_DONE : cli_fail(error);
    if (!arguments->files[0])
        return cli_usage_error(NULL, "no input file");
    if ((arguments->json || request.dot) && g_strcmp0(arguments->output, "-") == 0)
        return cli_usage_error(NULL, "the report goes to standard output, so -o must name a file");

    g_auto(Job) job = {0};
    status = request_run(&request, &job);
    if (status == STATUS_DONE && !write_results(&request, &job, &error))
        return cli_fail(error);
    return status;
}
