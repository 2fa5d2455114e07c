#include "ir/analysis/float_inputs.h"

typedef struct {
    const Function *function;
    bool *marked;
    GPtrArray *pending;
} Search;

bool computes_on_floats(const Instr *instr) {
    return !instr->effects &&
           (type_is_float(instr->mnemonic->type) || type_is_float(instr->mnemonic->source_type));
}

// ptxas may inline a call, and keep local memory in registers.
static bool may_feed_floats(const Instr *instr) {
    Space space = instr->mnemonic->space;
    return computes_on_floats(instr) || (instr->effects & EFFECT_OPAQUE) ||
           (instr->opcode == OP_ST && (space == SPACE_LOCAL || space == SPACE_GENERIC));
}

static void mark(Search *search, Value *value) {
    if (!value || search->marked[value->id] ||
        ir_register(search->function, value->reg)->type == TYPE_PRED)
        return;
    search->marked[value->id] = true;
    g_ptr_array_add(search->pending, value);
}

static void mark_operands(Search *search, const Instr *instr) {
    FOR_EACH_READ (operand, instr)
        if (operand->form != FORM_ADDRESS)
            mark(search, operand->value);
    FOR_EACH_WRITE (operand, instr)
        mark(search, operand->value->previous);
}

bool *float_inputs_find(const Function *function, const Cfg *cfg, const Values *values) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    Search search = {function, g_new0(bool, values->all->len + 1), pending};
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block)
            if (may_feed_floats(instr))
                mark_operands(&search, instr);
    FOR_EACH_IN (Value, value, pending) {
        if (value->instr)
            mark_operands(&search, value->instr);
        for (unsigned p = 0; value->inputs && p < value->node->predecessor_count; p++)
            mark(&search, value->inputs[p]);
    }
    return search.marked;
}
