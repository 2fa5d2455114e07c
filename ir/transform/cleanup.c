#include "ir/transform/cleanup.h"

#include "ir/analysis/liveness.h"
#include "ir/build.h"
#include "ir/transform/simplify.h"

enum { LONGEST_FORWARD = 16, MOST_ROUNDS = 3 };

// Where an edge leads once empty blocks are passed over.
static Block *forward(Block *block) {
    for (unsigned step = 0; step < LONGEST_FORWARD && !block->first && block->fallthrough &&
                            !block->pragmas && !block->rare && !ir_trips_begun(block);
         step++)
        block = block->fallthrough;
    return block;
}

static void straighten_edges(Function *function) {
    FOR_EACH_BLOCK (block, function)
        if (block->taken && !ir_is_guarded(block->last))
            build_jump(block, block->taken);
    FOR_EACH_BLOCK (block, function) {
        FOR_EACH_SUCCESSOR (edge, block)
            *edge = forward(*edge);
        if (block->taken && block->taken == block->fallthrough && !ir_is_fragile(block->last))
            build_jump(block, block->taken);
    }
}

// Removes what the entry does not reach, and counts the edges into the rest.
static unsigned *prune(Function *function) {
    unsigned *edges_in = g_new0(unsigned, function->block_limit);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_ptr_array_add(reached, function->first);
    FOR_EACH_IN (Block, block, reached)
        FOR_EACH_SUCCESSOR (edge, block)
            if (!edges_in[(*edge)->id]++)
                g_ptr_array_add(reached, *edge);
    FOR_EACH_BLOCK (block, function)
        if (block->previous && !edges_in[block->id])
            ir_block_remove(function, block);
    return edges_in;
}

static void absorb(Function *function, Block *block, Block *next) {
    FOR_EACH_INSTR_SAFE (instr, next) {
        ir_remove(instr);
        ir_insert(block, NULL, instr);
    }
    block->copied |= next->copied;
    ir_move_trip_marks(next, block);
    block->facts = next->facts;
    block->taken = next->taken;
    block->fallthrough = next->fallthrough;
    block->table = next->table;
    block->table_size = next->table_size;
    ir_block_remove(function, next);
}

static bool belong_apart(const Instr *a, const Instr *b) {
    return a && b && is_fence(a) != is_fence(b);
}

static void join_blocks(Function *function) {
    g_autofree unsigned *edges_in = prune(function);
    FOR_EACH_BLOCK (block, function)
        for (Block *next; (next = block->fallthrough) && next != block && edges_in[next->id] == 1 &&
                          !ir_terminator(block) && !next->pragmas &&
                          next->fallback == block->fallback &&
                          !belong_apart(block->last, next->first) && !ir_is_fragile(next->first);)
            absorb(function, block, next);
}

// Works backwards, so that each instruction moves once.
static void isolate_fences(Function *function) {
    for (Block *block = function->last; block; block = block->previous)
        for (Instr *instr = block->last, *before; instr; instr = before) {
            before = instr->previous;
            if (belong_apart(before, instr) && !(ir_is_fragile(before) && ir_is_fragile(instr)))
                ir_block_split(function, block, instr);
        }
}

static void tidy_blocks(Analyses *analyses) {
    straighten_edges(analyses->function);
    join_blocks(analyses->function);
    isolate_fences(analyses->function);
    analyses_drop(analyses);
}

// Says whether the blocks need tidying again.
static bool remove_dead_code(Analyses *analyses) {
    analyses_values(analyses);
    bool untidy = false, removed = false;
    FOR_EACH_BLOCK (block, analyses->function) {
        if (!cfg_node(analyses->cfg, block))
            continue;
        FOR_EACH_INSTR_SAFE (instr, block)
            if (!liveness_needs(instr)) {
                ir_remove(instr);
                removed = true;
                untidy |= !block->first;
            }
    }
    if (removed)
        analyses_drop(analyses);
    return untidy;
}

static void sweep(Analyses *analyses) {
    if (remove_dead_code(analyses))
        tidy_blocks(analyses);
}

void cleanup(Analyses *analyses) {
    tidy_blocks(analyses);
    // Dead code goes first, so that the simplifier sees which instruction opens a loop.
    sweep(analyses);
    // A folded branch takes merges away, which lets more be seen.
    Simplified change = SIMPLIFIED_EDGES;
    for (unsigned round = 0; round < MOST_ROUNDS && change == SIMPLIFIED_EDGES; round++) {
        change = simplify(analyses);
        if (change == SIMPLIFIED_EDGES)
            tidy_blocks(analyses);
        if (change)
            sweep(analyses);
    }
}

static void renumber(const Function *function, GArray *kept, RegId *new_ids, Operand *operand) {
    if (!new_ids[operand->reg]) {
        new_ids[operand->reg] = kept->len;
        g_array_append_vals(kept, ir_register(function, operand->reg), 1);
    }
    operand->reg = new_ids[operand->reg];
}

void cleanup_registers(Function *function) {
    g_autofree RegId *new_ids = g_new0(RegId, function->registers->len);
    GArray *kept = g_array_new(FALSE, TRUE, sizeof(Register));
    g_array_set_size(kept, 1); // NO_REGISTER
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block) {
            FOR_EACH_READ (operand, instr)
                renumber(function, kept, new_ids, operand);
            FOR_EACH_WRITE (operand, instr)
                renumber(function, kept, new_ids, operand);
        }
    g_array_unref(function->registers);
    function->registers = kept;
}
