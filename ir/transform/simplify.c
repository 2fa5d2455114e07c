#include "ir/transform/simplify.h"

#include "ir/analysis/computations.h"
#include "ir/analysis/float_inputs.h"
#include "ir/analysis/premises.h"
#include "ir/transform/rules.h"

// ptxas shares distant work itself where that is worth a register.
enum { FARTHEST_SHARED = 32 }; // in values
enum { MOST_CONSEQUENCES = 256 };

typedef enum {
    CONSTANT_UNKNOWN,
    CONSTANT_LITERAL, // a mov sets it
    CONSTANT_MERGED,  // it is the same on every edge that can be taken
    CONSTANT_TESTED,  // a branch has shown it
} Certainty;

typedef struct {
    Certainty certainty;
    const Node *scope; // it holds in what this dominates
    int64_t number;
    const Value *shadowed; // what the register held before
} ValueState;

typedef struct {
    bool unreachable;
    const Block *abandoned; // where its branch went before it was folded
} NodeState;

typedef struct {
    Function *function;
    const Node *node;
    ValueState *values;   // by Value.id
    NodeState *nodes;     // by Node.index
    const Value **latest; // by register: the top of its chain of `shadowed` values
    // These are NULL if nothing has been copied.
    Premises *premises;
    bool *feeds_floats;
    GHashTable *computations;
    Simplified result;
} Walk;

static void note(Walk *walk, Simplified change) {
    walk->result = MAX(walk->result, change);
}

static Type type_of(const Walk *walk, const Operand *operand) {
    return ir_register(walk->function, operand->reg)->type;
}

static bool in_copy(const Walk *walk) {
    return walk->node->block->copied;
}

static bool is_sealed(const Instr *instr) {
    bool is_veil = instr->opcode == OP_XOR && (instr->flags & INSTR_ADDED) &&
                   instr->mnemonic->type != TYPE_PRED;
    return (instr->flags & (INSTR_FRAGILE | INSTR_UNIFORM)) || (instr->effects & EFFECT_OPAQUE) ||
           is_veil || computes_on_floats(instr);
}

// The instruction that alone gives a register operand its value, if that may be read through.
static const Instr *open_definition(void *data G_GNUC_UNUSED, const Operand *operand) {
    const Instr *instr = operand->value->instr;
    return instr && !ir_is_guarded(instr) && !is_sealed(instr) ? instr : NULL;
}

// Plans name a loop by its first instruction, which must therefore keep its uses.
static bool names_loop(const Value *value) {
    const Node *node = value->node;
    return node->loop && node->loop->header == node && value->instr &&
           node->block->first == value->instr;
}

// What registers hold

static const Value *latest_value(Walk *walk, RegId reg) {
    const Value **latest = &walk->latest[reg];
    while (*latest && !cfg_dominates((*latest)->node, walk->node))
        *latest = walk->values[(*latest)->id].shadowed;
    return *latest;
}

static void define(Walk *walk, const Value *value) {
    walk->values[value->id].shadowed = latest_value(walk, value->reg);
    walk->latest[value->reg] = value;
}

static bool is_still_held(Walk *walk, const Value *value) {
    return latest_value(walk, value->reg) == value;
}

// Constants

static Certainty certainty_of(const Walk *walk, const Value *value) {
    const ValueState *state = &walk->values[value->id];
    return state->certainty && cfg_dominates(state->scope, walk->node) ? state->certainty
                                                                       : CONSTANT_UNKNOWN;
}

static void set_constant(Walk *walk, const Value *value, Certainty certainty, int64_t number) {
    ValueState *state = &walk->values[value->id];
    *state = (ValueState){certainty, walk->node, number, state->shadowed};
}

