#include "ir/transform/version.h"

#include "ir/arena.h"
#include "ir/features.h"

// A fragile stretch may be copied whole, but not cut, and its branches must stay as they are.
static bool cuts_fragile_stretch(const Region *region) {
    if (region->start && ir_is_fragile(region->start) && ir_is_fragile(region->start->previous))
        return true;
    for (unsigned i = 0; i < region->count; i++) {
        const Block *block = region->nodes[i]->block;
        if (ir_is_fragile(block->last) &&
            (ir_terminator(block) ||
             (block->fallthrough && ir_is_fragile(block->fallthrough->first))))
            return true;
    }
    return false;
}

Reason version_legality(const Region *region, Across agreement) {
    unsigned effects = region_effects(region);
    if (effects & EFFECT_OPAQUE)
        return REASON_OPAQUE;
    if ((effects & EFFECT_BARRIER) && agreement != ACROSS_BLOCK)
        return REASON_DIVERGENT;
    if ((effects & EFFECT_WARP) && agreement > ACROSS_WARP)
        return REASON_DIVERGENT;
    if (cuts_fragile_stretch(region))
        return REASON_CONTRACTION;
    return LEGAL;
}

Across version_agreement(Analyses *analyses, const Region *region, const Assumption *assumptions,
                         unsigned count) {
    Across across = ACROSS_BLOCK;
    for (unsigned i = 0; i < count; i++)
        while (across < ACROSS_COUNT &&
               !uniform_operand(analyses_uniformity(analyses, across),
                                &branch_of(region->nodes[assumptions[i].index])->guard))
            across++;
    return across;
}

Version version_detach(Function *function, const Region *region) {
    Version version = {ARENA_NEW(function->arena, Block *, region->count), region->count};
    version.blocks[0] = ir_block_split(function, region->nodes[0]->block, region->start);
    for (unsigned i = 1; i < region->count; i++)
        version.blocks[i] = region->nodes[i]->block;
    return version;
}

Version version_copy(Function *function, Version version, Block *after) {
    Version copy = {ARENA_NEW(function->arena, Block *, version.count), version.count};
    for (unsigned i = 0; i < version.count; i++)
        after = copy.blocks[i] = ir_block_new(function, after);
    for (unsigned i = 0; i < version.count; i++) {
        const Block *block = version.blocks[i];
        Block *made = copy.blocks[i];
        made->taken = block->taken;
        made->fallthrough = block->fallthrough;
        made->rare = block->rare;
        made->unrolled = block->unrolled;
        made->copied = true;
        made->fallback = block->fallback;
        FOR_EACH_INSTR (instr, block)
            ir_insert(made, NULL, ir_instr_copy(function, instr));
        FOR_EACH_SUCCESSOR (edge, made)
            for (unsigned later = i + 1; later < version.count; later++)
                if (*edge == version.blocks[later]) {
                    *edge = copy.blocks[later];
                    break;
                }
    }
    return copy;
}

void version_assume(Version version, Assumption assumption) {
    Block *block = version.blocks[assumption.index];
    build_jump(block, assumption.taken ? block->taken : block->fallthrough);
}

void version_redirect(Version version, const Block *from, Block *to) {
    for (unsigned i = 0; i < version.count; i++)
        FOR_EACH_SUCCESSOR (edge, version.blocks[i])
            if (*edge == from)
                *edge = to;
}

void version_close_loop(Version version, const Block *header) {
    version_redirect(version, header, version.blocks[0]);
    version.blocks[0]->pragmas = header->pragmas;
    version.blocks[0]->nounroll = header->nounroll;
}

void version_mark_fallback(Version version) {
    for (unsigned i = 0; i < version.count; i++)
        version.blocks[i]->fallback = true;
}

void clear_pragmas(Block *block) {
    block->pragmas = NULL;
    block->nounroll = false;
}

