// Puts explain's facts into words.
#include <string.h>

#include "cli/explain/explain.h"
#include "engine/formats/stored.h"

enum { SHORT_LIST = 5 };

// Compilers record whole paths, which would bury the words.
void add_place(GString *out, const json_t *object) {
    const char *file = text_of(object, "file");
    g_autofree char *here = g_get_current_dir();
    if (g_str_has_prefix(file, here) && file[strlen(here)] == '/')
        file += strlen(here) + 1;
    g_string_append_printf(out, "%s:%lld", file, number_of(object, "line"));
}

static void add_copies(GString *out, const json_t *group) {
    if (number_of(group, "count") > 1)
        g_string_append_printf(out, " (%lld copies)", number_of(group, "count"));
}

static void add_change(GString *out, const json_t *function, const char *key) {
    long long before = number_of(json_object_get(function, "before"), key);
    const json_t *after = json_object_get(function, "after");
    g_string_append_printf(out, "%lld", before);
    if (json_is_object(after) && number_of(after, key) != before)
        g_string_append_printf(out, " -> %lld", number_of(after, key));
}

static void add_resources(GString *out, const json_t *function) {
    const json_t *before = json_object_get(function, "before");
    if (!json_is_object(before))
        return;
    add_change(g_string_append(out, "  Registers "), function, "registers");
    add_change(g_string_append(out, ", spills "), function, "spill_bytes");
    add_change(g_string_append(out, " bytes, occupancy "), function, "warps");
    g_string_append_printf(out, " of %lld warps\n", number_of(before, "max_warps"));
}

static void add_finding(GString *out, const json_t *finding, size_t rank) {
    const char *what = text_of(finding, "finding");
    const char *pass = text_of(finding, "pass");
    g_string_append_printf(out, "  %2zu. ", rank);
    add_place(out, finding);
    g_string_append_printf(out, ": %s", what ? what : "the function as a whole");
    add_copies(out, finding);

    g_string_append(out, "\n      ");
    if (strcmp(text_of(finding, "verdict"), "applied") == 0)
        g_string_append_printf(out, "Rewritten by %s", pass ? pass : "ptxopt");
    else
        g_string_append_printf(out, "%s by %s: %s",
                               strcmp(text_of(finding, "verdict"), "refused") == 0 ? "Refused"
                                                                                   : "Left alone",
                               pass ? pass : "ptxopt", text_of(finding, "explanation"));
    double gain = real_of(finding, "gain");
    if (gain >= 2)
        g_string_append_printf(out, "; worth about %.0f cycles a warp", gain);
    if (json_object_get(finding, "warps"))
        g_string_append_printf(out, "; warps ran it %lld times", number_of(finding, "warps"));
    g_string_append(out, ".\n");
    if (text_of(finding, "advice"))
        g_string_append_printf(out, "      What would help: %s.\n", text_of(finding, "advice"));
}

static void add_counts(GString *out, const json_t *branch) {
    double skipped = (double)number_of(branch, "skipped");
    double entered = (double)number_of(branch, "entered");
    double diverged = (double)number_of(branch, "diverged");
    double percent = (skipped + entered + diverged) / 100;
    if (percent > 0)
        g_string_append_printf(out, "\n      Warps skip %.1f%%, enter whole %.1f%%, diverge %.1f%%",
                               skipped / percent, entered / percent, diverged / percent);
    else if (json_object_get(branch, "skipped"))
        g_string_append(out, "\n      No warp reached it");
}

static void add_branch(GString *out, const json_t *branch, G_GNUC_UNUSED size_t rank) {
    add_place(g_string_append(out, "    "), branch);
    g_string_append_printf(out, ": %s: %s",
                           json_is_true(json_object_get(branch, "uniform")) ? "warp-uniform"
                                                                            : "may diverge",
                           text_of(branch, "why"));
    const json_t *origin = json_object_get(branch, "origin");
    if (origin && strcmp(text_of(origin, "file"), text_of(branch, "file")) == 0)
        g_string_append_printf(out, " at line %lld", number_of(origin, "line"));
    else if (origin)
        add_place(g_string_append(out, " at "), origin);
    add_copies(out, branch);
    add_counts(out, branch);
    g_string_append_c(out, '\n');
}

