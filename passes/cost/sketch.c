#include "passes/cost/sketch.h"

#include "passes/cost/cost.h"
#include "passes/cost/neighbours.h"

enum { MOST_PREDICATED_BLOCKS = 16 };

static Task describe(Analyses *analyses, const Script *script, const Instr *instr) {
    bool reads = access_waits(instr);
    return (Task){
        .instr = instr,
        .work = machine_work(instr, analyses),
        .loop = script_cue(script, instr->ordinal)->loop,
        .follows_stores = reads && !access_is_read_only(instr),
        .is_store = instr->effects & EFFECT_WRITES,
        .is_copy = instr->opcode == OP_MOV && !ir_is_guarded(instr),
        .ends_stretch = ir_has_slow_path(instr) || (instr->effects & EFFECT_BARRIER) ||
                        instr->opcode == OP_CALL,
    };
}

static bool has_load(const Sketch *sketch, const Node *first, const Node *last) {
    Piece end = sketch->pieces[last->index];
    for (unsigned i = sketch->pieces[first->index].first; i < end.first + end.count; i++)
        if (access_waits(sketch_task(sketch, i)->instr))
            return true;
    return false;
}

// One instruction, though it holds its pipe for longer.
static bool is_wide_sum(const Instr *instr) {
    return instr->opcode == OP_ADD && instr->mnemonic->type == TYPE_S64;
}

// Whether ptxas predicates all that lies between a branch and its join.
static bool is_short_hammock(const Sketch *sketch, const Node *head) {
    const Node *join = head->post_dominator;
    if (!head->block->taken || !join || join <= head || join - head > MOST_PREDICATED_BLOCKS)
        return false;
    double slots = 0;
    for (const Node *node = head + 1; node < join; node++) {
        Piece piece = sketch->pieces[node->index];
        if (!cfg_dominates(head, node) || node->loop != head->loop || node->block->pragmas)
            return false;
        for (unsigned i = piece.first; i < piece.first + piece.count; i++) {
            if (!machine_can_predicate(sketch_task(sketch, i)->instr))
                return false;
            const Task *task = sketch_task(sketch, i);
            slots += is_wide_sum(task->instr) ? MIN(task->work.slots, 1) : task->work.slots;
        }
    }
    // Otherwise one side goes back to the loop's header.
    FOR_EACH_SUCCESSOR (edge, head->block)
        if (cfg_node(sketch->cfg, *edge) <= head)
            return false;
    return slots <= MACHINE_ALWAYS_PREDICATED ||
           (slots <= MACHINE_LONGEST_PREDICATED && has_load(sketch, head + 1, join));
}

// Where both arms load into one register, ptxas keeps it alive through the loop. It makes room by
// sinking some of the loads below the uses of others, so they go out in two batches.
static void delay_rival_loads(Sketch *sketch, const Node *head) {
    unsigned first = sketch->pieces[head->index + 1].first;
    for (unsigned i = first; i < sketch->pieces[head->index].hammock_end; i++)
        for (unsigned j = first; j < i; j++) {
            Task *a = sketch_task(sketch, i), *b = sketch_task(sketch, j);
            if (a->source != SOURCE_CHIP && b->source != SOURCE_CHIP &&
                a->instr->block != b->instr->block &&
                a->instr->operands[0].reg == b->instr->operands[0].reg) {
                a->work.depth = b->work.depth = 2;
                a->follows_rival = true;
            }
        }
}

static void shape_branch(Sketch *sketch, Analyses *analyses, const Node *node) {
    Piece *piece = &sketch->pieces[node->index];
    Task *branch = sketch_task(sketch, piece->first + piece->count - 1);
    if (!piece->is_predicated && is_short_hammock(sketch, node)) {
        piece->hammock_end = sketch->pieces[node->post_dominator->index].first;
        for (const Node *inner = node + 1; inner < node->post_dominator; inner++)
            sketch->pieces[inner->index].is_predicated = true;
        delay_rival_loads(sketch, node);
    }
    if (piece->is_predicated || piece->hammock_end) {
        branch->work = (Effort){0};
        return;
    }
    branch->ends_stretch = true;
    const Node *join = node->post_dominator;
    if (join && join->loop == node->loop && join->dominator == node &&
        !uniform_branch(analyses_uniformity(analyses, ACROSS_WARP), node))
        branch->work.slots += MACHINE_RECONVERGENCE_SLOTS;
}

