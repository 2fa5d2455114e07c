#include "ir/transform/lift.h"

#include "ir/transform/apart.h"
#include "ir/transform/cleanup.h"

enum { DEEPEST_RECURSION = 200, MOST_WRITERS = 64, MATRIX_ROW_BYTES = 16 };

// What is known of one value, instruction or block in one trip.
typedef struct {
    const void *subject;
    unsigned trip;
    Reason reason;
    Operand early;
    const Instr *copy;
} Memo;

typedef struct {
    const Instr *instr;
    unsigned position;
} Obstacle;

typedef struct {
    Instr *original;
    const Instr *copy;
} Moved;

struct Lifter {
    Analyses *analyses;
    Region region;
    LoadPolicy policy;
    FenceCheck fence_check; // may be NULL
    Slice *slice;
    GHashTable *memos;
    GHashTable *positions; // Instr -> its place in the region, from 1
    GArray *obstacles;     // the region's writers and fences
    GArray *moved;
    unsigned *joins;
    unsigned recursion;
};

static guint memo_hash(const void *key) {
    const Memo *memo = key;
    return g_direct_hash(memo->subject) * 31 + memo->trip;
}

static gboolean memo_equal(const void *left, const void *right) {
    const Memo *a = left, *b = right;
    return a->subject == b->subject && a->trip == b->trip;
}

Lifter *lifter_new(Analyses *analyses, const Region *region, LoadPolicy policy) {
    Lifter *lifter = g_new(Lifter, 1);
    *lifter = (Lifter){
        .analyses = analyses,
        .region = *region,
        .policy = policy,
        .slice = slice_new(analyses->function, region_first_instr(region)),
        .memos = g_hash_table_new_full(memo_hash, memo_equal, g_free, NULL),
        .positions = g_hash_table_new(NULL, NULL),
        .obstacles = g_array_new(FALSE, FALSE, sizeof(Obstacle)),
        .moved = g_array_new(FALSE, FALSE, sizeof(Moved)),
        .joins = g_new(unsigned, region->count),
    };
    region_joins(region, lifter->joins);
    unsigned position = 0;
    FOR_EACH_IN_REGION (instr, region) {
        Obstacle obstacle = {instr, ++position};
        g_hash_table_insert(lifter->positions, instr, GUINT_TO_POINTER(position));
        if (instr->effects & (EFFECT_WRITES | EFFECT_ORDERS))
            g_array_append_val(lifter->obstacles, obstacle);
    }
    return lifter;
}

void lifter_free(Lifter *lifter) {
    slice_free(lifter->slice);
    g_hash_table_unref(lifter->memos);
    g_hash_table_unref(lifter->positions);
    g_array_unref(lifter->obstacles);
    g_array_unref(lifter->moved);
    g_free(lifter->joins);
    g_free(lifter);
}

void lifter_cross_fences(Lifter *lifter, FenceCheck check) {
    lifter->fence_check = check;
}

Slice *lifter_slice(const Lifter *lifter) {
    return lifter->slice;
}

typedef Reason (*Computation)(Lifter *lifter, Memo *memo);

static const Memo *recall(Lifter *lifter, const void *subject, unsigned trip, Computation compute) {
    Memo key = {.subject = subject, .trip = trip, .reason = REASON_TOO_LONG};
    Memo *memo = g_hash_table_lookup(lifter->memos, &key);
    if (memo)
        return memo;
    memo = g_memdup2(&key, sizeof key);
    g_hash_table_add(lifter->memos, memo);
    if (++lifter->recursion <= DEEPEST_RECURSION)
        memo->reason = compute(lifter, memo);
    lifter->recursion--;
    return memo;
}

static Reason compute_reached(Lifter *lifter, Memo *memo);
static Reason compute_value(Lifter *lifter, Memo *memo);
static Reason compute_instr(Lifter *lifter, Memo *memo);

static Reason recall_operand(Lifter *lifter, const void *subject, unsigned trip,
                             Computation compute, Operand *early) {
    const Memo *memo = recall(lifter, subject, trip, compute);
    *early = memo->early;
    return memo->reason;
}

Reason lift_operand(Lifter *lifter, const Operand *operand, unsigned trip, Operand *early) {
    *early = *operand;
    if (operand->kind != OPERAND_REGISTER)
        return LEGAL;
    Operand value;
    Reason reason = recall_operand(lifter, operand->value, trip, compute_value, &value);
    early->reg = value.reg;
    early->value = NULL;
    return reason;
}

// Path predicates

