#include "ir/analysis/trips.h"

// The header's merges come first.
static GPtrArray *values_in(const Values *values, const Loop *loop) {
    GPtrArray *found = g_ptr_array_new();
    FOR_EACH_IN (Node, node, loop->nodes) {
        for (Value *merge = values->merges[node->index]; merge; merge = merge->next_merge)
            g_ptr_array_add(found, merge);
        FOR_EACH_INSTR (instr, node->block)
            FOR_EACH_WRITE (result, instr)
                g_ptr_array_add(found, result->value);
    }
    return found;
}

// A test that every trip makes, and that ends the loop where it holds.
typedef struct {
    const Node *node;
    Comparison test;
} Exit;

static GArray *find_exits(const Cfg *cfg, const Loop *loop) {
    GArray *exits = g_array_new(false, false, sizeof(Exit));
    FOR_EACH_IN (Node, node, loop->nodes) {
        const Block *block = node->block;
        if (!block->taken || !block->fallthrough || !cfg_runs_in_every_trip(node))
            continue;
        Exit exit = {.node = node};
        bool taken_leaves = !cfg_loop_holds(loop, cfg_node(cfg, block->taken));
        if (taken_leaves == cfg_loop_holds(loop, cfg_node(cfg, block->fallthrough)) &&
            condition_comparison(&block->last->guard, taken_leaves, &exit.test))
            g_array_append_val(exits, exit);
    }
    return exits;
}

static const Node *sure_exit(const Ranges *ranges, const GArray *exits) {
    for (unsigned i = 0; i < exits->len; i++)
        if (ranges_imply(ranges, g_array_index(exits, Exit, i).test))
            return g_array_index(exits, Exit, i).node;
    return NULL;
}

static bool is_carried(const Loop *loop, const Value *value) {
    return value->kind == VALUE_MERGE && value->node == loop->header;
}

// `next` has room for a range for each value.
static void run_trip(Ranges *ranges, const Loop *loop, const GPtrArray *members, bool is_first,
                     Range *next) {
    for (unsigned i = 0; i < members->len && is_carried(loop, members->pdata[i]); i++)
        next[i] = *ranges_slot(ranges, ((Value *)members->pdata[i])->inputs[!is_first]);
    for (unsigned i = 0; i < members->len; i++) {
        const Value *value = members->pdata[i];
        *ranges_slot(ranges, value) =
            is_carried(loop, value) ? next[i] : ranges_evaluate(ranges, value);
    }
}

TripBound trips_bound(Ranges *ranges, const Cfg *cfg, const Values *values, const Loop *loop,
                      unsigned most_tried) {
    g_autoptr(GArray) exits = find_exits(cfg, loop);
    if (loop->header->predecessor_count != 2 || !exits->len)
        return (TripBound){0};
    g_autoptr(GPtrArray) members = values_in(values, loop);
    g_autofree Range *saved = g_new(Range, members->len);
    g_autofree Range *next = g_new(Range, members->len);
    for (unsigned i = 0; i < members->len; i++)
        saved[i] = *ranges_slot(ranges, members->pdata[i]);
    TripBound bound = {0};
    while (!bound.exit && bound.trips < most_tried) {
        run_trip(ranges, loop, members, !bound.trips++, next);
        bound.exit = sure_exit(ranges, exits);
    }
    for (unsigned i = 0; i < members->len; i++)
        *ranges_slot(ranges, members->pdata[i]) = saved[i];
    return bound.exit ? bound : (TripBound){0};
}
