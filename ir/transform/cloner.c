#include "ir/transform/cloner.h"

#include <string.h>

#include "ir/analysis/traits.h"
#include "ir/arena.h"
#include "ir/transform/pragmas.h"
#include "ir/transform/warp.h"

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

// A second copy of an inner scope would declare a second variable.
static bool declares_memory(const Region *kernel) {
    static const char *const spaces[] = {".shared", ".local", ".global", ".const"};
    for (unsigned i = 0; i < kernel->count; i++)
        FOR_EACH_INSTR (instr, kernel->nodes[i]->block)
            for (size_t s = 0; instr->opcode == OP_DIRECTIVE && s < G_N_ELEMENTS(spaces); s++)
                if (strstr(instr->mnemonic->text, spaces[s]))
                    return true;
    return false;
}

static bool has_unknown_code(Module *module, const Region *region) {
    FOR_EACH_IN_REGION (instr, region)
        if ((instr->effects & EFFECT_OPAQUE) && !traits_is_plain_call(module, instr))
            return true;
    return false;
}

Reason cloner_legality(const Function *function, const Region *region, Across agreement) {
    // All threads of a launch run one copy of a kernel from end to end, whatever it holds.
    if (region->is_kernel && declares_memory(region))
        return REASON_FROZEN;
    if (region->is_kernel)
        return LEGAL;
    unsigned effects = region_effects(region);
    if (has_unknown_code(function->module, region))
        return REASON_OPAQUE;
    if ((effects & EFFECT_BARRIER) && agreement != ACROSS_BLOCK)
        return REASON_DIVERGENT;
    if ((effects & EFFECT_WARP) && agreement > ACROSS_WARP)
        return REASON_DIVERGENT;
    if (cuts_fragile_stretch(region))
        return REASON_CONTRACTION;
    return LEGAL;
}

Reason cloner_prepare(Guard *guard, Lanes lanes) {
    Reason reason = cloner_legality(guard->analyses->function, &guard->region, guard->agreement);
    if (reason)
        return reason;
    guard_build(guard);
    const Node *start = guard->region.nodes[0];
    if (lanes == LANES_STAY_TOGETHER && guard->agreement == ACROSS_COUNT &&
        guard->holds.kind == OPERAND_REGISTER && !warp_check_exchange(guard->analyses, start)) {
        Slice *slice = lifter_slice(guard->lifter);
        Operand mask = warp_lanes(slice_builder(slice), !warp_check_whole(guard->analyses, start));
        guard->holds = warp_vote_all(slice_builder(slice), guard->holds, mask);
        slice_keep_operand(slice, guard->holds);
    }
    return LEGAL;
}

Memory *cloner_choose_memory(Analyses *analyses, const Region *region, Memory memories[2]) {
    const Node *start = region->nodes[0];
    if (!start->loop || warp_check_exchange(analyses, start))
        return NULL;
    bool whole_warp = !warp_check_whole(analyses, start);
    memories[whole_warp].whole_warp = whole_warp;
    return &memories[whole_warp];
}

Version cloner_detach(Function *function, const Region *region) {
    Version version = {ARENA_NEW(function->arena, Block *, region->count), region->count};
    version.blocks[0] = ir_block_split(function, region->nodes[0]->block, region->start);
    for (unsigned i = 1; i < region->count; i++)
        version.blocks[i] = region->nodes[i]->block;
    if (region->loop)
        ir_move_trip_marks(region->nodes[0]->block, version.blocks[0]);
    return version;
}

Version cloner_copy(Function *function, Version version, Block *after) {
    Version copy = {ARENA_NEW(function->arena, Block *, version.count), version.count};
    g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < version.count; i++) {
        after = copy.blocks[i] = ir_block_new(function, after);
        g_hash_table_insert(twins, version.blocks[i], after);
    }
    for (unsigned i = 0; i < version.count; i++) {
        const Block *block = version.blocks[i];
        Block *made = copy.blocks[i];
        made->taken = block->taken;
        made->fallthrough = block->fallthrough;
        made->table_size = block->table_size;
        if (block->table)
            made->table =
                arena_copy(function->arena, block->table, block->table_size * sizeof(Block *));
        made->rare = block->rare;
        made->unrolled = block->unrolled;
        made->fallback = block->fallback;
        made->copied = true;
        made->facts = block->facts;
        memcpy(made->trips, block->trips, sizeof made->trips);
        if (block->nounroll && i) {
            made->pragmas = block->pragmas;
            made->nounroll = true;
        }
        FOR_EACH_INSTR (instr, block)
            ir_insert(made, NULL, ir_instr_copy(function, instr));
        FOR_EACH_SUCCESSOR (edge, made) {
            Block *twin = g_hash_table_lookup(twins, *edge);
            *edge = twin ? twin : *edge;
        }
    }
    return copy;
}