// Whether a thread runs `from` and then goes to `to`.
static Reason lift_edge(Lifter *lifter, const Node *from, const Block *to, unsigned trip,
                        Operand *early) {
    Reason reason = recall_operand(lifter, from, trip, compute_reached, early);
    const Instr *terminator = ir_terminator(from->block);
    if (reason || !terminator || from->block->taken == from->block->fallthrough)
        return reason;
    Operand guard;
    reason = lift_operand(lifter, &terminator->guard, trip, &guard);
    if (!reason)
        *early = build_and(slice_builder(lifter->slice), *early,
                           from->block->taken == to ? guard : operand_not(guard));
    return reason;
}

// Whether the edge from predecessor `p` of `node` lies in the region.
static bool is_inner_edge(const Lifter *lifter, const Node *node, unsigned p) {
    return region_index(&lifter->region, node->predecessors[p]->block) >= 0;
}

static Reason compute_reached(Lifter *lifter, Memo *memo) {
    const Node *node = memo->subject;
    unsigned index = (unsigned)region_index(&lifter->region, node->block), trip = memo->trip;
    memo->early = operand_integer(index == 0 && trip == 0);
    if (index == 0 && trip-- == 0)
        return LEGAL;
    if (index > 0) {
        unsigned join = (unsigned)region_index(&lifter->region, node->dominator->block);
        while (join < index)
            join = lifter->joins[join];
        if (join == index)
            return recall_operand(lifter, node->dominator, trip, compute_reached, &memo->early);
    }
    for (unsigned p = 0; p < node->predecessor_count; p++) {
        if (!is_inner_edge(lifter, node, p))
            continue;
        Operand edge;
        Reason reason = lift_edge(lifter, node->predecessors[p], node->block, trip, &edge);
        if (reason)
            return reason;
        memo->early = build_or(slice_builder(lifter->slice), memo->early, edge);
    }
    return LEGAL;
}

// Values

static Type type_of(const Lifter *lifter, RegId reg) {
    return ir_register(lifter->analyses->function, reg)->type;
}

// Early values are plain registers, so that they can stand anywhere.
static Operand select_early(Lifter *lifter, Type type, Operand predicate, Operand a, Operand b) {
    const Builder *builder = slice_builder(lifter->slice);
    Operand selected = build_select(builder, type, predicate, a, b);
    return selected.kind == OPERAND_REGISTER && !selected.negated
               ? selected
               : build_copy(builder, type, selected);
}

static Reason lift_merge(Lifter *lifter, const Value *merge, unsigned trip, Operand *early) {
    const Node *node = merge->node;
    early->kind = OPERAND_NONE;
    for (unsigned p = 0; p < node->predecessor_count; p++) {
        if (!is_inner_edge(lifter, node, p))
            continue;
        Operand input, edge;
        Reason reason = recall_operand(lifter, merge->inputs[p], trip, compute_value, &input);
        if (reason)
            return reason;
        if (early->kind != OPERAND_NONE && !operand_equal(early, &input)) {
            reason = lift_edge(lifter, node->predecessors[p], node->block, trip, &edge);
            if (reason)
                return reason;
            input = select_early(lifter, type_of(lifter, merge->reg), edge, input, *early);
        }
        *early = input;
    }
    return LEGAL;
}

static Reason lift_result(Lifter *lifter, const Value *value, unsigned trip, Operand *early) {
    const Instr *instr = value->instr;
    if (access_waits(instr) && lifter->policy != LIFT_ALL_LOADS)
        return REASON_DEPENDS_ON_LOAD;
    // A copy costs nothing to see through, which lets equal work be found.
    if (value_made_by(value, OP_MOV) && instr->operand_count == 2 && !ir_is_fragile(instr)) {
        const Operand *source = &instr->operands[1];
        if (source->kind == OPERAND_REGISTER && source->form == FORM_PLAIN && !source->negated &&
            type_of(lifter, source->reg) == type_of(lifter, value->reg))
            return recall_operand(lifter, source->value, trip, compute_value, early);
    }
    const Memo *memo = recall(lifter, instr, trip, compute_instr);
    if (memo->reason)
        return memo->reason;
    FOR_EACH_WRITE (result, instr)
        if (result->value == value)
            *early = operand_register(memo->copy->operands[result - instr->operands].reg);
    if (!value->previous)
        return LEGAL;
    Operand guard, previous;
    Reason reason = lift_operand(lifter, &instr->guard, trip, &guard);
    if (!reason)
        reason = recall_operand(lifter, value->previous, trip, compute_value, &previous);
    if (!reason)
        *early = select_early(lifter, type_of(lifter, value->reg), guard, *early, previous);
    return reason;
}

static Reason compute_value(Lifter *lifter, Memo *memo) {
    const Value *value = memo->subject;
    if (value->instr && g_hash_table_contains(lifter->positions, value->instr))
        return lift_result(lifter, value, memo->trip, &memo->early);
    int index = value->kind == VALUE_MERGE ? region_index(&lifter->region, value->node->block) : -1;
    if (index > 0 || (index == 0 && memo->trip > 0))
        return lift_merge(lifter, value, memo->trip - (index == 0), &memo->early);
    // It reaches the region from before, so its register holds it at the start.
    memo->early = operand_register(value->reg);
    return LEGAL;
}

