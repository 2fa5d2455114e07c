#include "ir/analysis/roles.h"

#include "ir/analysis/condition.h"
#include "ir/analysis/quantities.h"

enum { WIDEST_ACCESS = 16, MOST_QUANTITIES = 256 };
// A greater constant factor scrambles, as in a linear congruential generator.
enum { GREATEST_STRIDE = 1 << 20 };

typedef struct {
    uint8_t *roles; // by Value.id
    GPtrArray *pending;
} Search;

static void give(Search *search, Value *value, unsigned roles) {
    if (!value || !(roles & ~search->roles[value->id]))
        return;
    search->roles[value->id] |= (uint8_t)roles;
    g_ptr_array_add(search->pending, value);
}

static bool divides(const Instr *instr) {
    return instr->opcode == OP_DIV || instr->opcode == OP_REM;
}

static unsigned roles_of_address(const Node *node, const Instr *access, const Operand *address) {
    Space space = access->mnemonic->space;
    bool may_merge = (space == SPACE_GLOBAL || space == SPACE_GENERIC) &&
                     (access->opcode == OP_LD || access->opcode == OP_ST) &&
                     access_bytes(access) < WIDEST_ACCESS &&
                     (node->loop || address->number % WIDEST_ACCESS);
    return ROLE_LOCATES | (may_merge ? ROLE_ALIGNS : 0);
}

static void start_from(Search *search, const Node *node, const Instr *instr) {
    bool decides = instr->opcode == OP_BRX || (type_is_integer(instr->mnemonic->type) &&
                                               (instr->opcode == OP_SETP || divides(instr)));
    FOR_EACH_READ (operand, instr)
        if (operand->form == FORM_ADDRESS)
            give(search, operand->value, roles_of_address(node, instr, operand));
        else if (decides)
            give(search, operand->value,
                 ROLE_DECIDES | (divides(instr) && operand->slot == 2 ? ROLE_DIVIDES : 0) |
                     (condition_is_null_test(instr) ? ROLE_COMPARED : 0));
}

static bool scrambles(const Instr *product) {
    int64_t factor;
    return (product->mnemonic->modifiers & MOD_LO) &&
           value_constant(&product->operands[2], &factor) &&
           (factor > GREATEST_STRIDE || factor < -GREATEST_STRIDE);
}

static bool is_index_arithmetic(const Instr *instr) {
    static const bool follows[OP_COUNT] = {
        [OP_MOV] = true, [OP_CVT] = true, [OP_CVTA] = true,  [OP_SELP] = true,  [OP_ADD] = true,
        [OP_SUB] = true, [OP_MUL] = true, [OP_MUL24] = true, [OP_MAD24] = true, [OP_MAD] = true,
        [OP_DIV] = true, [OP_REM] = true, [OP_ABS] = true,   [OP_NEG] = true,   [OP_MIN] = true,
        [OP_MAX] = true, [OP_AND] = true, [OP_OR] = true,    [OP_NOT] = true,   [OP_SHL] = true,
        [OP_SHR] = true, [OP_BFE] = true, [OP_BFI] = true,   [OP_PRMT] = true,
    };
    return follows[instr->opcode] && type_is_integer(instr->mnemonic->type) &&
           type_is_integer(instr->mnemonic->source_type) &&
           !((instr->opcode == OP_MUL || instr->opcode == OP_MAD) && scrambles(instr));
}

// Whether the operand scales an index, or is what a loop adds to one.
static bool is_stride(const Instr *instr, const Operand *operand) {
    if (instr->opcode == OP_ADD && operand->slot <= 2) {
        const Operand *other = &instr->operands[3 - operand->slot];
        return other->kind == OPERAND_REGISTER && other->value->kind == VALUE_MERGE;
    }
    bool multiplies = instr->opcode == OP_MUL || instr->opcode == OP_MAD ||
                      instr->opcode == OP_MUL24 || instr->opcode == OP_MAD24;
    if (multiplies && operand->slot <= 2)
        return instr->operands[3 - operand->slot].kind == OPERAND_REGISTER;
    return (instr->opcode == OP_SHL || instr->opcode == OP_SHR) && operand->slot == 2;
}

static void pass_on(Search *search, const Value *value) {
    unsigned roles = search->roles[value->id] & ~(unsigned)ROLE_COMPARED;
    give(search, value->previous, roles);
    for (unsigned p = 0; value->inputs && p < value->node->predecessor_count; p++)
        give(search, value->inputs[p], roles);
    if (value->instr && is_index_arithmetic(value->instr))
        FOR_EACH_READ (operand, value->instr)
            give(search, operand->value,
                 roles | (is_stride(value->instr, operand) ? ROLE_DECIDES : 0));
}

static void add_use(GArray *uses, QuantityUse use) {
    for (unsigned i = 0; i < uses->len; i++) {
        QuantityUse *known = &g_array_index(uses, QuantityUse, i);
        if (quantity_equal(&known->quantity, &use.quantity)) {
            known->roles |= use.roles;
            return;
        }
    }
    if (uses->len < MOST_QUANTITIES)
        g_array_append_val(uses, use);
}

GArray *roles_find(Analyses *analyses) {
    const Cfg *cfg = analyses_cfg(analyses);
    const Values *values = analyses_values(analyses);
    g_autofree uint8_t *roles = g_new0(uint8_t, values->all->len + 1);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    Search search = {roles, pending};
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block)
            start_from(&search, node, instr);
    FOR_EACH_IN (Value, value, pending)
        pass_on(&search, value);

    GArray *uses = g_array_new(false, false, sizeof(QuantityUse));
    Reading reading;
    FOR_EACH_IN (Value, value, values->all)
        if (roles[value->id] && value->live &&
            reading_of(analyses->function, analyses_ranges(analyses), value, &reading))
            add_use(uses, (QuantityUse){reading.quantity, roles[value->id]});
    return uses;
}