// Of a register that an instruction of the present block reads.
static bool find_constant(const Walk *walk, const Operand *operand, bool feeds_floats,
                          int64_t *number) {
    Certainty certainty = certainty_of(walk, operand->value);
    *number = walk->values[operand->value->id].number ^ -(int64_t)operand->negated;
    // The fence has allowed for the constants that the code sets, but not for those that it tests.
    Certainty weakest = !in_copy(walk)                                        ? CONSTANT_LITERAL
                        : feeds_floats && type_of(walk, operand) != TYPE_PRED ? CONSTANT_MERGED
                                                                              : CONSTANT_TESTED;
    return certainty && certainty <= weakest;
}

static bool may_arrive_from(const Walk *walk, const Node *from) {
    const NodeState *state = &walk->nodes[from->index];
    return !state->unreachable && state->abandoned != walk->node->block;
}

static void merge_constants(Walk *walk, const Value *merge) {
    const ValueState *common = NULL;
    for (unsigned p = 0; p < walk->node->predecessor_count; p++) {
        const ValueState *input = &walk->values[merge->inputs[p]->id];
        if (merge->inputs[p] == merge || !may_arrive_from(walk, walk->node->predecessors[p]))
            continue;
        if (!input->certainty || input->certainty == CONSTANT_TESTED ||
            (common && common->number != input->number))
            return;
        common = input;
    }
    if (common)
        set_constant(walk, merge, CONSTANT_MERGED, common->number);
}

// What a branch has shown

typedef struct {
    const Operand *operand;
    int64_t number;
} Equation;

// Finds at most two equations that follow from the result of `instr` being `number`.
static unsigned trace_result(Walk *walk, const Instr *instr, int64_t number, Equation *found) {
    const Operand *in = instr->operands;
    // A lane is among those that it asks.
    if (instr->opcode == OP_VOTE && mnemonic_has(instr->mnemonic, number ? "all" : "any")) {
        found[0] = (Equation){&in[1], number};
        return 1;
    }
    if (!rules_cover(walk->function, instr))
        return 0;
    if (instr->opcode == OP_MOV || instr->opcode == OP_NOT) {
        found[0] = (Equation){&in[1], instr->opcode == OP_NOT ? ~number : number};
        return 1;
    }
    if ((instr->opcode == OP_AND && number == -1) || (instr->opcode == OP_OR && number == 0)) {
        found[0] = (Equation){&in[1], number};
        found[1] = (Equation){&in[2], number};
        return 2;
    }
    Comparison test;
    if (instr->opcode != OP_SETP || !condition_of_setp(instr, number != 0, &test))
        return 0;
    premises_add(walk->premises, test);
    found[0] = (Equation){test.left, rules_constant(test.right->number, type_bits(test.type))};
    return test.compare == COMPARE_EQ && test.right->kind == OPERAND_INTEGER;
}

static void learn(Walk *walk, const Operand *predicate, bool sense) {
    Equation equations[MOST_CONSEQUENCES] = {{predicate, -(int64_t)sense}};
    for (unsigned next = 0, count = 1; next < count; next++) {
        const Operand *operand = equations[next].operand;
        if (operand->kind != OPERAND_REGISTER || certainty_of(walk, operand->value))
            continue;
        int64_t number = equations[next].number ^ -(int64_t)operand->negated;
        set_constant(walk, operand->value, CONSTANT_TESTED, number);
        const Instr *instr = open_definition(NULL, operand);
        if (instr && count + 2 <= MOST_CONSEQUENCES)
            count += trace_result(walk, instr, number, equations + count);
    }
}

// False if the block can no longer be reached.
static bool enter(Walk *walk, const Node *node) {
    walk->node = node;
    unsigned entries = 0, open_entries = 0;
    for (unsigned p = 0; p < node->predecessor_count; p++)
        if (!cfg_dominates(node, node->predecessors[p])) {
            entries++;
            open_entries += may_arrive_from(walk, node->predecessors[p]);
        }
    if (entries && (!open_entries || walk->nodes[node->dominator->index].unreachable))
        return false;
    if (!walk->premises)
        return true;
    premises_enter(walk->premises, node);
    // A sole entry comes from the dominator.
    const Block *from = entries == 1 ? node->dominator->block : NULL;
    if (from && !from->table && ir_terminator(from))
        learn(walk, &from->last->guard, from->taken == node->block);
    return true;
}

