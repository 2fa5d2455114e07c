#include "ir/analysis/cfg.h"

#include "ir/analysis/dominators.h"
#include "ir/arena.h"

typedef struct {
    Block *block;
    Block **edge;
} Frame;

static bool comes_before(const Block *a, const Block *b, const Block *branch) {
    if (a->first && b->first && a->first->ordinal != b->first->ordinal && !branch->facts)
        return a->first->ordinal < b->first->ordinal;
    return a == branch->next;
}

// What is visited last comes first, so the order stays close to the source's whatever a branch's
// sense.
static Block *successor_to_visit(const Block *block, Block *const *edge) {
    if (!block->taken || !block->fallthrough ||
        !comes_before(block->taken, block->fallthrough, block))
        return *edge;
    return edge == &block->taken ? block->fallthrough : block->taken;
}

static void order_blocks(Cfg *cfg, const Function *function) {
    g_autofree bool *seen = g_new0(bool, function->block_limit);
    g_autofree Frame *stack = g_new(Frame, function->block_limit);
    g_autoptr(GPtrArray) finished = g_ptr_array_new();
    unsigned depth = 1;
    stack[0] = (Frame){function->first, NULL};
    seen[function->first->id] = true;
    while (depth) {
        Frame *top = &stack[depth - 1];
        top->edge = ir_next_edge(top->block, top->edge);
        Block *next = top->edge ? successor_to_visit(top->block, top->edge) : NULL;
        if (!next) {
            g_ptr_array_add(finished, top->block);
            depth--;
        } else if (!seen[next->id]) {
            seen[next->id] = true;
            stack[depth++] = (Frame){next, NULL};
        }
    }
    cfg->count = finished->len;
    cfg->nodes = g_new0(Node, cfg->count);
    for (unsigned i = 0; i < cfg->count; i++) {
        Node *node = &cfg->nodes[i];
        node->block = finished->pdata[cfg->count - 1 - i];
        node->index = i;
        cfg->by_id[node->block->id] = node;
    }
}

static GArray *link_predecessors(Cfg *cfg) {
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(GraphEdge));
    for (unsigned i = 0; i < cfg->count; i++)
        FOR_EACH_SUCCESSOR (edge, cfg->nodes[i].block) {
            GraphEdge link = {i, cfg_node(cfg, *edge)->index};
            g_array_append_val(edges, link);
            cfg->nodes[link.to].predecessor_count++;
        }
    for (Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        node->predecessors = ARENA_NEW(&cfg->arena, Node *, node->predecessor_count);
        node->predecessor_count = 0;
    }
    for (unsigned e = 0; e < edges->len; e++) {
        GraphEdge link = g_array_index(edges, GraphEdge, e);
        Node *to = &cfg->nodes[link.to];
        to->predecessors[to->predecessor_count++] = &cfg->nodes[link.from];
    }
    return edges;
}

static void find_dominators(Cfg *cfg, const GArray *edges) {
    g_autofree unsigned *dominator = dominators_of(cfg->count, edges, 0);
    g_autofree unsigned *size = g_new0(unsigned, cfg->count);
    for (unsigned i = cfg->count; i--;) {
        size[i]++;
        if (i)
            size[dominator[i]] += size[i];
    }
    // A dominator comes first in the order, and hands out numbers to its children.
    cfg->nodes[0].leave = 1;
    cfg->preorder = ARENA_NEW(&cfg->arena, Node *, cfg->count);
    cfg->preorder[0] = cfg->nodes;
    for (unsigned i = 1; i < cfg->count; i++) {
        Node *node = &cfg->nodes[i];
        node->dominator = &cfg->nodes[dominator[i]];
        node->enter = node->dominator->leave;
        node->dominator->leave += size[i];
        node->leave = node->enter + 1;
        cfg->preorder[node->enter] = node;
    }
}