// Instructions

// A call has every effect, for want of knowing better, so that is asked first.
static Reason name_obstacle(const Instr *instr) {
    if (instr->effects & EFFECT_OPAQUE)
        return REASON_OPAQUE;
    if (is_fence(instr))
        return REASON_ORDERED;
    return REASON_SIDE_EFFECT;
}

static Reason check_movable(const Instr *instr) {
    bool is_matrix_load = (instr->effects & EFFECT_READS) && (instr->effects & EFFECT_ALIGNED);
    unsigned allowed = EFFECT_READS | (is_matrix_load ? EFFECT_WARP | EFFECT_ALIGNED : 0);
    if (instr->effects & ~allowed)
        return name_obstacle(instr);
    if (ir_is_fragile(instr))
        return REASON_CONTRACTION;
    if (ir_has_slow_path(instr))
        return REASON_SLOW_PATH;
    return LEGAL;
}

static Operand lift_address(Lifter *lifter, const Instr *access) {
    Operand early;
    return ir_address(access) && !lift_operand(lifter, ir_address(access), 0, &early)
               ? early
               : (Operand){.kind = OPERAND_NONE};
}

// Narrows `*safe` to where the two accesses do not overlap.
static Reason require_disjoint(Lifter *lifter, const Instr *writer, const Instr *load,
                               Operand *safe) {
    if (!apart_is_testable(load, writer))
        return REASON_MAY_ALIAS;
    Operand from = lift_address(lifter, load), to = lift_address(lifter, writer);
    Operand apart = apart_accesses(lifter->slice, load, from, writer, to);
    if (apart.kind == OPERAND_NONE || (apart.kind == OPERAND_INTEGER && !apart.number))
        return REASON_MAY_ALIAS;
    if (apart.kind == OPERAND_INTEGER)
        return LEGAL;
    if (!safe)
        return REASON_MAY_ALIAS;
    *safe = build_and(slice_builder(lifter->slice), *safe, apart);
    return LEGAL;
}

// Whether the load may pass all that comes before it; `safe` may be NULL.
static Reason check_obstacles(Lifter *lifter, const Instr *load, unsigned trip, Operand *safe) {
    unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(lifter->positions, load));
    if (load->mnemonic->space == SPACE_PARAM)
        return LEGAL;
    bool crosses_fence = false;
    for (unsigned i = 0; i < lifter->obstacles->len; i++) {
        Obstacle obstacle = g_array_index(lifter->obstacles, Obstacle, i);
        if (trip == 0 && obstacle.position > position)
            break;
        if (is_fence(obstacle.instr) && !lifter->fence_check)
            return name_obstacle(obstacle.instr);
        if (access_may_take_lock(obstacle.instr) && !access_is_read_only(load))
            return REASON_ORDERED;
        crosses_fence |= is_fence(obstacle.instr);
        if (i >= MOST_WRITERS)
            return REASON_TOO_LONG;
        if (!aliases_may_write(analyses_aliases(lifter->analyses), obstacle.instr, load))
            continue;
        if (trip > 0)
            return REASON_MAY_ALIAS;
        Reason reason = require_disjoint(lifter, obstacle.instr, load, safe);
        if (reason)
            return reason;
    }
    return crosses_fence ? lifter->fence_check(lifter->analyses, &lifter->region, load) : LEGAL;
}

static bool warp_is_whole(Lifter *lifter) {
    return uniform_arrival(analyses_uniformity(lifter->analyses, ACROSS_WARP),
                           lifter->region.nodes[0]);
}

// Under which predicate a load may run early.
static Reason lift_load_guard(Lifter *lifter, const Instr *load, unsigned trip, Operand *guard) {
    Analyses *analyses = lifter->analyses;
    // Ranges hold on every path through a trip, but only in trips that happen.
    bool anywhere = load->mnemonic->space != SPACE_GLOBAL &&
                    ranges_prove_in_bounds(analyses_ranges(analyses), load) &&
                    (!(load->effects & EFFECT_ALIGNED) || warp_is_whole(lifter));
    const Node *node = anywhere ? lifter->region.nodes[0] : cfg_node(analyses->cfg, load->block);
    bool fixed_address =
        ir_address(load)->kind == OPERAND_SYMBOL && !(load->effects & EFFECT_ALIGNED);
    Reason reason =
        recall_operand(lifter, node, anywhere && fixed_address ? 0 : trip, compute_reached, guard);
    if (reason || anywhere || !ir_is_guarded(load))
        return reason;
    Operand own;
    reason = lift_operand(lifter, &load->guard, trip, &own);
    if (!reason)
        *guard = build_and(slice_builder(lifter->slice), *guard, own);
    return reason;
}

