// What a kernel's time goes to: a tally by kind of cost and by source line.
#pragma once

#include <jansson.h>

#include "ir/source.h"

typedef enum {
#define COST(id, ...) COST_##id,
#include "cli/explain/costs.def"
    COST_COUNT
} CostKind;

// The shares of all but NATURE_OVERLAP add up to 1.
typedef enum {
    NATURE_WORK,    // what the kernel is there to do
    NATURE_WASTE,   // other code might do without it
    NATURE_OVERLAP, // a cause of time that other costs count too
    NATURE_FLOOR,   // the launch takes so long in any case, and the code runs meanwhile
} Nature;

typedef struct Costs Costs;
Costs *costs_new(const LineIndex *lines);
void costs_free(Costs *costs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Costs, costs_free)

// `share` is of the code's time, or for a floor of the launch's. `place` may be NULL.
void costs_add(Costs *costs, CostKind kind, double share, const Instr *place);
// The figures behind a cost.
void costs_detail(Costs *costs, CostKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

// The largest first. `is_counted`: a profile has told how often the code runs.
json_t *costs_json(const Costs *costs, bool is_counted);
// What is left to gain: "at-floor", "unsure", "only-work" or "room".
const char *costs_outlook(const Costs *costs, bool is_misjudged);
