#include "ir/analysis/values.h"

#include "ir/analysis/alias.h"
#include "ir/analysis/liveness.h"
#include "ir/arena.h"

enum { LONGEST_TRACE = 64 };

typedef struct Link {
    struct Link *next;
    const Node *node;
} Link;

typedef struct {
    Link *writers;
    bool needs_merges;
    Value *current;
} RegisterState;

// Restores a register's value on leaving the blocks that `scope` dominates.
typedef struct Undo {
    const struct Undo *earlier;
    const Node *scope;
    RegId reg;
    Value *value;
} Undo;

typedef struct {
    Values *values;
    const Cfg *cfg;
    struct obstack scratch;
    RegisterState *registers;
    const Undo *undo;
    unsigned value_count;
    int64_t work_left;
} Numbering;

static bool spend(Numbering *numbering, unsigned work) {
    return (numbering->work_left -= work) >= 0;
}

static void push_link(Numbering *numbering, Link **list, const Node *node) {
    Link link = {*list, node};
    *list = arena_copy(&numbering->scratch, &link, sizeof link);
}

// Most registers are written once, before all their reads, and need no merges.
static void find_writers(Numbering *numbering) {
    const Cfg *cfg = numbering->cfg;
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block) {
            FOR_EACH_READ (operand, instr) {
                RegisterState *state = &numbering->registers[operand->reg];
                state->needs_merges |=
                    !state->writers || !cfg_dominates(state->writers->node, node);
            }
            FOR_EACH_WRITE (operand, instr) {
                RegisterState *state = &numbering->registers[operand->reg];
                state->needs_merges |= state->writers || ir_keeps_old_value(instr);
                if (!state->writers || state->writers->node != node)
                    push_link(numbering, &state->writers, node);
            }
        }
}

// The header of the innermost loop round a node, other than one that the node heads; may be NULL.
static const Node *enclosing_header(const Node *node) {
    const Loop *loop = node->loop && node->loop->header == node ? node->loop->parent : node->loop;
    return loop ? loop->header : NULL;
}

// Dominance frontiers, less what iterating them finds anyway: a merge that a loop's header leads
// to is not listed for the blocks inside. That keeps the lists short in a nest.
static Link **find_frontiers(Numbering *numbering) {
    const Cfg *cfg = numbering->cfg;
    Link **frontier = ARENA_NEW(&numbering->scratch, Link *, cfg->count);
    const Node **visitor = ARENA_NEW(&numbering->scratch, const Node *, cfg->count);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        for (unsigned p = 0; p < node->predecessor_count; p++)
            for (const Node *up = node->predecessors[p];
                 up != node->dominator && visitor[up->index] != node && spend(numbering, 1);) {
                visitor[up->index] = node;
                const Node *header = enclosing_header(up);
                bool skips = header && header != node && header->index > node->dominator->index;
                if (!skips)
                    push_link(numbering, &frontier[up->index], node);
                up = skips ? header : up->dominator;
            }
    return frontier;
}

static void add_merge(Values *values, const Node *node, RegId reg) {
    Value merge = {.kind = VALUE_MERGE,
                   .reg = reg,
                   .node = node,
                   .next_merge = values->merges[node->index],
                   .inputs = ARENA_NEW(&values->arena, Value *, node->predecessor_count)};
    values->merges[node->index] = arena_copy(&values->arena, &merge, sizeof merge);
}

// Without `values`, it only spends the work.
static void place_merges(Numbering *numbering, RegId register_count) {
    Link **frontier = find_frontiers(numbering);
    RegId *merged = ARENA_NEW(&numbering->scratch, RegId, numbering->cfg->count);
    // A node comes once as a writer, and once for its merge.
    const Node **pending = ARENA_NEW(&numbering->scratch, const Node *, 2 * numbering->cfg->count);
    unsigned count = 0;
    for (RegId reg = 1; reg < register_count; reg++) {
        const RegisterState *state = &numbering->registers[reg];
        for (const Link *link = state->writers; link && state->needs_merges; link = link->next)
            pending[count++] = link->node;
        while (count) {
            const Node *source = pending[--count];
            for (const Link *link = frontier[source->index]; link && spend(numbering, 1);
                 link = link->next) {
                const Node *node = link->node;
                if (merged[node->index] == reg || !spend(numbering, node->predecessor_count))
                    continue;
                merged[node->index] = reg;
                pending[count++] = node;
                if (numbering->values)
                    add_merge(numbering->values, node, reg);
            }
        }
    }
}

