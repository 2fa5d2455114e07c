#include "passes/cost/script.h"

#include <string.h>

#include "ir/analysis/condition.h"
#include "passes/cost/division_cost.h"

enum { MOST_PARTS = 16, MOST_LOOPS = UINT16_MAX };

typedef struct {
    Analyses *analyses;
    const Cfg *cfg;
    Script *script;
    unsigned *loop_of;      // by Node.index
    unsigned *loops_before; // how many headers have a lower place in the dominator tree's walk
    GHashTable *firsts;     // the root of a condition -> its first branch's site, plus 1
    GHashTable *senses;     // likewise, to the value with which that one enters
} Writer;

static Cue *cue_at(const Writer *writer, uint32_t site) {
    GArray *cues = writer->script->cues;
    // One more, for the sites that cleaning up has removed from the end.
    g_array_set_size(cues, MAX(cues->len, site + 2));
    return &g_array_index(cues, Cue, site);
}

// A small range cut by a constant picks out some lanes on purpose, as in "lane < 16".
static bool picks_lanes(Analyses *analyses, Comparison test) {
    int64_t limit;
    Range range = range_of(analyses_ranges(analyses), test.left, type_bits(test.type));
    int64_t margin = (range.max - range.min) / 8;
    return value_constant(test.right, &limit) && range.known && range.max - range.min < 1024 &&
           limit > range.min + margin && limit < range.max - margin;
}

// A loaded value that the warp shares, and that each lane compares with its own index, is a limit.
static bool is_data(Analyses *analyses, const Operand *side, const Operand *other) {
    return value_depends_on_load(side) &&
           !(value_depends_on_lane(other) &&
             uniform_operand(analyses_uniformity(analyses, ACROSS_WARP), side));
}

// Whether a predicate is made of integer orderings.
static bool is_ordering(Analyses *analyses, const Operand *guard, bool *reads_data) {
    const Operand *parts[MOST_PARTS] = {guard};
    for (unsigned next = 0, count = 1; next < count; next++) {
        if (parts[next]->kind != OPERAND_REGISTER)
            return false;
        bool sense = true;
        const Value *root = condition_root(parts[next], &sense);
        const Instr *both = value_made_by(root, OP_AND),
                    *logic = both ? both : value_made_by(root, OP_OR);
        Comparison test;
        if (logic && logic->operand_count == 3 && count + 2 <= MOST_PARTS) {
            parts[count++] = &logic->operands[1];
            parts[count++] = &logic->operands[2];
        } else if (!condition_comparison(parts[next], true, &test) || test.compare < COMPARE_LT ||
                   picks_lanes(analyses, test)) {
            return false;
        } else {
            *reads_data |= is_data(analyses, test.left, test.right) ||
                           is_data(analyses, test.right, test.left);
        }
    }
    return true;
}

static bool stays_in_loop(const Writer *writer, const Node *node, const Block *next) {
    return !node->loop || cfg_loop_holds(node->loop, cfg_node(writer->cfg, next));
}

// Whether a loop lies on this side of a branch, before the sides meet.
static bool leads_to_loop(const Writer *writer, const Node *node, const Block *side) {
    const Node *next = cfg_node(writer->cfg, side);
    return next != node->post_dominator && next->dominator == node &&
           writer->loops_before[next->leave] > writer->loops_before[next->enter];
}

// How many blocks only this side reaches.
static unsigned extent(const Writer *writer, const Node *node, const Block *side) {
    const Node *next = cfg_node(writer->cfg, side);
    if (next == node->post_dominator || next->predecessor_count > 1)
        return 0;
    const Instr *last = ir_terminator(side);
    bool gives_up = last && last == side->first && ir_ends_thread(side);
    return gives_up || (!side->first && side->rare) ? 0 : next->leave - next->enter;
}

static uint32_t place_of(const Block *block) {
    return block->first ? block->first->ordinal : UINT32_MAX;
}

static void share_condition(Writer *writer, const Instr *branch, Cue *cue) {
    bool sense = cue->enters_taken;
    void *root = (void *)condition_root(&branch->guard, &sense);
    if (!g_hash_table_contains(writer->firsts, root)) {
        g_hash_table_insert(writer->firsts, root,
                            GUINT_TO_POINTER(g_hash_table_size(writer->firsts)));
        g_hash_table_insert(writer->senses, root, GUINT_TO_POINTER(sense));
    }
    cue->key = GPOINTER_TO_UINT(g_hash_table_lookup(writer->firsts, root));
    cue->is_opposite = sense != (bool)GPOINTER_TO_UINT(g_hash_table_lookup(writer->senses, root));
}

