#include "cli/shared/report.h"

#include <string.h>

#include "engine/names.h"

enum { REPORT_VERSION = 1 };

// Milliseconds by stage, in order. The passes and ptxas are parts of "rewrite".
static json_t *times_json(const Job *job) {
    const Rewrite *rewrite = job->rewrite;
    json_t *times = json_pack("{sf sf}", "parse", job->parse_microseconds / 1e3, "rewrite",
                              job->rewrite_microseconds / 1e3);
    for (unsigned i = 0; i < pass_count(); i++)
        json_object_set_new(times, pass_at(i)->name, json_real(rewrite->microseconds[i] / 1e3));
    json_object_set_new(times, "ptxas", json_real(rewrite->ptxas_microseconds / 1e3));
    return times;
}

static void add_times(GString *out, const Job *job) {
    json_t *times = times_json(job);
    const char *stage = NULL;
    json_t *milliseconds = NULL;
    unsigned row = 0;
    json_object_foreach (times, stage, milliseconds) {
        g_string_append_printf(out, "%10.1f ms  %s%s\n", json_real_value(milliseconds),
                               row++ < 2 ? "" : "  ", stage);
    }
    g_string_append_printf(out, "%10u     ptxas runs\n", job->rewrite->ptxas_runs);
    json_decref(times);
}

void report_messages(const Request *request, const Job *job) {
    // One write, so that the messages of parallel builds do not mix.
    g_autoptr(GString) out = g_string_new(job->rewrite->trace->str);
    messages_add_lines(out, job->rewrite->warnings);
    // Those who chose the target, or ask why, need to know if ptxas could not be used.
    const Settings *settings = request->settings;
    if (request->remarks || settings->options.report_all || settings->arch ||
        request->arguments.ptxas || request->arguments.ptxas_options)
        messages_add_lines(out, job->rewrite->notices);
    if (request->remarks && !request->arguments.json)
        messages_add_remarks(out, job->module, job->rewrite);
    if (request->time_report && !request->arguments.json)
        add_times(out, job);
    fputs(out->str, stderr);
}

json_t *report_json_at(json_t *object, Position position) {
    json_object_update_new(object, json_pack("{so sI sI}", "file", cli_json_text(position.file),
                                             "line", (json_int_t)position.line, "column",
                                             (json_int_t)position.column));
    return object;
}

static json_t *arguments_json(const Step *step) {
    json_t *arguments = json_object();
    for (unsigned i = 0; step->pass && i < pass_parameter_count(step->pass); i++)
        if (!step_omits(step, i))
            json_object_set_new(arguments, step->pass->parameters[i].name,
                                json_integer(step->arguments[i]));
    return arguments;
}

static json_t *remark_json(const LineIndex *lines, const Remark *remark) {
    const Pass *pass = remark->step.pass;
    json_t *object =
        json_pack("{ss? ss so}", "pass", pass ? pass->name : NULL, "verdict",
                  verdict_name(remark->verdict), "finding", cli_json_text(remark->finding));
    json_object_set_new(object, "gain", json_real(remark->gain));
    json_object_set_new(object, "arguments", arguments_json(&remark->step));
    if (pass && remark->step.site != EVERY_SITE)
        json_object_set_new(object, "site", json_integer(remark->step.site));
    if (remark->reason != LEGAL)
        json_object_update_new(object,
                               json_pack("{ss ss ss?}", "reason", reason_code(remark->reason),
                                         "explanation", reason_text(remark->reason), "advice",
                                         reason_advice(remark->reason)));
    return report_json_at(object, source_position(lines, remark->location, remark->offset));
}

static json_t *resources_json(const Function *kernel, unsigned sm, Resources resources) {
    if (!resources.registers)
        return json_null();
    return json_pack("{si si si si si}", "registers", resources.registers, "spill_bytes",
                     resources.spill_bytes, "shared_bytes", resources.shared_bytes, "warps",
                     occupancy_warps(kernel, sm, resources), "max_warps", occupancy_max_warps(sm));
}

static json_t *function_json(const LineIndex *lines, unsigned sm, const FunctionReport *report) {
    const Outcome *outcome = report->outcome;
    const Function *function = outcome->original;
    json_t *remarks = json_array();
    for (unsigned i = 0; i < outcome->remarks->len; i++)
        json_array_append_new(remarks,
                              remark_json(lines, &g_array_index(outcome->remarks, Remark, i)));
    g_autofree char *demangled = name_demangled(function->name);
    return json_pack(
        "{so so sb sb so so so}", "name", cli_json_text(function->name), "demangled",
        cli_json_text(demangled), "kernel", function->is_kernel, "changed",
        outcome->rewritten != NULL, "before", resources_json(function, sm, report->before), "after",
        resources_json(function, sm, outcome->rewritten ? report->after : report->before),
        "remarks", remarks);
}

json_t *report_json(const Request *request, const Job *job) {
    g_autoptr(LineIndex) lines = line_index_new(job->module);
    json_t *functions = json_array();
    FOR_EACH_REPORT (report, job->rewrite)
        json_array_append_new(functions, function_json(lines, job->rewrite->sm, report));
    json_t *warnings = json_array();
    FOR_EACH_IN (char, warning, job->rewrite->warnings)
        json_array_append_new(warnings, cli_json_text(warning));
    json_t *document = json_pack("{si so so so si}", "version", REPORT_VERSION, "file",
                                 cli_json_text(job->module->path), "functions", functions,
                                 "warnings", warnings, "ptxas_runs", job->rewrite->ptxas_runs);
    if (request->time_report)
        json_object_set_new(document, "milliseconds", times_json(job));
    return document;
}