// Rewriting

// Makes an operand name the register that it is a copy or, for a predicate, a negation of.
static void read_through(Walk *walk, Operand *operand) {
    const Instr *instr = open_definition(NULL, operand);
    bool is_predicate = type_of(walk, operand) == TYPE_PRED;
    if (!instr || !(is_predicate || in_copy(walk)) || names_loop(operand->value) ||
        !(instr->opcode == OP_MOV || (instr->opcode == OP_NOT && is_predicate)) ||
        !rules_cover(walk->function, instr))
        return;
    const Operand *source = &instr->operands[1];
    if (source->kind != OPERAND_REGISTER || !is_still_held(walk, source->value))
        return;
    operand->reg = source->reg;
    operand->value = source->value;
    operand->negated ^= source->negated != (instr->opcode == OP_NOT);
    note(walk, SIMPLIFIED_CODE);
}

static void substitute(Walk *walk, Instr *instr, Operand *source) {
    bool feeds_floats = walk->feeds_floats && walk->feeds_floats[instr->operands[0].value->id];
    bool divides = (instr->opcode == OP_DIV || instr->opcode == OP_REM) && source->slot == 2;
    int64_t number;
    if (!find_constant(walk, source, feeds_floats, &number))
        read_through(walk, source);
    // The machine's division by zero need not be ptxas's.
    if (!find_constant(walk, source, feeds_floats, &number) || names_loop(source->value) ||
        (divides && !number))
        return;
    *source = (Operand){.kind = OPERAND_INTEGER, .slot = source->slot, .number = number};
    note(walk, SIMPLIFIED_CODE);
}

static void make_move(Walk *walk, Instr *instr, Operand source) {
    rules_make_move(walk->function, instr, source);
    note(walk, SIMPLIFIED_CODE);
}

// Whether a product fuses may hang on a guard between it and its sum.
static bool guards_fragile_code(const Value *predicate) {
    for (const Use *use = predicate->uses; use; use = use->next)
        if (ir_is_fragile(use->instr) && use->operand == &use->instr->guard)
            return true;
    return false;
}

static void decide_comparison(Walk *walk, Instr *setp) {
    if (guards_fragile_code(setp->operands[0].value))
        return;
    Comparison test;
    for (int sense = 0; sense < 2; sense++)
        if (condition_of_setp(setp, sense, &test) && premises_imply(walk->premises, test)) {
            make_move(walk, setp, operand_integer(-sense));
            return;
        }
}

static bool may_stand_in(Walk *walk, const Instr *earlier, const Instr *instr) {
    FOR_EACH_READ (operand, earlier)
        if (operand->value != instr->operands[operand->slot].value)
            return false;
    const Value *shared = earlier->operands[0].value, *own = instr->operands[0].value;
    return own->id - shared->id <= FARTHEST_SHARED && shared->node->loop == own->node->loop &&
           is_still_held(walk, shared);
}

static void share_work(Walk *walk, Instr *instr) {
    const Instr *earlier = g_hash_table_lookup(walk->computations, instr);
    if (earlier && may_stand_in(walk, earlier, instr))
        make_move(walk, instr, earlier->operands[0]);
    else if (!ir_is_guarded(instr))
        g_hash_table_add(walk->computations, instr);
}

static void simplify_arithmetic(Walk *walk, Instr *instr) {
    for (unsigned slot = 1; slot < instr->operand_count; slot++)
        if (instr->operands[slot].kind == OPERAND_REGISTER)
            substitute(walk, instr, &instr->operands[slot]);
    while (rules_apply(walk->function, instr, in_copy(walk)) != NO_RULE)
        note(walk, SIMPLIFIED_CODE);
    if (in_copy(walk) && instr->opcode == OP_SETP)
        decide_comparison(walk, instr);
    if (in_copy(walk) && instr->opcode != OP_MOV)
        share_work(walk, instr);
    const Operand *result = instr->operands, *source = result + 1;
    if (instr->opcode == OP_MOV && !ir_is_guarded(instr) && source->kind == OPERAND_INTEGER)
        set_constant(walk, result->value, CONSTANT_LITERAL,
                     rules_constant(source->number, type_bits(type_of(walk, result))));
}

