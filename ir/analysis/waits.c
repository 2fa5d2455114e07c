#include "ir/analysis/waits.h"

#include "ir/analysis/alias.h"
#include "ir/analysis/cycles.h"
#include "ir/analysis/spread.h"
#include "ir/analysis/traits.h"

typedef struct {
    Module *module;
    const Cfg *cfg;
    const Values *values;
    unsigned *cycle;  // by Node.index
    unsigned *traits; // of each cycle's instructions
} Search;

static unsigned cycle_of_use(const Search *search, const Use *use) {
    const Node *node = use->merge ? use->merge->node : cfg_node(search->cfg, use->instr->block);
    return search->cycle[node->index];
}

static bool stays_in_cycle(const Value *from, const Use *use, const void *data) {
    const Search *search = data;
    return cycle_of_use(search, use) == search->cycle[from->node->index];
}

// `kind` is TRAIT_POLLS or TRAIT_POLLS_GLOBAL. Beside a fence, any load will do.
static bool polls(const Search *search, const Instr *instr, unsigned cycle, Trait kind) {
    Space space = instr->mnemonic->space;
    return (traits_of_instr(search->module, instr) & kind) ||
           ((search->traits[cycle] & TRAIT_FENCES) && instr->opcode == OP_LD &&
            !access_is_read_only(instr) && space != SPACE_LOCAL &&
            (kind == TRAIT_POLLS || space != SPACE_SHARED));
}

// What one thread has polled may reach the others' branches through shared memory.
static bool may_steer(const Use *use) {
    const Instr *instr = use->instr;
    if (!instr || use->operand->form == FORM_ADDRESS)
        return false;
    return (instr->effects & EFFECT_TERMINATES) ||
           ((instr->effects & EFFECT_WRITES) && instr->mnemonic->space != SPACE_GLOBAL);
}

// Marks the blocks that hold a wait, and says whether there is one.
static bool find_waits(const Search *search, Trait kind, bool *waits_here) {
    const Cfg *cfg = search->cfg;
    g_autofree bool *polled = g_new0(bool, search->values->all->len + 1);
    g_autofree bool *is_steered = g_new0(bool, cfg->count + 1);
    bool found = false;
    for (unsigned n = 0; n < cfg->count; n++)
        FOR_EACH_INSTR (instr, cfg->nodes[n].block) {
            if (instr->opcode == OP_CALL &&
                (traits_of_instr(search->module, instr) & (kind | TRAIT_FENCES)))
                found = waits_here[n] = true;
            else if (search->cycle[n] && polls(search, instr, search->cycle[n], kind))
                spread_mark_results(polled, instr);
        }
    spread_marks(search->values, polled, stays_in_cycle, search);
    FOR_EACH_IN (Value, value, search->values->all)
        for (const Use *use = polled[value->id] ? value->uses : NULL; use; use = use->next)
            if (stays_in_cycle(value, use, search) && may_steer(use))
                is_steered[cycle_of_use(search, use)] = true;
    for (unsigned n = 0; n < cfg->count; n++)
        if (is_steered[search->cycle[n]])
            found = waits_here[n] = true;
    return found;
}

static void mark_successors(const Cfg *cfg, bool *marked) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (unsigned n = 0; n < cfg->count; n++)
        if (marked[n])
            g_ptr_array_add(pending, cfg->nodes[n].block);
    FOR_EACH_IN (Block, block, pending)
        FOR_EACH_SUCCESSOR (edge, block) {
            bool *mark = &marked[cfg_node(cfg, *edge)->index];
            if (!*mark)
                g_ptr_array_add(pending, *edge);
            *mark = true;
        }
}

Waits *waits_new(const Function *function, const Cfg *cfg, const Values *values) {
    Waits *waits = g_new(Waits, 1);
    *waits = (Waits){.at_or_after = g_new0(bool, cfg->count)};
    g_autofree unsigned *cycle = cycles_number(cfg);
    g_autofree unsigned *traits = g_new0(unsigned, cfg->count + 1);
    unsigned anywhere = 0;
    for (unsigned n = 0; n < cfg->count; n++)
        FOR_EACH_INSTR (instr, cfg->nodes[n].block)
            if (instr->effects)
                anywhere |= traits[cycle[n]] |= traits_of_instr(function->module, instr);
    Search search = {function->module, cfg, values, cycle, traits};
    if ((anywhere & (TRAIT_POLLS | TRAIT_FENCES)) &&
        find_waits(&search, TRAIT_POLLS, waits->at_or_after)) {
        waits->for_blocks = find_waits(&search, TRAIT_POLLS_GLOBAL, waits->at_or_after);
        mark_successors(cfg, waits->at_or_after);
    }
    return waits;
}

void waits_free(Waits *waits) {
    if (waits)
        g_free(waits->at_or_after);
    g_free(waits);
}
