#include "ir/analysis/liveness.h"

#include "ir/arena.h"

static bool has_effect(const Instr *instr) {
    return (instr->effects & ~EFFECT_READS) || ir_is_fragile(instr);
}

bool liveness_needs(const Instr *instr) {
    FOR_EACH_WRITE (operand, instr)
        if (operand->value->live)
            return true;
    return has_effect(instr);
}

// Values that have got their first use. There is room for all.
typedef struct {
    Value **values;
    unsigned count;
} Pending;

static inline void add_use(Values *values, Pending *pending, Value *value, Use use) {
    use.next = value->uses;
    value->uses = arena_copy(&values->arena, &use, sizeof use);
    if (!use.next)
        pending->values[pending->count++] = value;
}

static void use_operands(Values *values, Pending *pending, Instr *instr) {
    FOR_EACH_READ (operand, instr)
        add_use(values, pending, operand->value, (Use){.instr = instr, .operand = operand});
    if (instr->effects & EFFECT_OPAQUE)
        FOR_EACH_WRITE (operand, instr)
            add_use(values, pending, operand->value->previous,
                    (Use){.instr = instr, .operand = operand});
}

static void make_live(Values *values, Pending *pending, Value *value) {
    Instr *instr = value->instr;
    if (instr && !liveness_needs(instr))
        use_operands(values, pending, instr);
    value->live = true;
    if (instr && value->previous && !(instr->effects & EFFECT_OPAQUE))
        FOR_EACH_WRITE (operand, instr)
            if (operand->value == value)
                add_use(values, pending, value->previous,
                        (Use){.instr = instr, .operand = operand});
    for (unsigned p = 0; value->inputs && p < value->node->predecessor_count; p++)
        add_use(values, pending, value->inputs[p], (Use){.merge = value});
}

void liveness_mark(Values *values, const Cfg *cfg) {
    g_autofree Value **room = g_new(Value *, values->all->len + 1);
    Pending pending = {room, 0};
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block)
            if (has_effect(instr))
                use_operands(values, &pending, instr);
    while (pending.count)
        make_live(values, &pending, room[--pending.count]);
}

// Values are taken to live from their block to the last that uses them, and through any loop
// that they enter. `last_in_loop` is indexed by the header.
static unsigned last_block_of(const Value *value, const Cfg *cfg, const unsigned *last_in_loop) {
    unsigned last = value->node->index;
    for (const Use *use = value->uses; use; use = use->next) {
        const Node *user = use->merge ? use->merge->node : cfg_node(cfg, use->instr->block);
        last = MAX(last, user->index);
        const Loop *loop = user->loop;
        if (loop && loop->header->index > value->node->index && !use->merge)
            last = MAX(last, last_in_loop[loop->header->index]);
    }
    return last;
}

static int words_of(const Function *function, const Value *value) {
    const Instr *move = value_made_by(value, OP_MOV);
    bool is_free = !value->live || value->kind == VALUE_INITIAL ||
                   (move && move->operands[move->operand_count - 1].kind != OPERAND_REGISTER) ||
                   (value->instr && value->instr->mnemonic->space == SPACE_PARAM);
    return is_free ? 0 : (int)((type_bits(ir_register(function, value->reg)->type) + 16) / 32);
}

// Steps through a block's values, ending each at the last instruction in the block that reads it.
static int block_peak(const Function *function, const Node *node, const unsigned *last_block,
                      bool *ended, int at_end) {
    int now = at_end, peak = at_end;
    for (const Instr *instr = node->block->last; instr; instr = instr->previous) {
        FOR_EACH_WRITE (operand, instr)
            now -= words_of(function, operand->value);
        FOR_EACH_READ (operand, instr)
            if (last_block[operand->value->id] == node->index && !ended[operand->value->id]) {
                ended[operand->value->id] = true;
                now += words_of(function, operand->value);
            }
        peak = MAX(peak, now);
    }
    return peak;
}

unsigned liveness_pressure(const Function *function, const Cfg *cfg, const Values *values) {
    g_autofree unsigned *last_in_loop = g_new0(unsigned, cfg->count);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        if (node->loop)
            last_in_loop[node->loop->header->index] = node->index;
    g_autofree unsigned *last_block = g_new(unsigned, values->all->len + 1);
    g_autofree bool *ended = g_new0(bool, values->all->len + 1);
    g_autofree int *change = g_new0(int, cfg->count);
    FOR_EACH_IN (Value, value, values->all) {
        last_block[value->id] = last_block_of(value, cfg, last_in_loop);
        change[value->node->index] += words_of(function, value);
        change[last_block[value->id]] -= words_of(function, value);
    }
    int crossing = 0, peak = 0;
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        crossing += change[node->index];
        int here = block_peak(function, node, last_block, ended, crossing);
        peak = MAX(peak, here);
    }
    return (unsigned)peak;
}
