// Control flow graphs for Graphviz.
#include "cli/shared/report.h"
#include "engine/names.h"
#include "ir/print.h"

enum { MAX_LINES_PER_BLOCK = 24 };

// Graphviz reads backslash escapes and HTML entities inside quotes.
static void add_escaped(GString *out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *c = valid; *c; c++) {
        if (*c == '&')
            g_string_append(out, "&amp;");
        else if (*c == '"' || *c == '\\')
            g_string_append_printf(out, "\\%c", *c);
        else
            g_string_append_c(out, g_ascii_iscntrl(*c) ? ' ' : *c);
    }
}

// A long block shows its start and its last instruction.
static void add_listing(GString *out, const Function *function, const Block *block) {
    g_autoptr(GString) line = g_string_new(NULL);
    ir_print_label(line, function, block);
    add_escaped(out, line->str);
    g_string_append(out, ":\\l");
    unsigned count = 0;
    FOR_EACH_INSTR (instr, block) {
        if (++count > MAX_LINES_PER_BLOCK && instr->next)
            continue;
        if (count > MAX_LINES_PER_BLOCK + 1)
            g_string_append_printf(out, "  (%u more)\\l", count - MAX_LINES_PER_BLOCK - 1);
        ir_print_instr(g_string_assign(line, "  "), function, instr);
        add_escaped(out, line->str);
        g_string_append(out, "\\l");
    }
}

static void add_graph(GString *out, unsigned graph, const Function *function, const char *stage) {
    g_autofree char *name = name_demangled(function->name);
    g_string_append_printf(out, "  subgraph cluster_%u {\n    label=\"", graph);
    add_escaped(out, name);
    g_string_append_printf(out, ": %s\";\n", stage);
    FOR_EACH_BLOCK (block, function) {
        g_string_append_printf(out, "    g%u_%u [label=\"", graph, block->id);
        add_listing(out, function, block);
        g_string_append(out, "\"];\n");
        FOR_EACH_SUCCESSOR (edge, block)
            g_string_append_printf(out, "    g%u_%u -> g%u_%u%s;\n", graph, block->id, graph,
                                   (*edge)->id,
                                   edge == &block->fallthrough ? " [style=dashed]" : "");
    }
    g_string_append(out, "  }\n");
}

GString *report_dot(const Job *job) {
    GString *out = g_string_new("digraph ptxopt {\n  node [shape=box, fontname=monospace];\n");
    unsigned graph = 0;
    FOR_EACH_REPORT (report, job->rewrite) {
        const Function *rewritten = report->outcome->rewritten;
        add_graph(out, graph++, report->outcome->original, rewritten ? "before" : "unchanged");
        if (rewritten)
            add_graph(out, graph++, rewritten, "after");
    }
    return g_string_append(out, "}\n");
}
