#include "passes/framework/walk.h"

#include "ir/arena.h"
#include "ir/transform/cleanup.h"

typedef struct {
    bool on_spine;
    bool unusable;
    unsigned size;
} BlockState;

typedef struct {
    PassContext *context;
    const Cfg *cfg;
    BlockState *blocks; // by Node.index
} ChainWalk;

// A chain as it grows.
typedef struct {
    const Node *nodes[REGION_MAX_BLOCKS];
    Region steps[REGION_MAX_BLOCKS];
    const Node *pending[2 * REGION_MAX_BLOCKS];
    unsigned node_count, step_count, pending_count, instr_count;
} Growth;

static int index_among(const Node *const *nodes, unsigned count, const Node *node) {
    unsigned low = 0, high = count;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (nodes[middle]->index < node->index)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && nodes[low] == node ? (int)low : -1;
}

void region_walk_loops(PassContext *context,
                       void (*visit)(PassContext *context, const Region *loop)) {
    FOR_EACH_IN (Loop, loop, analyses_cfg(&context->analyses)->loops) {
        Region region;
        analyses_values(&context->analyses);
        if (region_of_loop(loop, &region))
            visit(context, &region);
    }
}

void region_claim(PassContext *context, const Region *region) {
    for (unsigned i = 0; i < region->count; i++)
        g_hash_table_add(context->claimed, region->nodes[i]->block);
}

bool region_is_claimed(const PassContext *context, const Region *region) {
    for (unsigned i = 0; i < region->count; i++)
        if (g_hash_table_contains(context->claimed, region->nodes[i]->block))
            return true;
    return false;
}

static bool is_available(const ChainWalk *walk, const Node *node) {
    const BlockState *state = &walk->blocks[node->index];
    return !state->on_spine && !state->unusable &&
           !g_hash_table_contains(walk->context->claimed, node->block);
}

static bool has_only_predecessors_in(const Growth *growth, const Node *node) {
    for (unsigned p = 0; p < node->predecessor_count; p++)
        if (index_among(growth->nodes, growth->node_count, node->predecessors[p]) < 0)
            return false;
    return true;
}

static bool can_add(const ChainWalk *walk, const Growth *growth, const Node *node) {
    return is_available(walk, node) && node->loop == growth->nodes[0]->loop &&
           growth->node_count < REGION_MAX_BLOCKS &&
           growth->instr_count + walk->blocks[node->index].size <= REGION_MAX_INSTRS &&
           has_only_predecessors_in(growth, node);
}

// Adds the block to the last step, and its successors to what is pending.
static void add_block(const ChainWalk *walk, Growth *growth, const Node *node) {
    Region *step = &growth->steps[growth->step_count - 1];
    growth->nodes[growth->node_count++] = node;
    growth->instr_count += walk->blocks[node->index].size;
    step->count++;
    step->leaves |= ir_ends_thread(node->block);
    FOR_EACH_SUCCESSOR (edge, node->block) {
        const Node *next = cfg_node(walk->cfg, *edge);
        unsigned i = 0;
        while (i < growth->pending_count && growth->pending[i] != next)
            i++;
        if (i == growth->pending_count)
            growth->pending[growth->pending_count++] = next;
    }
}

// Whether an edge to `node` leaves all that the chain could ever hold.
static bool is_outside(const Growth *growth, const Node *node) {
    const Node *head = growth->nodes[0];
    bool in_inner_loop =
        node->loop && node->loop->header == node && node->loop->parent == head->loop;
    return node->index <= growth->nodes[growth->node_count - 1]->index ||
           !cfg_dominates(head, node) || (node->loop != head->loop && !in_inner_loop);
}

// Takes the first pending block that is not outside; NULL if there is none.
static const Node *take_next(Growth *growth, unsigned *others_inside) {
    unsigned best = 0, inside = 0;
    for (unsigned i = 0; i < growth->pending_count; i++)
        if (!is_outside(growth, growth->pending[i]) &&
            (!inside++ || growth->pending[i]->index < growth->pending[best]->index))
            best = i;
    if (!inside)
        return NULL;
    const Node *node = growth->pending[best];
    growth->pending[best] = growth->pending[--growth->pending_count];
    *others_inside = inside - 1;
    return node;
}

// Grows a step from its first block; returns the block that starts the next, or NULL.
static const Node *add_step(const ChainWalk *walk, Growth *growth, const Node *head) {
    Region *step = &growth->steps[growth->step_count++];
    *step = (Region){.nodes = growth->nodes + growth->node_count, .start = head->block->first};
    growth->pending_count = 0;
    add_block(walk, growth, head);
    for (unsigned others = 0; !head->block->facts;) {
        const Node *node = take_next(growth, &others);
        if (!node) {
            // Paths that all leave for one block meet there.
            step->join = growth->pending_count == 1 ? growth->pending[0]->block : NULL;
            step->leaves |= !step->join;
            return NULL;
        }
        // The last block of a hammock whose join lies outside still belongs to the hammock.
        bool last_of_hammock = !others && growth->pending_count == 1 && !node->block->taken &&
                               node->block->fallthrough == growth->pending[0]->block &&
                               can_add(walk, growth, node);
        if (!others && !last_of_hammock) {
            step->join = node->block;
            step->leaves |= growth->pending_count != 0;
            return can_add(walk, growth, node) ? node : NULL;
        }
        if (!can_add(walk, growth, node))
            break;
        add_block(walk, growth, node);
    }
    growth->node_count -= step->count - 1;
    step->count = 1;
    step->leaves = true;
    return NULL;
}

static Chain find_chain(ChainWalk *walk, Growth *growth, const Node *head) {
    growth->node_count = growth->step_count = growth->instr_count = 0;
    while (head) {
        walk->blocks[head->index].on_spine = true;
        head = add_step(walk, growth, head);
    }
    struct obstack *arena = &walk->context->arena;
    const Node **nodes = arena_copy(arena, growth->nodes, growth->node_count * sizeof(Node *));
    for (unsigned i = 0; i < growth->step_count; i++)
        growth->steps[i].nodes = nodes + (growth->steps[i].nodes - growth->nodes);
    return (Chain){growth->steps, growth->step_count};
}

void region_walk_chains(PassContext *context,
                        void (*visit)(PassContext *context, const Chain *chain)) {
    analyses_values(&context->analyses);
    const Cfg *cfg = analyses_cfg(&context->analyses);
    g_autofree BlockState *blocks = g_new0(BlockState, cfg->count);
    for (unsigned n = 0; n < cfg->count; n++) {
        const Block *block = cfg->nodes[n].block;
        blocks[n].unusable = block->fallback || block->table;
        FOR_EACH_INSTR (instr, block)
            blocks[n].unusable |= is_fence(instr) || ++blocks[n].size > REGION_MAX_INSTRS;
    }
    ChainWalk walk = {context, cfg, blocks};
    g_autofree Growth *growth = g_new(Growth, 1);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        if (is_available(&walk, node)) {
            Chain chain = find_chain(&walk, growth, node);
            visit(context, &chain);
        }
}
