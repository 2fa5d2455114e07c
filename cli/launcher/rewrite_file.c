// Rewrites one file of a build, for all the assemblers that will read it.
#include <string.h>

#include "cli/launcher/launcher.h"
#include "cli/shared/report.h"
#include "engine/formats/stored.h"
#include "engine/originals.h"
#include "ir/print.h"
#include "parser/parse.h"

static bool print_alike(const Function *a, const Function *b) {
    if (!a || !b)
        return false;
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    ir_print_function(first, a, PRINT_ALL);
    ir_print_function(second, b, PRINT_ALL);
    return g_string_equal(first, second);
}

// One text may be assembled for several GPUs. A rewrite stays only if it is chosen for each.
static GString *common_rewrite(const Request *request, const Job *job,
                               const GPtrArray *assemblers) {
    const GArray *reports = job->rewrite->functions;
    g_autofree bool *disputed = g_new0(bool, reports->len);
    for (unsigned i = 1; i < assemblers->len; i++) {
        g_autoptr(Rewrite) other =
            settings_rewrite(request->settings, job->module, assemblers->pdata[i]);
        for (unsigned f = 0; f < reports->len; f++)
            disputed[f] |=
                !print_alike(g_array_index(reports, FunctionReport, f).outcome->rewritten,
                             g_array_index(other->functions, FunctionReport, f).outcome->rewritten);
    }
    g_autoptr(GPtrArray) agreed = g_ptr_array_new();
    for (unsigned f = 0; f < reports->len; f++) {
        Function *rewritten = g_array_index(reports, FunctionReport, f).outcome->rewritten;
        if (rewritten && !disputed[f])
            g_ptr_array_add(agreed, rewritten);
        else if (rewritten && request->remarks)
            fprintf(stderr,
                    "%s: remark: %s is left alone after all: its GPUs need different plans\n",
                    job->module->path, rewritten->name);
    }
    GString *text = g_string_new(NULL);
    ir_print_module(text, job->module, agreed);
    return text;
}

GString *launcher_rewrite_file(Request *request, const char *path, const char *label,
                               const GPtrArray *assemblers) {
    g_autoptr(GError) error = NULL;
    g_auto(Job) job = {0};
    gint64 start = g_get_monotonic_time();
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &error);
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOMEM))
        cli_give_up(error->message);
    if (!file || !g_mapped_file_get_length(file))
        return NULL;
    job.module =
        parse_text(label, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), &error);
    if (!job.module) {
        g_autoptr(GString) message = g_string_new(error->message);
        g_string_replace(message, "error: ", "warning: ptxopt leaves this file alone: ", 1);
        fprintf(stderr, "%s\n", g_strchomp(message->str));
        return NULL;
    }
    job.parse_microseconds = g_get_monotonic_time() - start;

    FOR_EACH_IN (Ptxas, assembler, assemblers)
        assembler->on_exhaustion = cli_give_up;
    const Ptxas *ptxas = assemblers->pdata[0];
    g_free(request->settings->arch);
    request->settings->arch = g_strdup(ptxas->arch);
    job.rewrite = settings_rewrite(request->settings, job.module, ptxas);
    job.rewrite_microseconds = g_get_monotonic_time() - start - job.parse_microseconds;
    report_messages(request, &job);
    if (request->arguments.json) {
        g_autoptr(json_t) document = report_json(request, &job);
        g_autoptr(GString) dump = cli_json_dump(document);
        fputs(dump->str, stderr);
    }

    const GString *text = job.rewrite->text;
    if (text->len == job.module->length && memcmp(text->str, job.module->text, text->len) == 0)
        return NULL;
    GString *result = assemblers->len > 1 && !request->settings->options.no_ptxas
                          ? common_rewrite(request, &job, assemblers)
                          : g_string_new_len(text->str, (gssize)text->len);
    if (request->is_embedded)
        originals_append(result, job.module);
    return result;
}