void cloner_assume(Version version, const Guard *guard, unsigned trip, bool holds) {
    for (unsigned i = 0; i < guard->facts->len; i++) {
        const Fact *fact = guard_fact(guard, i);
        Block *block = version.blocks[fact->block];
        if (fact->kind == FACT_BRANCH && fact->trip == trip)
            build_jump(block, fact->taken == holds ? block->taken : block->fallthrough);
    }
}

void cloner_redirect(Version version, const Block *from, Block *to) {
    for (unsigned i = 0; i < version.count; i++)
        FOR_EACH_SUCCESSOR (edge, version.blocks[i])
            if (*edge == from)
                *edge = to;
}

void cloner_close_loop(Version version, const Block *header) {
    cloner_redirect(version, header, version.blocks[0]);
    version.blocks[0]->pragmas = header->pragmas;
    version.blocks[0]->nounroll = header->nounroll;
}

void cloner_mark_fallback(Version version) {
    for (unsigned i = 0; i < version.count; i++)
        version.blocks[i]->fallback = true;
}

Block *cloner_add_preheader(Function *function, Region *loop) {
    Block *preheader = loop->nodes[0]->block;
    Version version = cloner_detach(function, loop);
    cloner_close_loop(version, preheader);
    clear_pragmas(preheader);
    loop->loop->header->block = version.blocks[0];
    return preheader;
}

void cloner_unroll_whole(Function *function, const Region *loop, TripBound bound) {
    int exit = region_index(loop, bound.exit->block);
    bool taken_leaves = region_index(loop, bound.exit->block->taken) < 0;
    Block *head = loop->nodes[0]->block;
    Version body = cloner_detach(function, loop), last = cloner_copy(function, body, head);
    clear_pragmas(head);
    head->fallthrough = last.blocks[0];
    for (unsigned trip = 1; trip < bound.trips; trip++) {
        Version copy = cloner_copy(function, body, last.blocks[last.count - 1]);
        cloner_redirect(last, head, copy.blocks[0]);
        last = copy;
    }
    Block *end = last.blocks[exit];
    build_jump(end, taken_leaves ? end->taken : end->fallthrough);
}

static void dispatch(const Builder *builder, const Fact *facts, unsigned count, Operand holds,
                     bool is_uniform, Block *if_so, Block *otherwise) {
    build_branch(builder, operand_not(holds), is_uniform, otherwise, if_so);
    if (!builder->block->taken)
        return;
    FactList *tested =
        arena_zeroed(builder->function->arena, sizeof *tested + count * sizeof *facts);
    tested->count = count;
    for (unsigned i = 0; i < count; i++)
        tested->items[i] = facts[i];
    builder->block->facts = tested;
}

void cloner_dispatch(const Guard *guard, Block *block, Block *holds, Block *fails) {
    Builder builder = {guard->analyses->function, block, NULL, guard->origin};
    dispatch(&builder, (const Fact *)guard->facts->data, guard->facts->len, guard->holds,
             guard->is_uniform, holds, fails);
}

void cloner_dispatch_likely(const Builder *builder, Operand holds, bool is_uniform, Block *if_so,
                            Block *otherwise) {
    dispatch(builder, NULL, 0, holds, is_uniform, if_so, otherwise);
}

void cloner_version_kernel(Veil *veil, const Region *kernel, Guard *const *guards, unsigned count,
                           bool fails) {
    Function *function = veil->function;
    Version original = cloner_detach(function, kernel);
    Operand zero = veil_zero(veil);
    Block *test = function->first;
    for (unsigned number = 1; number <= count; number++) {
        Version copy = cloner_copy(function, original, test);
        for (unsigned i = 0; i < copy.count; i++)
            FOR_EACH_INSTR (instr, copy.blocks[i])
                instr->version = (uint8_t)number;
        Block *next = number < count ? ir_block_new(function, copy.blocks[copy.count - 1])
                                     : original.blocks[0];
        guard_build_launch(guards[number - 1], test, zero, fails);
        cloner_dispatch(guards[number - 1], test, copy.blocks[0], next);
        test->fallback = true;
        test = next;
    }
    cloner_mark_fallback(original);
}

static void pass_by_after_failure(Function *function, Fork *fork, Memory *memory) {
    if (memory->failed.kind == OPERAND_NONE) {
        Builder entry = {function, function->first, function->first->first, NULL};
        memory->failed = build_copy(&entry, TYPE_PRED, operand_integer(0));
    }
    Builder builder = {function, fork->head, NULL, fork->origin};
    fork->head = ir_block_split(function, fork->head, NULL);
    dispatch(&builder, &(Fact){.kind = FACT_NO_FAILURE}, 1, operand_not(memory->failed), false,
             fork->head, fork->fallback.blocks[0]);
    builder.block = fork->failure;
    build_move(&builder, memory->failed.reg, operand_integer(1));
}