Block *version_add_preheader(Function *function, Region *loop) {
    Block *preheader = loop->nodes[0]->block;
    Version version = version_detach(function, loop);
    version_close_loop(version, preheader);
    clear_pragmas(preheader);
    loop->loop->header->block = version.blocks[0];
    return preheader;
}

void forbid_unrolling(const Function *function, Block *header) {
    if (!header->nounroll && feature_is_available(function->module, FEATURE_NOUNROLL))
        header->pragmas = "\t.pragma \"nounroll\";\n";
    header->nounroll = true;
}

Reason check_frequency_pragmas(const Function *function) {
    if (!feature_is_available(function->module, FEATURE_FREQUENCY))
        return REASON_OLD_PTX;
    return LEGAL;
}

void mark_rarely_entered(Block *cold, Block *hot) {
    if (!cold->pragmas)
        cold->pragmas = "\t.pragma \"frequency 1\";\n";
    if (!hot->pragmas)
        hot->pragmas = "\t.pragma \"frequency 100\";\n";
}

void version_dispatch(const Builder *builder, Operand predicate, bool uniform, Block *taken,
                      Block *otherwise) {
    build_branch(builder, predicate, uniform, taken, otherwise);
    if (builder->block->taken)
        builder->block->last->flags |= INSTR_DISPATCH;
}

bool version_add_flag(Analyses *analyses, FlaggedRegion *flagged, Operand predicate, bool uniform,
                      Assumption branch) {
    Flag *flags = flagged->flags, *flag = flags;
    while (flag < flags + flagged->flag_count && flag->predicate.reg != predicate.reg)
        flag++;
    if (flag == flags + MOST_FLAGS)
        return false;
    if (flag == flags + flagged->flag_count) {
        *flag = (Flag){predicate, uniform,
                       ARENA_NEW(analyses->function->arena, Assumption, flagged->region.count), 0};
        flagged->flag_count++;
    }
    branch.taken ^= flag->predicate.negated != predicate.negated;
    flag->branches[flag->branch_count++] = branch;
    return true;
}

void version_by_flags(Function *function, const FlaggedRegion *flagged,
                      void (*finish)(Version copy)) {
    const Region *region = &flagged->region;
    const Flag *flags = flagged->flags;
    unsigned count = flagged->flag_count;
    Block *head = region->nodes[0]->block;
    const Instr *origin = branch_of(region->nodes[flags[0].branches[0].index]);
    Version original = version_detach(function, region);
    // The tree is a heap: node n tests one flag, and its children are 2n (true) and 2n + 1.
    Block *tree[2 << MOST_FLAGS], *last = head;
    unsigned patterns = 1U << count;
    tree[1] = head;
    for (unsigned leaf = 0; leaf < patterns; leaf++) {
        // Tests are laid out just before the first copy below them, so "true" falls through.
        for (unsigned up = leaf ? (unsigned)__builtin_ctz(leaf) : count - 1; up > 0; up--)
            last = tree[(patterns + leaf) >> up] = ir_block_new(function, last);
        Version copy = version_copy(function, original, last);
        last = copy.blocks[copy.count - 1];
        tree[patterns + leaf] = copy.blocks[0];
        for (unsigned f = 0; f < count; f++)
            for (unsigned b = 0; b < flags[f].branch_count; b++) {
                Assumption assumption = flags[f].branches[b];
                assumption.taken ^= leaf >> (count - 1 - f) & 1;
                version_assume(copy, assumption);
            }
        if (region->loop)
            version_close_loop(copy, head);
        if (finish)
            finish(copy);
    }
    for (unsigned n = 1; n < patterns; n++) {
        const Flag *flag = &flags[g_bit_storage(n) - 1];
        Builder builder = {function, tree[n], NULL, origin};
        version_dispatch(&builder, operand_not(flag->predicate), flag->uniform, tree[2 * n + 1],
                         tree[2 * n]);
    }
    if (region->loop)
        clear_pragmas(head);
}
