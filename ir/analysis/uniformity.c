// Starts from "all is uniform" and spreads the exceptions along uses and control dependences.
#include "ir/analysis/uniformity.h"

#include "ir/analysis/affine.h"
#include "ir/special.h"

#include <string.h>

enum { WARP_SIZE = 32, WARP_SHIFT = 5, EXIT_DEPTH = 1 };

typedef struct {
    bool branch_varies;
    bool joins_varying; // its merges have been marked
    // Some threads may be elsewhere until the post-dominator of this depth; 0 if none are.
    unsigned apart_until;
    unsigned depth; // in the post-dominator tree
} NodeState;

struct Uniformity {
    const Function *function;
    const Cfg *cfg;
    const Values *values;
    Across across;
    bool whole_rows; // a warp shares %tid.y, %tid.z and %tid.x / 32
    bool *varies;    // by value
    const Instr **cause;
    NodeState *nodes;
    const Value **pending; // all that vary, in the order in which that was found
    unsigned pending_count;
};

static void vary(Uniformity *uniformity, Value *value, const Instr *cause) {
    if (uniformity->varies[value->id] || (uniformity->across != ACROSS_BLOCK && value->instr &&
                                          (value->instr->flags & INSTR_UNIFORM)))
        return;
    uniformity->varies[value->id] = true;
    uniformity->cause[value->id] = cause;
    uniformity->pending[uniformity->pending_count++] = value;
}

static void vary_results(Uniformity *uniformity, const Instr *instr, const Instr *cause) {
    FOR_EACH_WRITE (operand, instr)
        vary(uniformity, operand->value, cause);
}

static bool is_special(const Operand *operand, const char *name) {
    operand = value_source(operand);
    return operand->kind == OPERAND_NAME && !strcmp(operand->text, name);
}

// Whether it is %tid.x or, with `may_add`, that plus a multiple of 32 which the warp shares. Only
// its lowest five bits then differ between lanes.
static bool counts_lanes(const Uniformity *uniformity, const Operand *operand, unsigned bits,
                         bool may_add) {
    Affine sum = affine_of(&(AffineScope){.function = uniformity->function}, operand, bits);
    unsigned lanes = 0;
    for (const AffineTerm *term = sum.terms; term < sum.terms + sum.count; term++)
        if (term->coefficient == 1 && term->operand.kind == OPERAND_NAME &&
            is_special(&term->operand, "%tid.x"))
            lanes++;
        else if (term->operand.kind != OPERAND_NAME || term->coefficient % WARP_SIZE ||
                 !uniform_operand(uniformity, &term->operand))
            return false;
    return lanes == 1 && sum.constant % WARP_SIZE == 0 &&
           (may_add || (sum.count == 1 && !sum.constant));
}

// Whether the instruction shifts, masks or divides away all that differs between lanes.
static bool drops_lane_bits(const Uniformity *uniformity, const Instr *instr,
                            const Operand *operand) {
    Opcode opcode = instr->opcode;
    Type type = instr->mnemonic->type;
    int64_t number;
    if ((opcode != OP_SHR && opcode != OP_AND && opcode != OP_DIV) || !type_is_integer(type) ||
        instr->operand_count != 3 || (operand->slot != 1 && opcode != OP_AND) ||
        !value_constant(&instr->operands[3 - operand->slot], &number) ||
        (opcode == OP_SHR ? (uint32_t)number < WARP_SHIFT : number % WARP_SIZE != 0))
        return false;
    // A negative quotient is rounded up, which parts a warp's first lane from the rest.
    return counts_lanes(uniformity, operand, type_bits(type),
                        opcode != OP_DIV || !type_is_signed(type));
}

static bool names_whole_warp(const Instr *instr) {
    int64_t mask;
    return value_constant(&instr->operands[instr->operand_count - 1], &mask) &&
           (uint32_t)mask == UINT32_MAX;
}

// Whether the lanes that take part get one result, whatever each puts in.
static bool pools_lanes(const Instr *instr) {
    return opcode_result(instr->opcode) == RESULT_UNIFORM ||
           (instr->opcode == OP_MATCH && mnemonic_has(instr->mnemonic, "all"));
}

// Whether the result is the same across the warp whatever `operand` holds.
static bool hides(const Uniformity *uniformity, const Instr *instr, const Operand *operand) {
    if (operand == &instr->guard || operand->written)
        return false;
    if (instr->effects & EFFECT_BARRIER)
        return true;
    if (uniformity->across == ACROSS_BLOCK)
        return false;
    if (instr->opcode == OP_SHFL)
        return operand->slot == 1;
    return pools_lanes(instr) ||
           (uniformity->whole_rows && drops_lane_bits(uniformity, instr, operand));
}

