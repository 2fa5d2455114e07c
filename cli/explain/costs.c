#include "cli/explain/costs.h"

#include "cli/explain/explain.h"

#define LEAST_SHARE 0.005
// A floor this high leaves nothing for better code; nor does so little waste.
#define BINDING_FLOOR 0.8
#define TOLERABLE_WASTE 0.15

static const struct {
    const char *code;
    Nature nature;
    const char *text, *advice;
} kinds[] = {
#define COST(id, code, nature, text, advice) {code, NATURE_##nature, text, advice},
#include "cli/explain/costs.def"
};

struct Costs {
    const LineIndex *lines;
    double shares[COST_COUNT];
    json_t *places[COST_COUNT]; // by "file:line"
    char *details[COST_COUNT];
};

Costs *costs_new(const LineIndex *lines) {
    Costs *costs = g_new0(Costs, 1);
    costs->lines = lines;
    for (CostKind kind = 0; kind < COST_COUNT; kind++)
        costs->places[kind] = json_object();
    return costs;
}

void costs_free(Costs *costs) {
    for (CostKind kind = 0; kind < COST_COUNT; kind++) {
        json_decref(costs->places[kind]);
        g_free(costs->details[kind]);
    }
    g_free(costs);
}

// Code from a header counts at its call in the kernel's own file. NULL if it has no line there.
static const Location *own_location(const Location *location) {
    const Location *outermost = location;
    while (outermost && outermost->inlined_at)
        outermost = outermost->inlined_at;
    while (location && (location->file != outermost->file || !location->line))
        location = location->inlined_at;
    return location;
}

// nvcc gives line 0 to what it makes up or moves, so a neighbour speaks for that.
static const Location *nearest_location(const Instr *instr) {
    enum { FARTHEST = 64 };
    const Instr *after = instr, *before = instr;
    for (unsigned step = 0; instr->location && step < FARTHEST; step++) {
        const Location *location = own_location(after->location);
        location = location ? location : own_location(before->location);
        if (location)
            return location;
        const Block *next = after->block->next, *previous = before->block->previous;
        after = after->next ? after->next : next && next->first ? next->first : after;
        before = before->previous             ? before->previous
                 : previous && previous->last ? previous->last
                                              : before;
    }
    return NULL;
}

void costs_add(Costs *costs, CostKind kind, double share, const Instr *place) {
    if (!(share > 0))
        return;
    costs->shares[kind] += share;
    if (!place)
        return;
    Position at = source_position(costs->lines, nearest_location(place), place->offset);
    g_autofree char *key = g_strdup_printf("%p:%u", (const void *)at.file, at.line);
    json_t *line = json_object_get(costs->places[kind], key);
    if (!line)
        json_object_set_new(costs->places[kind], key, line = report_json_at(json_object(), at));
    json_object_set_new(line, "share", json_real(real_of(line, "share") + share));
}

void costs_detail(Costs *costs, CostKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_free(costs->details[kind]);
    costs->details[kind] = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static double total_of(const Costs *costs, Nature nature) {
    double total = 0;
    for (CostKind kind = 0; kind < COST_COUNT; kind++)
        total += kinds[kind].nature == nature ? costs->shares[kind] : 0;
    return total;
}

static int by_share(const void *first, const void *second) {
    double a = real_of(*(json_t *const *)first, "share");
    double b = real_of(*(json_t *const *)second, "share");
    return (a < b) - (a > b);
}

static json_t *lines_json(json_t *places, double scale) {
    enum { MOST_LINES = 16 };
    g_autoptr(json_t) sorted = sorted_members(places, by_share);
    json_t *lines = json_array();
    for (size_t i = 0; i < MIN(json_array_size(sorted), MOST_LINES); i++) {
        json_t *line = json_copy(json_array_get(sorted, i));
        json_object_set_new(line, "share", json_real(real_of(line, "share") * scale));
        json_array_append_new(lines, line);
    }
    return lines;
}

json_t *costs_json(const Costs *costs, bool is_counted) {
    g_autoptr(json_t) by_code = json_object();
    for (CostKind kind = 0; kind < COST_COUNT; kind++) {
        bool is_floor = kinds[kind].nature == NATURE_FLOOR;
        double scale = is_floor ? 1 : 1 - total_of(costs, NATURE_FLOOR);
        if (costs->shares[kind] * scale < LEAST_SHARE)
            continue;
        const char *basis = is_floor ? "timed" : is_counted ? "counted" : "guessed";
        json_object_set_new(by_code, kinds[kind].code,
                            json_pack("{ss sf sb ss ss ss? ss? so}", "cost", kinds[kind].code,
                                      "share", costs->shares[kind] * scale, "overlaps",
                                      kinds[kind].nature == NATURE_OVERLAP, "basis", basis,
                                      "explanation", kinds[kind].text, "detail",
                                      costs->details[kind], "advice", kinds[kind].advice, "lines",
                                      lines_json(costs->places[kind], scale)));
    }
    return sorted_members(by_code, by_share);
}

const char *costs_outlook(const Costs *costs, bool is_misjudged) {
    if (total_of(costs, NATURE_FLOOR) >= BINDING_FLOOR)
        return "at-floor";
    if (is_misjudged)
        return "unsure";
    // Of what has no price, and of contention, nothing can be promised.
    bool has_unpriced = costs->shares[COST_UNKNOWN] + costs->shares[COST_ATOMICS] >= LEAST_SHARE;
    double waste = total_of(costs, NATURE_WASTE) + total_of(costs, NATURE_OVERLAP) +
                   total_of(costs, NATURE_FLOOR);
    return waste <= TOLERABLE_WASTE && !has_unpriced ? "only-work" : "room";
}
