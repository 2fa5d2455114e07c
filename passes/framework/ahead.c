#include "passes/framework/ahead.h"

#include "ir/transform/cleanup.h"
#include "ir/transform/cloner.h"

enum { MOST_BLOCKS_SEARCHED = 64 };

static bool is_block_barrier(const Instr *instr) {
    return instr->opcode == OP_BAR && instr->operand_count == 1 && !ir_is_guarded(instr);
}

// Whether any thread may write what `load` reads, or order it, between the last barrier before
// the loop and the loop.
static bool is_disturbed_before(Analyses *analyses, const Region *region, const Instr *load) {
    const Node *seen[MOST_BLOCKS_SEARCHED] = {region->nodes[0]};
    for (unsigned next = 0, count = 1; next < count; next++)
        for (unsigned p = 0; p < seen[next]->predecessor_count; p++) {
            const Node *node = seen[next]->predecessors[p];
            bool known = node->loop == region->loop;
            for (unsigned i = 0; i < count; i++)
                known |= seen[i] == node;
            const Instr *instr = known ? NULL : node->block->last;
            for (; instr && !is_block_barrier(instr); instr = instr->previous)
                if (is_fence(instr) || aliases_may_write(analyses_aliases(analyses), instr, load))
                    return true;
            if (known || instr)
                continue;
            if (count == MOST_BLOCKS_SEARCHED)
                return true;
            seen[count++] = node;
        }
    return false;
}

// The loop's barriers publish nothing to `load` if the whole block runs the loop together and
// nobody has written the data since the barrier before it. The lifter checks the loop's own stores.
static Reason check_barriers(Analyses *analyses, const Region *region, const Instr *load) {
    if (access_is_read_only(load))
        return LEGAL;
    const Uniformity *uniformity = analyses_uniformity(analyses, ACROSS_BLOCK);
    if (!uniform_arrival(uniformity, region->nodes[0]))
        return REASON_ORDERED;
    if (is_disturbed_before(analyses, region, load))
        return REASON_ORDERED;
    return LEGAL;
}

Ahead ahead_begin(PassContext *context, const Region *loop, LoadPolicy policy) {
    Ahead ahead = {.region = *loop,
                   .first = pass_lifter(context, loop, policy),
                   .next = pass_lifter(context, loop, policy)};
    bool has_other_fence = false;
    FOR_EACH_IN_REGION (instr, loop) {
        has_other_fence |= is_fence(instr) && !is_block_barrier(instr);
    }
    if (!has_other_fence) {
        lifter_cross_fences(ahead.first, check_barriers);
        lifter_cross_fences(ahead.next, check_barriers);
    }
    return ahead;
}

Reason ahead_lift(Ahead *ahead, AheadLoad *load) {
    Reason reason = lift_instr(ahead->next, load->load, 1, &load->next);
    return reason ? reason : lift_instr(ahead->first, load->load, 0, &load->first);
}

void ahead_add(Ahead *ahead, AheadLoad load) {
    ahead->loads[ahead->count++] = load;
    slice_keep(lifter_slice(ahead->first), load.first);
}

Block *ahead_emit_first(Function *function, Ahead *ahead) {
    Builder preheader = {function, cloner_add_preheader(function, &ahead->region), NULL, NULL};
    slice_emit(lifter_slice(ahead->first), &preheader);
    return ahead->region.nodes[0]->block;
}