// Whether all lanes that name one lane get its value. One beyond the clamp would keep its own.
static bool is_broadcast(const Instr *instr) {
    enum { LANE_BITS = WARP_SIZE - 1, SEGMENT_BITS = LANE_BITS << 8 };
    if (instr->opcode != OP_SHFL || (~instr->mnemonic->modifiers & (MOD_IDX | MOD_SYNC)))
        return false;
    // Counted from the end, since the result may be a pair.
    const Operand *mask = &instr->operands[instr->operand_count - 1];
    int64_t clamp, lane;
    if (!value_constant(mask - 2, &lane))
        lane = LANE_BITS;
    return value_constant(mask - 1, &clamp) && !(clamp & SEGMENT_BITS) &&
           (lane & LANE_BITS) <= (clamp & LANE_BITS);
}

static bool starts_varying(const Uniformity *uniformity, const Instr *instr) {
    if (instr->effects & EFFECT_BARRIER)
        return instr->operand_count > 3; // it has a thread count
    if (instr->effects & (EFFECT_STAYS | EFFECT_OPAQUE))
        return true;
    if (instr->effects & EFFECT_WARP)
        return uniformity->across == ACROSS_BLOCK || !instr->operand_count ||
               !(pools_lanes(instr) || is_broadcast(instr)) || !names_whole_warp(instr);
    Space space = instr->mnemonic->space;
    if (opcode_result(instr->opcode) == RESULT_VARIES ||
        (instr->opcode == OP_LD && (space == SPACE_LOCAL || space == SPACE_GENERIC)))
        return true;
    for (unsigned i = 0; i < instr->operand_count; i++) {
        const Operand *operand = &instr->operands[i];
        if (operand->kind == OPERAND_NAME && !uniform_operand(uniformity, operand) &&
            !hides(uniformity, instr, operand))
            return true;
    }
    return false;
}

// Whether threads that execute it at different times may get different results.
static bool depends_on_timing(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    return instr->effects && mnemonic->space != SPACE_PARAM && mnemonic->space != SPACE_CONST &&
           !(mnemonic->modifiers & MOD_NC);
}

static void vary_merges(Uniformity *uniformity, const Node *node, const Instr *branch) {
    if (uniformity->nodes[node->index].joins_varying)
        return;
    uniformity->nodes[node->index].joins_varying = true;
    for (Value *merge = uniformity->values->merges[node->index]; merge; merge = merge->next_merge)
        vary(uniformity, merge, branch);
}

static void set_apart(Uniformity *uniformity, const Node *node, unsigned until,
                      const Instr *cause) {
    uniformity->nodes[node->index].apart_until = until;
    vary_merges(uniformity, node, cause);
    FOR_EACH_INSTR (instr, node->block)
        if (depends_on_timing(instr))
            vary_results(uniformity, instr, cause);
}

static bool has_aligned_instr(const Block *block) {
    FOR_EACH_INSTR (instr, block)
        if ((instr->effects & EFFECT_ALIGNED) && !ir_is_guarded(instr))
            return true;
    return false;
}

bool uniform_by_contract(const Cfg *cfg, const Node *node) {
    if (!node->block->taken)
        return false;
    FOR_EACH_SUCCESSOR (edge, node->block) {
        // Lanes may leave a loop in different trips, and wait for each other outside it.
        const Node *next = cfg_node(cfg, *edge);
        if (next->predecessor_count == 1 && next->loop == node->loop &&
            next != node->post_dominator && has_aligned_instr(*edge))
            return true;
    }
    return false;
}

static void split_at(Uniformity *uniformity, const Node *node) {
    NodeState *state = &uniformity->nodes[node->index];
    if (state->branch_varies ||
        (uniformity->across != ACROSS_BLOCK && uniform_by_contract(uniformity->cfg, node)))
        return;
    state->branch_varies = true;
    const Instr *branch = node->block->last;
    const Node *join = node->post_dominator;
    unsigned until = join ? uniformity->nodes[join->index].depth : EXIT_DEPTH;
    if (join)
        vary_merges(uniformity, join, branch);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    for (; node; node = reached->len ? g_ptr_array_steal_index(reached, reached->len - 1) : NULL)
        FOR_EACH_SUCCESSOR (edge, node->block) {
            Node *next = cfg_node(uniformity->cfg, *edge);
            unsigned apart_until = uniformity->nodes[next->index].apart_until;
            if (next == join || (apart_until && apart_until <= until))
                continue;
            g_ptr_array_add(reached, next);
            set_apart(uniformity, next, until, branch);
        }
}

