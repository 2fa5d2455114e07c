#include "toolchain/ptxas_report.h"

#include <string.h>

// A kernel has these four lines. The middle two follow again for each function that it calls.
typedef enum { ENTRY, PROPERTIES, FRAME, USAGE, OTHER } Line;

#define INFO "^ptxas info +: "
#define DIGITS "(?:0|[1-9][0-9]{0,8})"
#define OTHER_USAGE                                                                                \
    "(?:, (?:used " DIGITS " barriers|" DIGITS " (?:bytes (?:cumulative stack size|lmem|"          \
    "cmem\\[[0-9]+\\])|textures|surfaces|samplers)))*"

static const struct {
    const char *pattern, *description;
} forms[] = {
    [ENTRY] = {INFO "Compiling entry function '([^']+)' for 'sm_[0-9a-z]+'$", "a kernel's name"},
    [PROPERTIES] = {INFO "Function properties for ([^ ]+)$", "a function's properties"},
    [FRAME] = {"^ +" DIGITS " bytes stack frame, (" DIGITS ") bytes spill stores, (" DIGITS
               ") bytes spill loads$",
               "the stack and the spills"},
    [USAGE] = {INFO "Used ([1-9][0-9]{0,2}) registers" OTHER_USAGE "(?:, (" DIGITS
                    ") bytes smem)?" OTHER_USAGE "$",
               "the registers and the shared memory"},
};

typedef struct {
    GRegex *patterns[OTHER];
    GHashTable *kernels;
    const char *name;     // of the last kernel
    KernelReport *report; // likewise
    Line due;             // OTHER between two functions
    bool has_no_stack;    // ptxas has given up its calling convention, and says nothing of frames
    const char *unread;   // the first line that was passed over while one was due
} Reader;

static void kernel_report_free(void *data) {
    KernelReport *report = data;
    g_bytes_unref(report->code);
    g_free(report);
}

// 0 for a figure that the line may leave out.
static unsigned figure(const GMatchInfo *match, int group) {
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? (unsigned)g_ascii_strtoull(digits, NULL, 10) : 0;
}

// False if the line is out of place.
static bool take(Reader *reader, Line line, const GMatchInfo *match) {
    if (reader->due == OTHER ? line != ENTRY && line != PROPERTIES : line != reader->due)
        return false;
    KernelReport *report = reader->report;
    bool in_kernel = report && !report->registers;
    g_autofree char *name = g_match_info_fetch(match, 1);
    if (line == ENTRY) {
        if (g_hash_table_contains(reader->kernels, name))
            return false;
        reader->name = name;
        reader->report = g_new0(KernelReport, 1);
        g_hash_table_insert(reader->kernels, g_steal_pointer(&name), reader->report);
        reader->due = reader->has_no_stack ? USAGE : PROPERTIES;
    } else if (line == PROPERTIES) {
        if (in_kernel && strcmp(name, reader->name) != 0)
            return false;
        reader->due = FRAME;
    } else if (line == FRAME) {
        if (report)
            report->spill_bytes += figure(match, 1) + figure(match, 2);
        reader->due = in_kernel ? USAGE : OTHER;
    } else if (report) {
        report->registers = figure(match, 1);
        report->shared_bytes = figure(match, 2);
        reader->due = OTHER;
    }
    reader->unread = NULL;
    return true;
}

static bool read_line(Reader *reader, const char *text) {
    for (Line line = ENTRY; line < OTHER; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(reader->patterns[line], text, 0, &match))
            return take(reader, line, match);
    }
    reader->has_no_stack |= g_str_has_suffix(text, ", disabling ABI");
    if (reader->due != OTHER && !reader->unread && *text)
        reader->unread = text;
    return true;
}

// `found` is NULL at the end of the report.
static void complain(const Reader *reader, const char *found, GError **error) {
    found = reader->unread ? reader->unread : found;
    g_autofree char *quoted = found ? g_strdup_printf("\"%s\"", found) : g_strdup("its end");
    g_set_error(error, PTXAS_ERROR, PTXAS_ERROR_BROKEN,
                "cannot read ptxas's report: expected %s, found %s",
                forms[reader->due == OTHER ? ENTRY : reader->due].description, quoted);
}

GHashTable *ptxas_report_read(char *const *lines, GError **error) {
    g_autoptr(GHashTable) kernels =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, kernel_report_free);
    Reader reader = {.kernels = kernels, .due = OTHER};
    for (Line line = ENTRY; line < OTHER; line++)
        reader.patterns[line] = g_regex_new(forms[line].pattern, G_REGEX_RAW, 0, NULL);
    while (*lines && read_line(&reader, *lines))
        lines++;
    for (Line line = ENTRY; line < OTHER; line++)
        g_regex_unref(reader.patterns[line]);
    if (!*lines && reader.due == OTHER)
        return g_steal_pointer(&kernels);
    complain(&reader, *lines, error);
    return NULL;
}