// ptxas puts a branch round a guarded matrix load, so an idle warp reads the start of the array.
static bool divert_matrix_load(Lifter *lifter, const Instr *load, Operand *address, Operand guard) {
    const Symbol *array = access_variable(analyses_aliases(lifter->analyses), load);
    if (load->opcode != OP_LDMATRIX || load->mnemonic->space != SPACE_SHARED || !array ||
        array->space != SPACE_SHARED || array->bytes < MATRIX_ROW_BYTES ||
        array->align < MATRIX_ROW_BYTES || address->kind != OPERAND_REGISTER ||
        !warp_is_whole(lifter))
        return false;
    const Builder *builder = slice_builder(lifter->slice);
    Type type = type_of(lifter, address->reg);
    Operand start = {.kind = OPERAND_SYMBOL, .symbol = array},
            wanted = operand_register(address->reg);
    if (address->number)
        wanted = BUILD_RESULT(builder, type, type_bits(type) == 64 ? "add.s64" : "add.s32", wanted,
                              operand_integer(address->number));
    address->reg = build_select(builder, type, guard, wanted, build_copy(builder, type, start)).reg;
    address->number = 0;
    return true;
}

static Reason copy_instr(Lifter *lifter, const Instr *instr, unsigned trip, Operand *safe,
                         const Instr **copy) {
    Reason reason = check_movable(instr);
    if (reason)
        return reason;
    Instr *made = ir_instr_copy(lifter->analyses->function, instr);
    made->guard = (Operand){.kind = OPERAND_NONE};
    for (unsigned i = 0; i < instr->operand_count && !reason; i++)
        if (!instr->operands[i].written)
            reason = lift_operand(lifter, &instr->operands[i], trip, &made->operands[i]);
    if (!reason && (instr->effects & EFFECT_READS)) {
        Operand guard = operand_integer(1);
        reason = check_obstacles(lifter, instr, trip, safe);
        if (!reason)
            reason = lift_load_guard(lifter, instr, trip, &guard);
        if (!reason && guard.kind == OPERAND_INTEGER && !guard.number)
            guard = build_copy(slice_builder(lifter->slice), TYPE_PRED, guard);
        if (!reason && guard.kind == OPERAND_REGISTER &&
            !divert_matrix_load(lifter, instr, (Operand *)ir_address(made), guard))
            made->guard = operand_plain(guard);
    }
    if (reason)
        return reason;
    *copy = slice_add(lifter->slice, made);
    Moved moved = {(Instr *)instr, *copy};
    if (trip == 0)
        g_array_append_val(lifter->moved, moved);
    return LEGAL;
}

static Reason compute_instr(Lifter *lifter, Memo *memo) {
    return copy_instr(lifter, memo->subject, memo->trip, NULL, &memo->copy);
}

Reason lift_instr(Lifter *lifter, Instr *instr, unsigned trip, const Instr **copy) {
    const Memo *memo = recall(lifter, instr, trip, compute_instr);
    *copy = memo->copy;
    return memo->reason;
}

Reason lift_load_checked(Lifter *lifter, Instr *load, const Instr **copy, Operand *safe) {
    Operand narrowed = *safe;
    Reason reason = copy_instr(lifter, load, 0, &narrowed, copy);
    if (!reason)
        *safe = narrowed;
    return reason;
}

Instr *lift_replace(Function *function, Instr *original, const Instr *copy) {
    Builder builder = build_before(function, original);
    Instr *before = original->previous;
    Block *block = original->block;
    // The guard is copied first, since one of the results may be the guard.
    Operand guard = original->guard;
    if (ir_is_guarded(original))
        guard = build_copy(&builder, TYPE_PRED, guard);
    FOR_EACH_WRITE (result, original)
        build_move(&builder, result->reg, copy->operands[result - original->operands])->guard =
            guard;
    ir_remove(original);
    return before ? before->next : block->first;
}

void lifter_replace_originals(Lifter *lifter, Region *region) {
    for (unsigned i = 0; i < lifter->moved->len; i++) {
        Moved moved = g_array_index(lifter->moved, Moved, i);
        if (!moved.original->block || moved.original->opcode == OP_MOV ||
            !slice_is_kept(lifter->slice, moved.copy))
            continue;
        Instr *first = lift_replace(lifter->analyses->function, moved.original, moved.copy);
        if (region->start == moved.original)
            region->start = first;
    }
}

void lifter_emit(Lifter *lifter, const Region *region) {
    Builder at = {lifter->analyses->function, region->nodes[0]->block, region->start, NULL};
    slice_emit(lifter->slice, &at);
}

void lifter_commit(Lifter *lifter, Region *region) {
    lifter_emit(lifter, region);
    lifter_replace_originals(lifter, region);
}