static void find_post_dominators(Cfg *cfg, GArray *edges) {
    unsigned exit = cfg->count;
    for (unsigned e = 0; e < edges->len; e++) {
        GraphEdge *edge = &g_array_index(edges, GraphEdge, e);
        *edge = (GraphEdge){edge->to, edge->from};
    }
    for (unsigned i = 0; i < cfg->count; i++) {
        const Block *block = cfg->nodes[i].block;
        GraphEdge edge = {exit, i};
        if (ir_ends_thread(block))
            g_array_append_val(edges, edge);
    }
    g_autofree unsigned *dominator = dominators_of(cfg->count + 1, edges, exit);
    for (unsigned i = 0; i < cfg->count; i++)
        if (dominator[i] < exit)
            cfg->nodes[i].post_dominator = &cfg->nodes[dominator[i]];
}

// The header of the outermost loop found so far round a node; the node itself if there is none.
static unsigned outermost(unsigned *enclosing, unsigned index) {
    while (enclosing[index] != index)
        index = enclosing[index] = enclosing[enclosing[index]];
    return index;
}

static void collect_loop(Cfg *cfg, Node *header, GPtrArray *pending, unsigned *enclosing) {
    Loop *loop = ARENA_NEW(&cfg->arena, Loop, 1);
    *loop = (Loop){.header = header, .innermost = true, .nodes = g_ptr_array_new()};
    g_ptr_array_add(cfg->loops, loop);
    header->loop = loop;
    while (pending->len) {
        const Node *reached = g_ptr_array_steal_index(pending, pending->len - 1);
        Node *node = &cfg->nodes[outermost(enclosing, reached->index)];
        if (node == header)
            continue;
        enclosing[node->index] = header->index;
        *(node->loop ? &node->loop->parent : &node->loop) = loop;
        for (unsigned p = 0; p < node->predecessor_count; p++) {
            loop->innermost &= node->predecessors[p]->index < node->index;
            g_ptr_array_add(pending, node->predecessors[p]);
        }
    }
}

static void find_loops(Cfg *cfg) {
    g_autofree unsigned *enclosing = g_new(unsigned, cfg->count);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (unsigned i = 0; i < cfg->count; i++)
        enclosing[i] = i;
    for (unsigned i = cfg->count; i--;) {
        Node *node = &cfg->nodes[i];
        for (unsigned p = 0; p < node->predecessor_count; p++)
            if (cfg_dominates(node, node->predecessors[p]))
                g_ptr_array_add(pending, node->predecessors[p]);
        if (pending->len)
            collect_loop(cfg, node, pending, enclosing);
    }
    unsigned placed = 0;
    for (Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        Loop *loop = node->loop;
        if (!loop)
            continue;
        g_ptr_array_add(loop->nodes, node);
        if (loop->header == node) {
            loop->depth = loop->parent ? loop->parent->depth + 1 : 1;
            cfg->loops->pdata[placed++] = loop;
        }
    }
}

Cfg *cfg_new(const Function *function) {
    Cfg *cfg = g_new0(Cfg, 1);
    arena_init(&cfg->arena);
    cfg->id_limit = function->block_limit;
    cfg->by_id = ARENA_NEW(&cfg->arena, Node *, cfg->id_limit);
    cfg->loops = g_ptr_array_new();
    order_blocks(cfg, function);
    g_autoptr(GArray) edges = link_predecessors(cfg);
    find_dominators(cfg, edges);
    find_post_dominators(cfg, edges);
    find_loops(cfg);
    return cfg;
}

unsigned cfg_nesting(const Cfg *cfg) {
    g_autofree unsigned *branches = g_new0(unsigned, cfg->count);
    unsigned deepest = 0;
    for (const Node *node = cfg->nodes + 1; node < cfg->nodes + cfg->count; node++) {
        branches[node->index] =
            branches[node->dominator->index] + (node->dominator->post_dominator != node);
        deepest = MAX(deepest, MAX(branches[node->index], cfg_loop_depth(node)));
    }
    return deepest;
}

void cfg_free(Cfg *cfg) {
    if (!cfg)
        return;
    FOR_EACH_IN (Loop, loop, cfg->loops)
        g_ptr_array_unref(loop->nodes);
    g_ptr_array_unref(cfg->loops);
    g_free(cfg->nodes);
    arena_free(&cfg->arena);
    g_free(cfg);
}
