#include "ir/analysis/alias.h"

enum { MOST_ROUNDS = 12, MATRIX_ROW_BYTES = 16 };

// A value's root is a variable, one of these two, or NULL while it has not been visited.
static const Symbol no_variable, any_variable;

struct Aliases {
    const Symbol **roots;
};

static const Symbol *root_of(const Aliases *aliases, const Operand *operand) {
    if (operand->kind == OPERAND_SYMBOL)
        return operand->symbol;
    if (operand->kind != OPERAND_REGISTER)
        return &no_variable;
    return operand->value ? aliases->roots[operand->value->id] : &any_variable;
}

static const Symbol *either(const Symbol *a, const Symbol *b) {
    return !a || a == b ? b : !b ? a : &any_variable;
}

// Whether the result points into the variable that this operand points into.
static bool carries_root(const Instr *instr, const Operand *operand) {
    switch (instr->opcode) {
    case OP_MOV:
    case OP_CVTA:
    case OP_CVT:
        return instr->operand_count == 2;
    case OP_ADD:
        return true;
    case OP_SUB:
        return operand->slot == 1;
    case OP_MAD:
        return operand->slot == 3;
    default:
        return false;
    }
}

static const Symbol *result_root(const Aliases *aliases, const Instr *instr) {
    if (instr->effects & EFFECT_OPAQUE)
        return &any_variable;
    if (instr->effects & EFFECT_READS || instr->opcode == OP_SETP)
        return &no_variable;
    if (instr->opcode == OP_SELP && instr->operand_count == 4)
        return either(root_of(aliases, &instr->operands[1]), root_of(aliases, &instr->operands[2]));
    const Symbol *root = &no_variable;
    for (const Operand *operand = instr->operands; operand < instr->operands + instr->operand_count;
         operand++) {
        const Symbol *other = operand->written ? &no_variable : root_of(aliases, operand);
        if (other != &no_variable)
            root = root == &no_variable && carries_root(instr, operand) ? other : &any_variable;
    }
    return root;
}

static const Symbol *value_root(const Aliases *aliases, const Value *value) {
    if (value->kind == VALUE_INITIAL)
        return &no_variable;
    const Symbol *root = value->instr ? result_root(aliases, value->instr) : NULL;
    if (value->previous)
        root = either(root, aliases->roots[value->previous->id]);
    for (unsigned p = 0; value->inputs && p < value->node->predecessor_count; p++)
        root = either(root, aliases->roots[value->inputs[p]->id]);
    return root;
}

Aliases *aliases_new(const Values *values) {
    Aliases *aliases = g_new(Aliases, 1);
    aliases->roots = g_new0(const Symbol *, values->all->len);
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        FOR_EACH_IN (Value, value, values->all) {
            const Symbol *root = either(aliases->roots[value->id], value_root(aliases, value));
            changed |= value->live && root != aliases->roots[value->id];
            aliases->roots[value->id] = root;
        }
    }
    for (unsigned id = 0; changed && id < values->all->len; id++)
        aliases->roots[id] = &any_variable;
    return aliases;
}

void aliases_free(Aliases *aliases) {
    if (aliases)
        g_free(aliases->roots);
    g_free(aliases);
}

unsigned access_bytes(const Instr *access) {
    if (access->opcode == OP_LDMATRIX || access->opcode == OP_STMATRIX)
        return MATRIX_ROW_BYTES;
    return access->effects & (EFFECT_WARP | EFFECT_OPAQUE)
               ? 0
               : type_bits(access->mnemonic->type) / 8 * access->mnemonic->vector;
}

bool access_waits(const Instr *instr) {
    Space space = instr->mnemonic->space;
    return (instr->effects & EFFECT_READS) && space != SPACE_PARAM && space != SPACE_CONST;
}

bool access_is_read_only(const Instr *load) {
    const Mnemonic *mnemonic = load->mnemonic;
    return (mnemonic->modifiers & MOD_NC) || mnemonic->space == SPACE_CONST ||
           mnemonic->space == SPACE_PARAM;
}

const Symbol *access_variable(const Aliases *aliases, const Instr *access) {
    const Operand *address = ir_address(access);
    const Symbol *root = address ? root_of(aliases, address) : NULL;
    return root == &no_variable || root == &any_variable ? NULL : root;
}

static Space space_of(const Instr *access, const Symbol *variable) {
    Space space = access->mnemonic->space;
    return space == SPACE_GENERIC && variable ? variable->space : space;
}

bool access_may_take_lock(const Instr *instr) {
    const Operand *result = ir_next_register(instr, NULL, true);
    return instr->opcode == OP_ATOM && result && result->value->live;
}

bool aliases_may_meet(const Aliases *aliases, const Instr *a, const Instr *b) {
    // Nothing orders the work of two blocks.
    if (a->strand && b->strand && a->strand != b->strand)
        return false;
    const Symbol *first = access_variable(aliases, a), *second = access_variable(aliases, b);
    Space first_space = space_of(a, first), second_space = space_of(b, second);
    if (first_space != second_space && first_space != SPACE_GENERIC &&
        second_space != SPACE_GENERIC)
        return false;
    // All dynamic shared arrays start at the same place.
    return !first || !second || first == second || (first->is_extern && second->is_extern);
}

bool aliases_may_write(const Aliases *aliases, const Instr *writer, const Instr *load) {
    return (writer->effects & EFFECT_OPAQUE) ||
           ((writer->effects & EFFECT_WRITES) && !access_is_read_only(load) &&
            aliases_may_meet(aliases, writer, load));
}