Fork cloner_fork(Function *function, const Region *region, Memory *memory) {
    Fork fork = {.head = region->nodes[0]->block, .origin = region_first_instr(region)};
    fork.fast = cloner_detach(function, region);
    fork.failure = ir_block_new(function, NULL);
    fork.fallback = cloner_copy(function, fork.fast, fork.failure);
    cloner_mark_fallback(fork.fallback);
    fork.failure->fallback = true;
    fork.failure->fallthrough = fork.fallback.blocks[0];
    if (region->loop) {
        cloner_close_loop(fork.fast, fork.head);
        cloner_close_loop(fork.fallback, fork.head);
        clear_pragmas(fork.head);
    }
    if (memory)
        pass_by_after_failure(function, &fork, memory);
    return fork;
}

void cloner_test_fork(Function *function, const Fork *fork, const Memory *memory, Block *block,
                      FactKind kind, Operand holds, Block *next) {
    Builder builder = {function, block, NULL, fork->origin};
    // A warp whose lanes remembered differently would run both versions from then on.
    if (memory)
        holds = warp_vote_all(&builder, holds, warp_lanes(&builder, memory->whole_warp));
    dispatch(&builder, &(Fact){.kind = kind}, 1, holds, false, next, fork->failure);
}

bool cloner_add_flag(Flags *flags, Analyses *analyses, const Region *region, Lifter *lifter,
                     unsigned block, Operand predicate, bool taken_first) {
    unsigned f = 0;
    while (f < flags->count &&
           g_array_index(flags->guards[f]->predicates, Operand, 0).reg != predicate.reg)
        f++;
    if (f == MOST_FLAGS)
        return false;
    bool is_new = f == flags->count;
    if (is_new)
        flags->guards[flags->count++] = guard_new(analyses, region, lifter);
    Operand first = !is_new       ? g_array_index(flags->guards[f]->predicates, Operand, 0)
                    : taken_first ? operand_not(predicate)
                                  : predicate;
    guard_add_known_branch(flags->guards[f], block, first.negated != predicate.negated, 0, first);
    return true;
}

void cloner_free_flags(Flags *flags) {
    while (flags->count)
        guard_free(flags->guards[--flags->count]);
}

Reason cloner_prepare_flags(const Flags *flags, const Region *region) {
    Reason reason = LEGAL;
    for (unsigned f = 0; !reason && f < flags->count; f++) {
        flags->guards[f]->region = *region;
        reason = cloner_prepare(flags->guards[f], LANES_MAY_PART);
    }
    return reason;
}

void cloner_show_agreement(const Flags *flags) {
    Guard *const *guards = flags->guards;
    for (unsigned f = 0; f < flags->count; f++)
        if (!guards[f]->is_uniform ||
            warp_check_whole(guards[f]->analyses, guards[f]->region.nodes[0]))
            return;
    for (unsigned f = 0; f < flags->count; f++) {
        Slice *slice = lifter_slice(guards[f]->lifter);
        guards[f]->holds = warp_agree(slice_builder(slice), guards[f]->holds);
        slice_keep_operand(slice, guards[f]->holds);
    }
}

void cloner_switch(Function *function, const Region *region, const Flags *flags,
                   void (*finish)(Version copy)) {
    unsigned count = flags->count;
    Block *head = region->nodes[0]->block;
    Version original = cloner_detach(function, region);
    // The tree is a heap: node n tests one flag, and its children are 2n (true) and 2n + 1.
    Block *tree[2 << MOST_FLAGS], *last = head;
    unsigned patterns = 1U << count;
    tree[1] = head;
    for (unsigned leaf = 0; leaf < patterns; leaf++) {
        // Tests are laid out just before the first copy below them, so "true" falls through.
        for (unsigned up = leaf ? (unsigned)__builtin_ctz(leaf) : count - 1; up > 0; up--)
            last = tree[(patterns + leaf) >> up] = ir_block_new(function, last);
        Version copy = cloner_copy(function, original, last);
        last = copy.blocks[copy.count - 1];
        tree[patterns + leaf] = copy.blocks[0];
        for (unsigned f = 0; f < count; f++)
            cloner_assume(copy, flags->guards[f], 0, !(leaf >> (count - 1 - f) & 1));
        if (region->loop)
            cloner_close_loop(copy, head);
        if (finish)
            finish(copy);
    }
    for (unsigned n = 1; n < patterns; n++)
        cloner_dispatch(flags->guards[g_bit_storage(n) - 1], tree[n], tree[2 * n], tree[2 * n + 1]);
    if (region->loop)
        clear_pragmas(head);
}
