#include "ir/transform/series.h"

#include "ir/analysis/alias.h"

Series *series_new(Slice *members, Operand index, unsigned count) {
    const Builder *builder = slice_builder(members);
    Series *series = g_new(Series, 1);
    *series = (Series){members, slice_new(builder->function, builder->origin), index, count,
                       .made = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                     (GDestroyNotify)g_bytes_unref, NULL)};
    return series;
}

void series_free(Series *series) {
    slice_free(series->code);
    g_hash_table_unref(series->made);
    g_free(series);
}

static Type type_of(const Function *function, const Operand *operand) {
    return operand->kind == OPERAND_REGISTER ? ir_register(function, operand->reg)->type
                                             : TYPE_NONE;
}

bool series_are_alike(const Function *function, const Instr *a, const Instr *b) {
    if (a->mnemonic != b->mnemonic || a->operand_count != b->operand_count ||
        a->guard.kind != b->guard.kind || a->guard.negated != b->guard.negated)
        return false;
    for (unsigned i = 0; i < a->operand_count; i++) {
        const Operand *left = &a->operands[i], *right = &b->operands[i];
        if (left->kind != right->kind || left->form != right->form || left->slot != right->slot ||
            left->negated != right->negated || type_of(function, left) != type_of(function, right))
            return false;
    }
    return true;
}

// The code runs after instructions that may overwrite a register from outside the slice.
static Operand keep_member(const Series *series, Operand member) {
    const Builder *builder = slice_builder(series->members);
    if (member.kind == OPERAND_REGISTER && !slice_definition(series->members, member))
        member.reg =
            build_copy(builder, type_of(builder->function, &member), operand_register(member.reg))
                .reg;
    slice_keep_operand(series->members, member);
    return member;
}

// Of a register that could stand for the constant; 0 if that is not known.
static unsigned width_of_constant(const Instr *user, const Operand *constant) {
    const Mnemonic *mnemonic = user->mnemonic;
    switch (user->opcode) {
    case OP_SHL:
    case OP_SHR:
        return constant->slot == 2 ? 32 : type_bits(mnemonic->type);
    case OP_MOV:
    case OP_SELP:
    case OP_SETP:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MAD:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_ST:
        return constant->form == FORM_PLAIN && type_is_integer(mnemonic->type) &&
                       !(mnemonic->modifiers & MOD_WIDE)
                   ? type_bits(mnemonic->type)
                   : 0;
    default:
        return 0;
    }
}

// As an integer; 0 if it is none.
static unsigned width_of(const Function *function, const Instr *user, const Operand *operand) {
    Space space = user->mnemonic->space;
    if (operand->kind == OPERAND_INTEGER)
        return width_of_constant(user, operand);
    // The name of a variable is no generic address, and that of a parameter must stay a name.
    if (operand->kind == OPERAND_SYMBOL && operand->form == FORM_ADDRESS)
        return space == SPACE_SHARED || space == SPACE_CONST ? function->module->address_bits : 0;
    return type_is_integer(type_of(function, operand)) ? type_bits(type_of(function, operand)) : 0;
}

static bool find_distance(const Series *series, const Operand *from, const Operand *to,
                          unsigned bits, int64_t *distance) {
    AffineScope scope = slice_affine(series->members);
    if (from->kind == OPERAND_REGISTER)
        return affine_distance(&scope, to, from, bits, distance);
    *distance = sign_extend((int64_t)((uint64_t)to->number - (uint64_t)from->number), bits);
    return from->symbol == to->symbol;
}

// Integers or addresses that rise by one step, modulo their width.
static bool find_progression(Series *series, const Instr *user, const Operand *operands,
                             Operand *kth) {
    const Builder *builder = slice_builder(series->code);
    unsigned bits = width_of(builder->function, user, operands);
    int64_t step = 0, distance = 0;
    for (unsigned k = 1; k < series->count; k++, step = distance)
        if ((bits != 32 && bits != 64) ||
            !find_distance(series, &operands[k - 1], &operands[k], bits, &distance) ||
            (k > 1 && distance != step))
            return false;
    Type type = type_of_bits(bits);
    Operand first = operand_plain(keep_member(series, *operands)), index = series->index;
    // An address keeps the first one's offset.
    int64_t offset = operands->form == FORM_ADDRESS ? operands->number : 0;
    first.number -= offset;
    if (first.kind == OPERAND_SYMBOL)
        first = build_copy(builder, type, first);
    if (bits == 64)
        index = BUILD_RESULT(builder, type, "cvt.u64.u32", index);
    Operand sum = BUILD_RESULT(builder, type, build_typed(builder, "mad.lo", signed_type(bits)),
                               index, operand_integer(step), first);
    *kth = (Operand){OPERAND_REGISTER, operands->form, operands->slot, .reg = sum.reg,
                     .number = offset};
    series->size++;
    return true;
}

// Another thread may change global memory, and programs count on a test and a use seeing one value.
static bool may_repeat(const Instr *instr) {
    return !ir_is_guarded(instr) && (!instr->effects || access_is_read_only(instr) ||
                                     instr->mnemonic->space == SPACE_SHARED);
}

static const Instr *find_instr(Series *series, const Instr *const *makers) {
    g_autoptr(GBytes) key = g_bytes_new(makers, series->count * sizeof(Instr *));
    const Instr *known = g_hash_table_lookup(series->made, key);
    if (known || !may_repeat(makers[0]))
        return known;
    Instr *made = ir_instr_copy(slice_builder(series->code)->function, makers[0]);
    g_autofree Operand *column = g_new(Operand, series->count);
    for (unsigned i = 0; i < made->operand_count; i++) {
        for (unsigned k = 0; k < series->count; k++)
            column[k] = makers[k]->operands[i];
        if (!made->operands[i].written && !series_operand(series, made, column, &made->operands[i]))
            return NULL;
    }
    series->size++;
    known = slice_add(series->code, made);
    g_hash_table_insert(series->made, g_steal_pointer(&key), (void *)known);
    return known;
}

// Results in one place of like instructions.
static bool find_result(Series *series, const Operand *operands, Operand *kth) {
    const Function *function = slice_builder(series->code)->function;
    const Instr *makers[LONGEST_SERIES] = {slice_definition(series->members, *operands)};
    if (!makers[0])
        return false;
    unsigned place = 0;
    while (!makers[0]->operands[place].written || makers[0]->operands[place].reg != operands->reg)
        place++;
    for (unsigned k = 1; k < series->count; k++) {
        makers[k] = slice_definition(series->members, operands[k]);
        if (!makers[k] || !series_are_alike(function, makers[0], makers[k]) ||
            makers[k]->operands[place].reg != operands[k].reg ||
            operands[k].number != operands->number)
            return false;
    }
    const Instr *made = find_instr(series, makers);
    *kth = *operands;
    kth->reg = made ? made->operands[place].reg : NO_REGISTER;
    return made;
}

bool series_operand(Series *series, const Instr *user, const Operand *operands, Operand *kth) {
    unsigned equal = 1;
    while (equal < series->count && operand_equal(&operands[0], &operands[equal]))
        equal++;
    if (equal == series->count)
        *kth = keep_member(series, *operands);
    else if (!find_progression(series, user, operands, kth) && !find_result(series, operands, kth))
        return false;
    slice_keep_operand(series->code, *kth);
    return true;
}