static void relate_access(Analyses *analyses, RecentAccesses *recent, Task *task,
                          GHashTable *offset_uses) {
    const Instr *access = task->instr;
    if ((access->opcode != OP_LD && access->opcode != OP_ST) ||
        access->mnemonic->space == SPACE_PARAM)
        return;
    int64_t distance;
    const Instr *base = neighbours_find(analyses, recent, access, &distance);
    neighbours_add(recent, access);
    if (!base)
        return;
    g_hash_table_add(offset_uses, (void *)ir_address(access));
    if (base->opcode == OP_LD && base->operands[0].kind == OPERAND_REGISTER &&
        neighbours_share_sector(distance))
        task->neighbour = base->operands[0].reg;
}

static bool adds_constant(const Instr *instr) {
    return instr->opcode == OP_ADD && instr->operand_count == 3 &&
           instr->operands[2].kind == OPERAND_INTEGER;
}

// ptxas turns arithmetic that only tells an access from an earlier one into that access's offset,
// and a chain of added constants into one sum.
static void fold_offsets(Sketch *sketch, GHashTable *offset_uses) {
    for (unsigned i = sketch->tasks->len; i-- > 0;) {
        Task *task = sketch_task(sketch, i);
        const Instr *instr = task->instr;
        const Operand *result = ir_next_register(instr, NULL, true);
        if (!result || instr->effects || !type_is_integer(instr->mnemonic->type))
            continue;
        bool is_dead = true, is_folded = true;
        for (const Use *use = result->value->uses; use && is_folded; use = use->next) {
            bool is_offset = !use->merge && g_hash_table_contains(offset_uses, use->operand);
            is_dead &= is_offset;
            is_folded =
                is_offset || (!use->merge && adds_constant(instr) && adds_constant(use->instr));
        }
        if (is_folded)
            task->work = (Effort){0};
        if (is_dead)
            FOR_EACH_READ (operand, instr)
                g_hash_table_add(offset_uses, operand);
    }
}

static void place_data(const Script *script, Task *task) {
    const Instr *instr = task->instr;
    if (!cost_reads_global(instr) || instr->opcode == OP_DIRECTIVE)
        return;
    const Cue *cue = script_cue(script, instr->ordinal);
    task->is_flagged = cue->is_flagged;
    task->source = task->neighbour || cue->reads_again ? SOURCE_L1
                   : cue->streams                      ? SOURCE_DRAM
                                                       : SOURCE_L2;
}

Sketch sketch_function(Analyses *analyses, const Script *script) {
    analyses_values(analyses);
    const Cfg *cfg = analyses_cfg(analyses);
    Sketch sketch = {cfg, g_array_new(false, false, sizeof(Task)), g_new0(Piece, cfg->count),
                     g_new0(unsigned, script->loops->len)};
    RecentAccesses recent = {0};
    g_autoptr(GHashTable) offset_uses = g_hash_table_new(NULL, NULL); // Operand
    for (unsigned n = 0; n < cfg->count; n++) {
        sketch.pieces[n].first = sketch.tasks->len;
        FOR_EACH_INSTR (instr, cfg->nodes[n].block) {
            Task task = describe(analyses, script, instr);
            relate_access(analyses, &recent, &task, offset_uses);
            place_data(script, &task);
            g_array_append_val(sketch.tasks, task);
            sketch.sizes[task.loop] += !cfg->nodes[n].block->fallback && task.work.slots > 0;
        }
        sketch.pieces[n].count = sketch.tasks->len - sketch.pieces[n].first;
    }
    fold_offsets(&sketch, offset_uses);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        if (node->block->taken)
            shape_branch(&sketch, analyses, node);
    return sketch;
}

void sketch_clear(Sketch *sketch) {
    g_array_unref(sketch->tasks);
    g_free(sketch->pieces);
    g_free(sketch->sizes);
}