static void describe_branch(Writer *writer, const Node *node, Cue *cue) {
    const Block *block = node->block;
    bool reads_data = false;
    cue->is_ordering = is_ordering(writer->analyses, &block->last->guard, &reads_data);
    bool taken_stays = stays_in_loop(writer, node, block->taken);
    if (taken_stays != stays_in_loop(writer, node, block->fallthrough)) {
        cue->kind = CUE_EARLY_EXIT;
        cue->enters_taken = taken_stays;
        return;
    }
    bool taken_loops = leads_to_loop(writer, node, block->taken);
    bool next_loops = leads_to_loop(writer, node, block->fallthrough);
    unsigned taken_extent = extent(writer, node, block->taken);
    unsigned next_extent = extent(writer, node, block->fallthrough);
    cue->enters_taken = taken_loops != next_loops ? taken_loops
                        : taken_extent != next_extent
                            ? taken_extent > next_extent
                            : place_of(block->taken) < place_of(block->fallthrough);
    bool is_hinted = block->taken->rare != block->fallthrough->rare;
    cue->is_rare = is_hinted && block->taken->rare == cue->enters_taken;
    cue->is_invariant = !node->loop || is_invariant(analyses_invariance(writer->analyses),
                                                    &block->last->guard, node->loop);
    bool taken_bypasses = division_is_bypass(cfg_node(writer->cfg, block->taken));
    if (taken_bypasses || division_is_bypassed(cfg_node(writer->cfg, block->taken))) {
        cue->kind = CUE_PASSAGE;
        cue->enters_taken = taken_bypasses;
    } else if (taken_loops && next_loops) {
        cue->kind = CUE_FORK;
    } else if (taken_loops || next_loops) {
        cue->kind = CUE_PASSAGE;
    } else {
        bool skips = !taken_extent || !next_extent;
        bool is_likely = is_hinted ? !cue->is_rare : skips && cue->is_ordering && !reads_data;
        cue->kind = is_likely ? CUE_BOUNDS : CUE_FLAG;
    }
}

// In the order of a walk that enters each branch first, which no layout or branch sense changes.
static void assign_keys(Writer *writer) {
    g_autofree bool *is_seen = g_new0(bool, writer->cfg->count);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, writer->cfg->nodes->block);
    while (pending->len) {
        Block *block = g_ptr_array_steal_index(pending, pending->len - 1);
        bool *seen = &is_seen[cfg_node(writer->cfg, block)->index];
        if (*seen)
            continue;
        *seen = true;
        if (!block->taken || !block->fallthrough) {
            FOR_EACH_SUCCESSOR (edge, block)
                g_ptr_array_add(pending, *edge);
            continue;
        }
        Cue *cue = cue_at(writer, block->last->ordinal);
        if (cue->kind == CUE_FORK)
            cue->key = writer->script->forks++;
        else if (cue->kind == CUE_FLAG || cue->kind == CUE_BOUNDS)
            share_condition(writer, block->last, cue);
        g_ptr_array_add(pending, cue->enters_taken ? block->fallthrough : block->taken);
        g_ptr_array_add(pending, cue->enters_taken ? block->taken : block->fallthrough);
    }
}

// The end is the last exit that every trip comes to, and by preference one that counts.
static const Node *find_end(const Writer *writer, const Loop *loop, unsigned *exits) {
    const Node *end = NULL;
    unsigned best = 0;
    FOR_EACH_IN (Node, node, loop->nodes) {
        const Instr *branch = node->block->taken ? node->block->last : NULL;
        if (!branch || cue_at(writer, branch->ordinal)->kind != CUE_EARLY_EXIT)
            continue;
        unsigned merit = 2 * cfg_runs_in_every_trip(node) + !value_depends_on_load(&branch->guard);
        end = merit >= best ? node : end;
        best = MAX(best, merit);
        ++*exits;
    }
    return end;
}

static void describe_loop(const Writer *writer, const Loop *loop, ScriptLoop *described) {
    unsigned exits = 0;
    const Node *end = find_end(writer, loop, &exits);
    if (!end)
        return;
    const Instr *branch = end->block->last;
    cue_at(writer, branch->ordinal)->kind = CUE_END;
    described->end = branch->ordinal;
    described->has_early_exit = exits > 1;
    const Ranges *ranges = analyses_ranges(writer->analyses);
    described->most_trips = (unsigned)MIN(ranges_guess_most_trips(ranges, loop), INT32_MAX);
    Comparison test;
    int64_t limit;
    described->trips_are_fixed = ranges_most_trips(ranges, loop) &&
                                 condition_comparison(&branch->guard, true, &test) &&
                                 value_constant(test.right, &limit);
    described->strides = value_depends_on_name(branch->guard.value, "%nctaid") ||
                         value_depends_on_name(branch->guard.value, "%ntid");
}