static void find_merges(Numbering *numbering, const Function *function) {
    arena_init(&numbering->scratch);
    numbering->registers = ARENA_NEW(&numbering->scratch, RegisterState, function->registers->len);
    find_writers(numbering);
    place_merges(numbering, function->registers->len);
}

bool values_fit(const Function *function, const Cfg *cfg, int64_t most_work) {
    Numbering numbering = {.cfg = cfg, .work_left = most_work};
    find_merges(&numbering, function);
    arena_free(&numbering.scratch);
    return numbering.work_left >= 0;
}

// The array grows in large steps, and is cut to size at the end.
static inline Value *add_value(Numbering *numbering, Value *value) {
    GPtrArray *all = numbering->values->all;
    value->id = numbering->value_count++;
    if (value->id == all->len)
        g_ptr_array_set_size(all, (int)(2 * all->len));
    return all->pdata[value->id] = value;
}

static inline Value *current_value(Numbering *numbering, RegId reg) {
    RegisterState *state = &numbering->registers[reg];
    if (!state->current) {
        Value initial = {.kind = VALUE_INITIAL, .reg = reg, .node = numbering->cfg->nodes};
        state->current =
            add_value(numbering, arena_copy(&numbering->values->arena, &initial, sizeof initial));
    }
    return state->current;
}

static inline void define(Numbering *numbering, Value *value) {
    RegisterState *state = &numbering->registers[value->reg];
    if (state->needs_merges) {
        Undo undo = {numbering->undo, value->node, value->reg, state->current};
        numbering->undo = arena_copy(&numbering->scratch, &undo, sizeof undo);
    }
    state->current = add_value(numbering, value);
}

static void number_block(Numbering *numbering, const Node *node) {
    for (Value *merge = numbering->values->merges[node->index]; merge; merge = merge->next_merge)
        define(numbering, merge);
    FOR_EACH_INSTR (instr, node->block) {
        FOR_EACH_READ (operand, instr)
            operand->value = current_value(numbering, operand->reg);
        FOR_EACH_WRITE (operand, instr) {
            Value result = {
                .kind = VALUE_RESULT, .reg = operand->reg, .node = node, .instr = instr};
            if (ir_keeps_old_value(instr))
                result.previous = current_value(numbering, operand->reg);
            operand->value = arena_copy(&numbering->values->arena, &result, sizeof result);
            define(numbering, operand->value);
        }
    }
}

// Predecessors are in index order, so a block's edges into a successor are found by bisection.
static void feed_merges(Numbering *numbering, const Node *node, const Node *successor) {
    unsigned low = 0, high = successor->predecessor_count;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (successor->predecessors[middle]->index < node->index)
            low = middle + 1;
        else
            high = middle;
    }
    Value *first = numbering->values->merges[successor->index];
    for (; first && low < successor->predecessor_count && successor->predecessors[low] == node &&
           !first->inputs[low];
         low++)
        for (Value *merge = first; merge; merge = merge->next_merge)
            merge->inputs[low] = current_value(numbering, merge->reg);
}

static void number_blocks(Numbering *numbering) {
    const Cfg *cfg = numbering->cfg;
    for (unsigned i = 0; i < cfg->count; i++) {
        const Node *node = cfg->preorder[i];
        for (; numbering->undo && !cfg_dominates(numbering->undo->scope, node);
             numbering->undo = numbering->undo->earlier)
            numbering->registers[numbering->undo->reg].current = numbering->undo->value;
        number_block(numbering, node);
        FOR_EACH_SUCCESSOR (edge, node->block)
            feed_merges(numbering, node, cfg_node(cfg, *edge));
    }
}

