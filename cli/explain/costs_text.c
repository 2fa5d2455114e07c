// Puts a kernel's costs into words.
#include <string.h>

#include "cli/explain/explain.h"

enum { LINES_SHOWN = 3 };
#define LEAST_SHOWN 0.05
#define LEAST_LINE 0.01

static void add_size(GString *out, const json_t *size) {
    size_t axes = json_array_size(size);
    while (axes > 1 && json_integer_value(json_array_get(size, axes - 1)) == 1)
        axes--;
    for (size_t i = 0; i < axes; i++)
        g_string_append_printf(out, "%s%lld", i ? "x" : "",
                               json_integer_value(json_array_get(size, i)));
}

static void add_launch(GString *out, const json_t *launch) {
    g_string_append_printf(out, "  Launch %lld", number_of(launch, "index"));
    if (real_of(launch, "share") < 0.995)
        g_string_append_printf(out, ", for %.0f%% of its time", 100 * real_of(launch, "share"));
    add_size(g_string_append(out, ": grid "), json_object_get(launch, "grid"));
    add_size(g_string_append(out, ", block "), json_object_get(launch, "block"));
    if (text_of(launch, "timed_in"))
        g_string_append_printf(out, "; %.1f us measured in the %s", real_of(launch, "microseconds"),
                               text_of(launch, "timed_in"));
    g_string_append_printf(out, "; %.1f us estimated\n", real_of(launch, "estimated_microseconds"));
}

static void add_lines(GString *out, const json_t *lines, bool in_full) {
    size_t count = MIN(json_array_size(lines), 1);
    while (real_of(json_array_get(lines, count), "share") >= LEAST_LINE)
        count++;
    size_t shown = in_full ? count : MIN(count, LINES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const json_t *line = json_array_get(lines, i);
        g_string_append(out, i ? ", " : "        at ");
        if (i && !strcmp(text_of(line, "file"), text_of(json_array_get(lines, i - 1), "file")))
            g_string_append_printf(out, "line %lld", number_of(line, "line"));
        else
            add_place(out, line);
        if (count > 1)
            g_string_append_printf(out, " (%.0f%%)", 100 * real_of(line, "share"));
    }
    if (shown)
        g_string_append(out, shown < count ? " and more\n" : "\n");
}

static void add_cost(GString *out, const json_t *cost, bool in_full) {
    bool overlaps = json_is_true(json_object_get(cost, "overlaps"));
    g_autofree char *share =
        g_strdup_printf(overlaps ? "(%.0f%%)" : "%.0f%% ", 100 * real_of(cost, "share"));
    g_string_append_printf(out, "%7s %s", share, text_of(cost, "explanation"));
    if (text_of(cost, "detail"))
        g_string_append_printf(out, ": %s", text_of(cost, "detail"));
    g_string_append_printf(out, " [%s]\n", text_of(cost, "cost"));
    add_lines(out, json_object_get(cost, "lines"), in_full);
    if (text_of(cost, "advice"))
        g_string_append_printf(out, "        What would help: %s.\n", text_of(cost, "advice"));
}

static void add_outlook(GString *out, const json_t *function) {
    const char *outlook = text_of(function, "outlook");
    if (strcmp(outlook, "at-floor") == 0)
        g_string_append(out, "  Nothing is left to gain from better code for this launch.\n");
    else if (strcmp(outlook, "unsure") == 0)
        g_string_append(out,
                        "  The estimate is far from the measured time, so its shares are rough.\n"
                        "  It does not see cache misses, contention or uneven warps.\n");
    else if (strcmp(outlook, "only-work") == 0)
        g_string_append_printf(out, "  %s is left to gain but by doing less work.\n",
                               json_object_get(function, "launch")
                                   ? "By this estimate, nothing"
                                   : "If the guesses hold and the grid fills the GPU, nothing");
}

void add_costs(GString *out, const json_t *function, bool in_full) {
    const json_t *costs = json_object_get(function, "costs");
    if (!costs)
        return;
    if (json_object_get(function, "launch"))
        add_launch(out, json_object_get(function, "launch"));
    g_string_append_printf(out, "  Where the original's time goes, estimated from %s:\n",
                           json_is_true(json_object_get(function, "profiled"))
                               ? "counted branches"
                               : "guessed branches and trips");
    for (size_t i = 0; i < json_array_size(costs); i++) {
        const json_t *cost = json_array_get(costs, i);
        if (in_full || !i || real_of(cost, "share") >= LEAST_SHOWN)
            add_cost(out, cost, in_full);
    }
    add_outlook(out, function);
}
