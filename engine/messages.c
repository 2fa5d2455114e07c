#include "engine/messages.h"

#include "engine/names.h"
#include "ir/source.h"

const char *verdict_name(Verdict verdict) {
    static const char *const names[] = {
        [VERDICT_APPLIED] = "applied",
        [VERDICT_DECLINED] = "declined",
        [VERDICT_REFUSED] = "refused",
    };
    return names[verdict];
}

static void add_remark(GString *out, const LineIndex *lines, const char *function,
                       const Remark *remark) {
    Position at = source_position(lines, remark->location, remark->offset);
    g_string_append_printf(out, "%s:%u:%u: remark: %s %s in %s", at.file, at.line, at.column,
                           remark->step.pass ? remark->step.pass->name : "rewriting",
                           verdict_name(remark->verdict), function);
    if (remark->finding)
        g_string_append_printf(out, ": %s", remark->finding);
    if (remark->reason != LEGAL)
        g_string_append_printf(out, "%s %s [%s]", remark->finding ? ";" : ":",
                               reason_text(remark->reason), reason_code(remark->reason));
    g_string_append_c(out, '\n');
}

void messages_add_remarks(GString *out, const Module *module, const Rewrite *rewrite) {
    g_autoptr(LineIndex) lines = line_index_new(module);
    FOR_EACH_REPORT (report, rewrite) {
        const GArray *remarks = report->outcome->remarks;
        g_autofree char *name = name_without_parameters(report->outcome->original->name);
        for (unsigned i = 0; i < remarks->len; i++)
            add_remark(out, lines, name, &g_array_index(remarks, Remark, i));
    }
}

void messages_add_lines(GString *out, const GPtrArray *lines) {
    FOR_EACH_IN (char, line, lines)
        g_string_append_printf(out, "%s%s", line, g_str_has_suffix(line, "\n") ? "" : "\n");
}