// The parameter that an address is a sum of; the first by name, if there are several. Or NULL.
static const char *array_of(const Operand *address) {
    enum { MOST_TRACED = 64 };
    const Value *reached[MOST_TRACED] = {address->kind == OPERAND_REGISTER ? address->value : NULL};
    const char *array = NULL;
    for (unsigned next = 0, count = reached[0] != NULL; next < count; next++) {
        const Instr *instr = reached[next]->instr;
        if (reached[next]->inputs && count < MOST_TRACED)
            reached[count++] = reached[next]->inputs[0];
        if (!instr || type_bits(instr->mnemonic->type) != 64)
            continue;
        const Operand *source = instr->opcode == OP_LD ? ir_address(instr) : NULL;
        if (source && instr->mnemonic->space == SPACE_PARAM && source->kind != OPERAND_REGISTER &&
            (!array || strcmp(source->text, array) < 0))
            array = source->text;
        if (instr->opcode == OP_ADD || instr->opcode == OP_CVTA || instr->opcode == OP_MOV)
            FOR_EACH_READ (operand, instr)
                if (count < MOST_TRACED)
                    reached[count++] = operand->value;
    }
    return array;
}

static void describe_loads(const Writer *writer) {
    g_autoptr(GHashTable) barriers_before = g_hash_table_new(g_str_hash, g_str_equal); // by array
    unsigned barriers = 1;
    for (const Node *node = writer->cfg->nodes; node < writer->cfg->nodes + writer->cfg->count;
         node++) {
        const Node *head = node->predecessor_count == 1 ? node->predecessors[0] : NULL;
        bool is_flagged = head && head->block->taken &&
                          cue_at(writer, head->block->last->ordinal)->kind == CUE_FLAG;
        FOR_EACH_INSTR (instr, node->block) {
            barriers += (instr->effects & EFFECT_BARRIER) != 0;
            if (instr->opcode != OP_LD || !access_waits(instr))
                continue;
            Cue *cue = cue_at(writer, instr->ordinal);
            const Operand *address = ir_address(instr);
            cue->is_flagged = is_flagged;
            cue->streams = value_depends_on_lane(address) && !value_depends_on_load(address);
            cue->sweeps = cue->streams && value_depends_on_name(address->value, "%ctaid");
            void *array = node->loop ? (void *)array_of(address) : NULL;
            unsigned first =
                array ? GPOINTER_TO_UINT(g_hash_table_lookup(barriers_before, array)) : 0;
            cue->reads_again = first && first < barriers;
            if (array && !first)
                g_hash_table_insert(barriers_before, array, GUINT_TO_POINTER(barriers));
        }
    }
}

static void number_loops(Writer *writer) {
    GArray *loops = writer->script->loops;
    g_array_set_size(loops, 1);
    for (const Node *node = writer->cfg->nodes; node < writer->cfg->nodes + writer->cfg->count;
         node++) {
        const Loop *loop = node->loop;
        if (loop && loop->header == node && loops->len < MOST_LOOPS) {
            ScriptLoop described = {
                .parent = loop->parent ? writer->loop_of[loop->parent->header->index] : 0};
            node->block->trips[0] = (TripMark){(uint16_t)loops->len, 1};
            writer->loop_of[node->index] = loops->len;
            writer->loops_before[node->enter + 1] = 1;
            g_array_append_val(loops, described);
        } else if (loop) {
            writer->loop_of[node->index] = writer->loop_of[loop->header->index];
        }
    }
    for (unsigned i = 0; i < writer->cfg->count; i++)
        writer->loops_before[i + 1] += writer->loops_before[i];
    for (unsigned i = loops->len; --i;) {
        ScriptLoop *parent =
            &g_array_index(loops, ScriptLoop, script_loop(writer->script, i)->parent);
        parent->height = MAX(parent->height, script_loop(writer->script, i)->height + 1);
    }
}

Script *script_new(Analyses *analyses) {
    Script *script = g_new(Script, 1);
    *script = (Script){g_array_new(false, true, sizeof(ScriptLoop)),
                       g_array_new(false, true, sizeof(Cue)), 0};
    analyses_values(analyses);
    const Cfg *cfg = analyses_cfg(analyses);
    g_autofree unsigned *loop_of = g_new0(unsigned, cfg->count);
    g_autofree unsigned *loops_before = g_new0(unsigned, cfg->count + 1);
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) senses = g_hash_table_new(NULL, NULL);
    Writer writer = {analyses, cfg, script, loop_of, loops_before, firsts, senses};
    number_loops(&writer);
    cue_at(&writer, 0);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        FOR_EACH_INSTR (instr, node->block)
            cue_at(&writer, instr->ordinal)->loop = loop_of[node->index];
        if (node->block->taken && node->block->fallthrough)
            describe_branch(&writer, node, cue_at(&writer, node->block->last->ordinal));
    }
    assign_keys(&writer);
    describe_loads(&writer);
    FOR_EACH_IN (Loop, loop, cfg->loops)
        describe_loop(&writer, loop,
                      &g_array_index(script->loops, ScriptLoop, loop_of[loop->header->index]));
    return script;
}

void script_free(Script *script) {
    if (!script)
        return;
    g_array_unref(script->loops);
    g_array_unref(script->cues);
    g_free(script);
}
