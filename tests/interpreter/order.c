// Bourdoncle's weak topological order, which also nests irreducible loops.
#include "tests/interpreter/program.h"

typedef struct {
    GArray *places;   // built backwards
    GPtrArray *stack; // Block
    uint32_t *number; // by block id: 0 if unvisited, PLACED once it has its place
    uint32_t count;
} Ordering;

#define PLACED UINT32_MAX

static const Block *successor(const Block *block, uint32_t index) {
    if (index < block->table_size)
        return block->table[index];
    return index == block->table_size ? block->taken : block->fallthrough;
}

static void place(Ordering *ordering, const Block *block, bool is_latch) {
    Place next = {block, is_latch};
    g_array_append_val(ordering->places, next);
}

static uint32_t visit(Ordering *ordering, const Block *block);

// The lowest number that can be reached from the block's successors.
static uint32_t visit_successors(Ordering *ordering, const Block *block) {
    uint32_t lowest = PLACED;
    for (uint32_t i = 0; i < block->table_size + 2; i++) {
        const Block *next = successor(block, i);
        if (!next)
            continue;
        uint32_t reached = ordering->number[next->id];
        if (!reached)
            reached = visit(ordering, next);
        lowest = MIN(lowest, reached);
    }
    return lowest;
}

static uint32_t visit(Ordering *ordering, const Block *block) {
    unsigned depth = ordering->stack->len;
    g_ptr_array_add(ordering->stack, (Block *)block);
    uint32_t own = ordering->number[block->id] = ++ordering->count;
    uint32_t lowest = visit_successors(ordering, block);
    if (lowest < own)
        return lowest;

    for (unsigned i = depth; i < ordering->stack->len; i++)
        ordering->number[((Block *)ordering->stack->pdata[i])->id] = 0;
    g_ptr_array_set_size(ordering->stack, (int)depth);
    ordering->number[block->id] = PLACED;
    if (lowest == own) {
        place(ordering, block, true);
        visit_successors(ordering, block);
    }
    place(ordering, block, false);
    return PLACED;
}

GArray *convergence_order(const Function *function) {
    g_autoptr(GArray) backwards = g_array_new(false, false, sizeof(Place));
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autofree uint32_t *number = g_new0(uint32_t, function->block_limit);
    visit(&(Ordering){backwards, stack, number, 0}, function->first);

    GArray *places = g_array_sized_new(false, false, sizeof(Place), backwards->len);
    for (unsigned i = backwards->len; i-- > 0;)
        g_array_append_val(places, g_array_index(backwards, Place, i));
    return places;
}