static void spread(Uniformity *uniformity, const Value *value) {
    const Instr *cause = uniformity->cause[value->id];
    for (const Use *use = value->uses; use; use = use->next)
        if (use->merge)
            vary(uniformity, use->merge, cause);
        else if (use->instr->effects & EFFECT_TERMINATES)
            split_at(uniformity, cfg_node(uniformity->cfg, use->instr->block));
        else if (use->operand->written)
            vary(uniformity, use->operand->value, cause);
        else if (!hides(uniformity, use->instr, use->operand))
            vary_results(uniformity, use->instr, cause);
}

static void measure_depths(Uniformity *uniformity) {
    const Cfg *cfg = uniformity->cfg;
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        Node *up = node;
        for (; up && !uniformity->nodes[up->index].depth; up = up->post_dominator)
            g_ptr_array_add(path, up);
        unsigned depth = up ? uniformity->nodes[up->index].depth : EXIT_DEPTH;
        while (path->len) {
            const Node *below = g_ptr_array_steal_index(path, path->len - 1);
            uniformity->nodes[below->index].depth = ++depth;
        }
    }
}

Uniformity *uniformity_new(const Function *function, const Cfg *cfg, const Values *values,
                           const Waits *waits, Across across) {
    const unsigned *shape = function->bounds.required_threads;
    bool fixed_rows = shape[0] && (shape[0] % WARP_SIZE == 0 || (shape[1] <= 1 && shape[2] <= 1));
    Uniformity *uniformity = g_new(Uniformity, 1);
    *uniformity = (Uniformity){
        .function = function,
        .cfg = cfg,
        .values = values,
        .across = across,
        .whole_rows = across == ACROSS_USUAL_WARP || (across == ACROSS_WARP && fixed_rows),
        .varies = g_new0(bool, values->all->len),
        .cause = g_new0(const Instr *, values->all->len),
        .nodes = g_new0(NodeState, cfg->count),
        .pending = g_new(const Value *, values->all->len),
    };
    measure_depths(uniformity);
    FOR_EACH_IN (Value, value, values->all)
        if (value->kind == VALUE_INITIAL ||
            (value->instr && starts_varying(uniformity, value->instr)))
            vary(uniformity, value, value->instr);
    // Threads that have waited for each other need never meet again.
    const Instr *wait = NULL;
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        if (waits_reach(waits, node)) {
            wait = wait ? wait : node->block->last;
            set_apart(uniformity, node, EXIT_DEPTH, wait);
        }
    // First in, first out: outer branches tend to come first, which saves walking blocks again.
    for (unsigned i = 0; i < uniformity->pending_count; i++)
        spread(uniformity, uniformity->pending[i]);
    return uniformity;
}

void uniformity_free(Uniformity *uniformity) {
    if (!uniformity)
        return;
    g_free(uniformity->varies);
    g_free(uniformity->cause);
    g_free(uniformity->nodes);
    g_free(uniformity->pending);
    g_free(uniformity);
}

bool uniform_operand(const Uniformity *uniformity, const Operand *operand) {
    if (operand->kind == OPERAND_REGISTER)
        return !uniformity->varies[operand->value->id];
    if (operand->kind != OPERAND_NAME)
        return true;
    const SpecialRegister *special = special_register(operand->text);
    return special &&
           (special->same_in_block || (uniformity->whole_rows && (is_special(operand, "%tid.y") ||
                                                                  is_special(operand, "%tid.z"))));
}

bool uniform_branch(const Uniformity *uniformity, const Node *node) {
    return !uniformity->nodes[node->index].branch_varies;
}

bool uniform_arrival(const Uniformity *uniformity, const Node *node) {
    if (uniformity->across != ACROSS_BLOCK && has_aligned_instr(node->block))
        return true;
    return uniformity->function->is_kernel && !uniformity->nodes[node->index].apart_until;
}

const Instr *uniformity_cause(const Uniformity *uniformity, const Operand *operand) {
    return operand->kind == OPERAND_REGISTER ? uniformity->cause[operand->value->id] : NULL;
}