static void add_list(GString *out, const json_t *list, bool in_full,
                     void (*add)(GString *, const json_t *, size_t)) {
    size_t size = json_array_size(list);
    size_t shown = in_full || size <= SHORT_LIST + 1 ? size : SHORT_LIST;
    for (size_t i = 0; i < shown; i++)
        add(out, json_array_get(list, i), i + 1);
    if (shown < size)
        g_string_append_printf(out, "    ... and %zu more; --all shows them\n", size - shown);
}

// That a pass has left a site alone says nothing of what the site costs.
static bool is_notable(const json_t *finding) {
    return strcmp(text_of(finding, "verdict"), "applied") == 0 || real_of(finding, "gain") > 0 ||
           !text_of(finding, "pass");
}

static void add_findings(GString *out, const json_t *function, bool in_full) {
    const json_t *findings = json_object_get(function, "findings");
    g_autoptr(json_t) shown = json_array();
    size_t index = 0;
    json_t *finding = NULL;
    json_array_foreach (findings, index, finding) {
        if (in_full || is_notable(finding))
            json_array_append(shown, finding);
    }
    if (json_array_size(shown))
        g_string_append(out, "  Rewrites:\n");
    add_list(out, shown, in_full, add_finding);
    size_t hidden = json_array_size(findings) - json_array_size(shown);
    if (hidden)
        g_string_append_printf(out, "  %zu %s refused or left for ptxopt tune; --all shows why.\n",
                               hidden, hidden == 1 ? "rewrite is" : "rewrites are");
}

static void add_function(GString *out, const json_t *function, bool in_full) {
    const json_t *branches = json_object_get(function, "branches");
    g_string_append_printf(out, "%s: %s\n", text_of(function, "demangled"),
                           json_is_true(json_object_get(function, "changed")) ? "rewritten"
                                                                              : "unchanged");
    add_resources(out, function);
    if (json_is_false(json_object_get(function, "profiled")))
        g_string_append(out, "  The profile has no counts for this code.\n");
    add_costs(out, function, in_full);
    add_findings(out, function, in_full);
    if (json_array_size(branches))
        g_string_append(out, "  Branches, the hottest first:\n");
    add_list(out, branches, in_full, add_branch);
}

static void add_caveats(GString *out, const json_t *document) {
    if (!number_of(document, "ptxas_runs"))
        g_string_append(out, "\nptxas was not asked, so registers and occupancy are not known.\n");
    if (json_is_false(json_object_get(document, "has_line_information")))
        g_string_append(out,
                        "\nLines are those of the PTX; compile with -lineinfo for the source's.\n");
}

GString *explain_text(json_t *document, bool in_full) {
    GString *out = g_string_new(NULL);
    size_t index = 0;
    json_t *function = NULL;
    json_array_foreach (json_object_get(document, "functions"), index, function)
        add_function(g_string_append(out, index ? "\n" : ""), function, in_full);
    if (!out->len)
        return g_string_append(out, "There is no function to explain.\n");
    add_caveats(out, document);
    return out;
}

GString *explain_program_text(json_t *document, bool in_full) {
    GString *out = g_string_new(NULL);
    const json_t *first_report = NULL;
    size_t index = 0;
    json_t *kernel = NULL;
    json_array_foreach (json_object_get(document, "kernels"), index, kernel) {
        const json_t *report = json_object_get(kernel, "report");
        double share = real_of(kernel, "share");
        g_string_append(out, index ? "\n" : "");
        if (share > 0)
            g_string_append_printf(out, "%.1f%% of the GPU time: ", 100 * share);
        if (report)
            add_function(out, json_array_get(json_object_get(report, "functions"), 0), in_full);
        else
            g_string_append_printf(out, "%s: %s\n", text_of(kernel, "name"),
                                   text_of(kernel, "message"));
        first_report = first_report ? first_report : report;
    }
    if (first_report)
        add_caveats(out, first_report);
    return out;
}
