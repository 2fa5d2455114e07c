#include "ir/transform/region.h"

#include "ir/arena.h"

int region_index(const Region *region, const Block *block) {
    for (unsigned i = 0; i < region->count; i++)
        if (region->nodes[i]->block == block)
            return (int)i;
    return -1;
}

int region_target(const Region *region, const Block *block) {
    int index = region_index(region, block);
    return index > 0 ? index : -1;
}

bool region_tests_exit(const Region *region, unsigned index) {
    const Block *block = region->nodes[index]->block;
    return region->loop && block->taken &&
           (region_index(region, block->taken) < 0) !=
               (region_index(region, block->fallthrough) < 0);
}

void region_joins(const Region *region, unsigned *joins) {
    for (unsigned i = region->count; i--;) {
        const Block *block = region->nodes[i]->block;
        unsigned join = ir_ends_thread(block) ? region->count : 0;
        FOR_EACH_SUCCESSOR (edge, block) {
            int target = region_target(region, *edge);
            unsigned other = target < 0 ? region->count : (unsigned)target;
            join = join ? join : other;
            while (join != other)
                if (join < other)
                    join = joins[join];
                else
                    other = joins[other];
        }
        joins[i] = join;
    }
}

static Instr *first_from(const Region *region, unsigned index) {
    for (; index < region->count; index++)
        if (region->nodes[index]->block->first)
            return region->nodes[index]->block->first;
    return NULL;
}

Instr *region_first_instr(const Region *region) {
    return region->start ? region->start : first_from(region, 1);
}

Instr *region_next_instr(const Region *region, const Instr *instr) {
    return instr->next ? instr->next
                       : first_from(region, (unsigned)region_index(region, instr->block) + 1);
}

bool region_always_reaches(const Region *region, unsigned index) {
    const Node *node = region->nodes[0];
    while (node && node < region->nodes[index])
        node = node->post_dominator > node ? node->post_dominator : NULL;
    return node == region->nodes[index];
}

unsigned region_instr_count(const Region *region) {
    unsigned count = 0;
    FOR_EACH_IN_REGION (instr, region)
        count++;
    return count;
}

unsigned region_effects(const Region *region) {
    unsigned effects = 0;
    FOR_EACH_IN_REGION (instr, region)
        effects |= instr->effects;
    return effects;
}

bool region_has_fallback(const Region *region) {
    for (unsigned i = 0; i < region->count; i++)
        if (region->nodes[i]->block->fallback)
            return true;
    return false;
}

static bool is_workable(const Region *region) {
    if (region->nodes[0]->block->fallback || region->count > REGION_MAX_BLOCKS)
        return false;
    for (unsigned i = 0; i < region->count; i++)
        if (region->nodes[i]->block->table)
            return false;
    unsigned size = region_instr_count(region);
    return size && size <= REGION_MAX_INSTRS;
}

bool region_of_loop(const Loop *loop, Region *region) {
    *region = (Region){.nodes = (const Node **)loop->nodes->pdata,
                       .count = loop->nodes->len,
                       .start = loop->header->block->first,
                       .loop = loop};
    return loop->innermost && is_workable(region);
}

bool region_of_nest(const Cfg *cfg, const Loop *loop, struct obstack *arena, Region *region) {
    const Node *nodes[REGION_MAX_BLOCKS + 1] = {0};
    const Node *last = loop->nodes->pdata[loop->nodes->len - 1], *end = cfg->nodes + cfg->count;
    unsigned count = 0;
    // An inner loop that holds the back edge comes after the loop's own last block.
    for (const Node *node = loop->header; node < end && node - loop->header <= REGION_MAX_BLOCKS &&
                                          (node <= last || cfg_dominates(loop->header, node));
         node++)
        if (cfg_loop_holds(loop, node))
            nodes[count++] = node;
    *region = (Region){.nodes = arena_copy(arena, nodes, count * sizeof(Node *)),
                       .count = count,
                       .start = loop->header->block->first,
                       .loop = loop};
    // The search is bounded, so see that it has missed nothing.
    for (unsigned i = 0; i < count; i++)
        for (unsigned p = 0; p < nodes[i]->predecessor_count; p++)
            if (cfg_loop_holds(loop, nodes[i]->predecessors[p]) &&
                region_index(region, nodes[i]->predecessors[p]->block) < 0)
                return false;
    return is_workable(region);
}

Region region_of_kernel(const Cfg *cfg, const Node *entry, struct obstack *arena) {
    const Node **nodes = ARENA_NEW(arena, const Node *, cfg->count);
    unsigned count = 0;
    for (const Node *node = entry; node < cfg->nodes + cfg->count; node++)
        if (cfg_dominates(entry, node))
            nodes[count++] = node;
    return (Region){
        .nodes = nodes, .count = count, .start = entry->block->first, .is_kernel = true};
}

Region region_of_steps(const Chain *chain, unsigned from, unsigned to) {
    Region region = chain->steps[from];
    for (unsigned i = from + 1; i < to; i++) {
        region.count += chain->steps[i].count;
        region.leaves |= chain->steps[i].leaves;
        region.join = chain->steps[i].join;
    }
    return region;
}

// An empty block that only carries a hint counts as the block that it leads to.
static const Block *past_hint(const Block *block) {
    return !block->first && block->rare && block->fallthrough ? block->fallthrough : block;
}

Block *step_guarded_entry(const Region *step) {
    const Block *head = step->nodes[0]->block;
    if (!head->taken || !step->join || step->leaves)
        return NULL;
    bool taken_skips = past_hint(head->taken) == step->join;
    if (taken_skips == (past_hint(head->fallthrough) == step->join))
        return NULL;
    return taken_skips ? head->fallthrough : head->taken;
}