static void fold_branch(Walk *walk, Block *block, bool taken) {
    Block *target = taken ? block->taken : block->fallthrough;
    if (block->taken != block->fallthrough)
        walk->nodes[walk->node->index].abandoned = taken ? block->fallthrough : block->taken;
    build_jump(block, target);
    note(walk, SIMPLIFIED_EDGES);
}

// A register that a pass has made must keep a writer, even one that never runs.
static bool may_be_only_writer(const Walk *walk, const Instr *instr) {
    FOR_EACH_WRITE (result, instr)
        if (!ir_register(walk->function, result->reg)->declared_as &&
            result->value->previous->kind != VALUE_RESULT)
            return true;
    return false;
}

static void simplify_guard(Walk *walk, Instr *instr) {
    int64_t runs;
    if (!find_constant(walk, &instr->guard, false, &runs))
        read_through(walk, &instr->guard);
    if (!find_constant(walk, &instr->guard, false, &runs))
        return;
    if (instr->opcode == OP_BRA) {
        if (instr->block->fallthrough)
            fold_branch(walk, instr->block, runs);
    } else if (in_copy(walk) && !(instr->effects & EFFECT_TERMINATES) &&
               (runs || !may_be_only_writer(walk, instr))) {
        if (runs)
            instr->guard = (Operand){.kind = OPERAND_NONE};
        else
            ir_remove(instr);
        note(walk, SIMPLIFIED_CODE);
    }
}

static void simplify_instr(Walk *walk, Instr *instr) {
    if (instr->guard.kind == OPERAND_REGISTER)
        simplify_guard(walk, instr);
    if (!instr->block)
        return;
    Operand *address = (Operand *)ir_address(instr);
    if (address && address->kind == OPERAND_REGISTER)
        read_through(walk, address);
    if (rules_cover(walk->function, instr))
        simplify_arithmetic(walk, instr);
}

static void simplify_block(Walk *walk, const Values *values) {
    for (const Value *merge = values->merges[walk->node->index]; merge; merge = merge->next_merge) {
        define(walk, merge);
        merge_constants(walk, merge);
    }
    FOR_EACH_INSTR_SAFE (instr, walk->node->block) {
        if (!is_sealed(instr))
            simplify_instr(walk, instr);
        FOR_EACH_WRITE (result, instr)
            define(walk, result->value);
    }
}

static bool has_copies(const Function *function) {
    FOR_EACH_BLOCK (block, function)
        if (block->copied)
            return true;
    return false;
}

Simplified simplify(Analyses *analyses) {
    Function *function = analyses->function;
    const Cfg *cfg = analyses_cfg(analyses);
    const Values *values = analyses_values(analyses);
    Walk walk = {.function = function,
                 .values = g_new0(ValueState, values->all->len + 1),
                 .nodes = g_new0(NodeState, cfg->count),
                 .latest = g_new0(const Value *, function->registers->len)};
    if (has_copies(function)) {
        AffineScope scope = analyses_affine(analyses);
        scope.definition = open_definition;
        walk.premises = premises_new(scope);
        walk.feeds_floats = float_inputs_find(function, cfg, values);
        walk.computations = computations_new();
    }
    for (unsigned i = 0; i < cfg->count; i++)
        if (enter(&walk, cfg->preorder[i]))
            simplify_block(&walk, values);
        else
            walk.nodes[cfg->preorder[i]->index].unreachable = true;

    g_clear_pointer(&walk.computations, g_hash_table_unref);
    premises_free(walk.premises);
    g_free(walk.feeds_floats);
    g_free(walk.latest);
    g_free(walk.nodes);
    g_free(walk.values);
    if (walk.result)
        analyses_drop(analyses);
    return walk.result;
}