Values *values_new(Function *function, const Cfg *cfg) {
    Values *values = g_new(Values, 1);
    arena_init(&values->arena);
    values->all = g_ptr_array_new();
    g_ptr_array_set_size(values->all, (int)function->registers->len);
    values->merges = ARENA_NEW(&values->arena, Value *, cfg->count);
    Numbering numbering = {.values = values, .cfg = cfg, .work_left = INT64_MAX};
    find_merges(&numbering, function);
    number_blocks(&numbering);
    g_ptr_array_set_size(values->all, (int)numbering.value_count);
    arena_free(&numbering.scratch);
    liveness_mark(values, cfg);
    return values;
}

void values_free(Values *values) {
    if (!values)
        return;
    g_ptr_array_unref(values->all);
    arena_free(&values->arena);
    g_free(values);
}

const Instr *value_made_by(const Value *value, Opcode opcode) {
    const Instr *instr = value ? value->instr : NULL;
    if (!instr || instr->opcode != opcode || ir_is_guarded(instr) || instr->effects ||
        instr->operands[0].form != FORM_PLAIN)
        return NULL;
    return instr;
}

bool value_is_temporary(const Value *value) {
    for (const Use *use = value->uses; use; use = use->next)
        if (use->merge || use->operand->written)
            return false;
    return true;
}

static const Instr *operand_made_by(const Operand *operand, Opcode opcode) {
    return operand->kind == OPERAND_REGISTER && !operand->negated
               ? value_made_by(operand->value, opcode)
               : NULL;
}

const Operand *value_source(const Operand *operand) {
    for (unsigned step = 0; step < LONGEST_TRACE; step++) {
        const Instr *move = operand_made_by(operand, OP_MOV);
        if (!move || move->operand_count != 2 || move->operands[1].form != FORM_PLAIN)
            break;
        operand = &move->operands[1];
    }
    return operand;
}

bool value_same(const Operand *a, const Operand *b) {
    a = value_source(a);
    b = value_source(b);
    return a->kind == OPERAND_REGISTER && b->kind == OPERAND_REGISTER && a->value == b->value;
}

bool value_constant(const Operand *operand, int64_t *number) {
    operand = value_source(operand);
    if (operand->kind != OPERAND_INTEGER)
        return false;
    *number = operand->number;
    return true;
}

bool value_is_integer_op(const Function *function, const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    if (instr->effects || !type_is_integer(mnemonic->type) || instr->operand_count < 2 ||
        (mnemonic->modifiers & ~(MOD_LO | MOD_WIDE)) || instr->operands[0].kind != OPERAND_REGISTER)
        return false;
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].form != FORM_PLAIN || instr->operands[i].kind == OPERAND_FLOAT)
            return false;
    unsigned bits = type_bits(mnemonic->type) * (mnemonic->modifiers & MOD_WIDE ? 2 : 1);
    return type_bits(ir_register(function, instr->operands[0].reg)->type) == bits;
}

static void add_once(const Value **values, unsigned *count, const Value *value) {
    for (unsigned i = 0; i < *count; i++)
        if (values[i] == value)
            return;
    if (*count < LONGEST_TRACE)
        values[(*count)++] = value;
}

// Whether `matches` accepts one of the nearest instructions that the value is made from.
static bool depends_on(const Value *value, bool (*matches)(const Instr *instr, const char *text),
                       const char *text) {
    const Value *reached[LONGEST_TRACE] = {value};
    for (unsigned next = 0, count = 1; next < count; next++) {
        const Instr *instr = reached[next]->instr;
        for (unsigned p = 0; reached[next]->inputs && p < reached[next]->node->predecessor_count;
             p++)
            add_once(reached, &count, reached[next]->inputs[p]);
        if (instr && matches(instr, text))
            return true;
        if (instr && !instr->effects)
            FOR_EACH_READ (operand, instr)
                add_once(reached, &count, operand->value);
    }
    return false;
}

static bool loads_data(const Instr *instr, const char *text G_GNUC_UNUSED) {
    return access_waits(instr);
}

bool value_depends_on_name(const Value *value, const char *prefix) {
    return depends_on(value, ir_reads_name, prefix);
}

bool value_depends_on_load(const Operand *operand) {
    return operand->kind == OPERAND_REGISTER && depends_on(operand->value, loads_data, NULL);
}

bool value_depends_on_lane(const Operand *operand) {
    return operand->kind == OPERAND_REGISTER && (value_depends_on_name(operand->value, "%tid") ||
                                                 value_depends_on_name(operand->value, "%laneid"));
}
