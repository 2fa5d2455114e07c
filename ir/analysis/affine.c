#include "ir/analysis/affine.h"

#include "ir/build.h"

enum { MOST_OPENED = 48, LONGEST_TRACE = 16 };

static bool same_factor(const AffineTerm *a, const AffineTerm *b) {
    return a->mask == b->mask && a->widened_from == b->widened_from &&
           operand_equal(&a->operand, &b->operand) &&
           (a->operand.kind != OPERAND_REGISTER || a->operand.value == b->operand.value);
}

static void add_constant(Affine *sum, uint64_t number) {
    sum->constant = sign_extend((int64_t)((uint64_t)sum->constant + number), sum->bits);
}

static void remove_term(Affine *sum, unsigned index) {
    for (sum->count--; index < sum->count; index++)
        sum->terms[index] = sum->terms[index + 1];
}

// False if there is no room.
static bool add_term(Affine *sum, AffineTerm term) {
    term.coefficient = (uint64_t)sign_extend((int64_t)term.coefficient, sum->bits);
    if (!term.coefficient)
        return true;
    // Bits that the coefficient shifts out do not matter.
    uint64_t relevant = low_bits(sum->bits) >> __builtin_ctzll(term.coefficient);
    if (!(term.mask & relevant))
        return true;
    term.mask |= ~relevant;
    if (term.operand.kind == OPERAND_INTEGER) {
        add_constant(sum, term.coefficient * ((uint64_t)term.operand.number & term.mask));
        return true;
    }
    if (term.operand.kind == OPERAND_SYMBOL && !affine_is_masked(&term) && !term.widened_from) {
        add_constant(sum, term.coefficient * (uint64_t)term.operand.number);
        term.operand.number = 0;
    }
    for (unsigned i = 0; i < sum->count; i++)
        if (same_factor(&sum->terms[i], &term)) {
            term.coefficient += sum->terms[i].coefficient;
            remove_term(sum, i);
            return add_term(sum, term);
        }
    if (sum->count == AFFINE_MOST_TERMS)
        return false;
    sum->terms[sum->count++] = term;
    return true;
}

bool affine_add(Affine *sum, const Affine *other, int64_t factor) {
    add_constant(sum, (uint64_t)other->constant * (uint64_t)factor);
    for (unsigned i = 0; i < other->count; i++) {
        AffineTerm term = other->terms[i];
        term.coefficient *= (uint64_t)factor;
        if (!add_term(sum, term))
            return false;
    }
    return true;
}

bool affine_is_offset(const Affine *a, const Affine *b, int64_t factor, int64_t *offset) {
    if (a->bits != b->bits || a->count != b->count)
        return false;
    Affine rest = *a;
    if (!affine_add(&rest, b, -factor) || rest.count)
        return false;
    *offset = rest.constant;
    return true;
}

static const Instr *definition_of(const AffineScope *scope, const Operand *operand) {
    if (operand->kind != OPERAND_REGISTER)
        return NULL;
    const Instr *instr =
        scope->definition ? scope->definition(scope->data, operand) : operand->value->instr;
    return instr && !ir_is_guarded(instr) && value_is_integer_op(scope->function, instr) ? instr
                                                                                         : NULL;
}

static const Operand *skip_copies(const AffineScope *scope, const Operand *operand) {
    for (unsigned step = 0; step < LONGEST_TRACE; step++) {
        const Instr *instr = definition_of(scope, operand);
        if (!instr || instr->opcode != OP_MOV)
            break;
        operand = &instr->operands[1];
    }
    return operand;
}

// Of a number; nothing is known of an address.
static Range range_in(const AffineScope *scope, const Operand *operand, unsigned bits) {
    Range range = scope->ranges ? range_of(scope->ranges, operand, bits) : (Range){0};
    return range.base ? (Range){0} : range;
}

// Of the operand in `slot`, extended as `type` says.
static bool constant_at(const AffineScope *scope, const Instr *instr, unsigned slot, Type type,
                        uint64_t *number) {
    const Operand *source = skip_copies(scope, &instr->operands[slot]);
    Range range = range_in(scope, &instr->operands[slot], type_bits(type));
    bool is_literal = source->kind == OPERAND_INTEGER;
    *number = (uint64_t)type_extend(type, is_literal ? source->number : range.min);
    return is_literal || (range.known && range.min == range.max);
}

// Of an operation that commutes: the other operand's slot, or 0 if neither is a constant.
static unsigned beside_constant(const AffineScope *scope, const Instr *instr, uint64_t *number) {
    for (unsigned slot = 2; slot; slot--)
        if (constant_at(scope, instr, slot, instr->mnemonic->type, number))
            return 3 - slot;
    return 0;
}

static bool lies_below(Range low, Range high) {
    return low.known && low.min >= 0 && low.max >> high.zeros == 0;
}

static bool joins_disjoint_bits(const AffineScope *scope, const Instr *instr) {
    unsigned bits = type_bits(instr->mnemonic->type);
    Range a = range_in(scope, &instr->operands[1], bits),
          b = range_in(scope, &instr->operands[2], bits);
    return lies_below(a, b) || lies_below(b, a);
}

static AffineTerm term_of(const AffineScope *scope, const Operand *operand, uint64_t coefficient,
                          uint64_t mask) {
    AffineTerm term = {
        .operand = operand_plain(*operand), .mask = mask, .coefficient = coefficient};
    if (operand->kind == OPERAND_REGISTER) {
        term.operand.number = 0;
        term.operand.value = scope->by_register ? NULL : operand->value;
    }
    return term;
}

static bool add_operand(const AffineScope *scope, Affine *sum, const Operand *operand,
                        uint64_t coefficient, uint64_t mask) {
    return add_term(sum, term_of(scope, operand, coefficient, mask));
}

bool affine_bounds(const AffineScope *scope, const Affine *sum, int64_t *min, int64_t *max) {
    *min = *max = sum->constant;
    for (const AffineTerm *term = sum->terms; term < sum->terms + sum->count; term++) {
        Range range = range_in(scope, &term->operand, sum->bits);
        int64_t factor = (int64_t)term->coefficient;
        if (!range.known || affine_is_masked(term) || term->widened_from ||
            __builtin_add_overflow(*min, factor * (factor < 0 ? range.max : range.min), min) ||
            __builtin_add_overflow(*max, factor * (factor < 0 ? range.min : range.max), max))
            return false;
    }
    return true;
}

static bool never_wraps(const AffineScope *scope, const Affine *sum, Type type) {
    int64_t min, max;
    return affine_bounds(scope, sum, &min, &max) && type_extend(type, min) == min &&
           type_extend(type, max) == max;
}

// Extension distributes over a sum only as far as that cannot wrap round.
static bool add_widened(const AffineScope *scope, Affine *sum, const Operand *operand, Type type,
                        uint64_t coefficient) {
    operand = skip_copies(scope, operand);
    if (operand->kind == OPERAND_INTEGER) {
        add_constant(sum, coefficient * (uint64_t)type_extend(type, operand->number));
        return true;
    }
    Affine narrow = affine_begin(scope, operand, type_bits(type)), exact = narrow;
    bool distributes = never_wraps(scope, &narrow, type);
    for (unsigned step = 0; distributes && step < LONGEST_TRACE && affine_open(scope, &narrow);
         step++)
        if (never_wraps(scope, &narrow, type))
            exact = narrow;
    if (!distributes && operand->kind == OPERAND_SYMBOL)
        return false;
    for (AffineTerm *term = exact.terms; term < exact.terms + exact.count; term++) {
        term->widened_from = distributes ? signed_type(exact.bits) : type;
        term->is_final = true;
    }
    return affine_add(sum, &exact, (int64_t)coefficient);
}

static bool add_product(const AffineScope *scope, Affine *sum, const Instr *instr,
                        uint64_t coefficient) {
    uint64_t factor;
    unsigned slot = beside_constant(scope, instr, &factor);
    if (!slot || (instr->opcode == OP_MAD &&
                  !add_operand(scope, sum, &instr->operands[3], coefficient, UINT64_MAX)))
        return false;
    const Operand *other = &instr->operands[slot];
    return instr->mnemonic->modifiers & MOD_WIDE
               ? add_widened(scope, sum, other, instr->mnemonic->type, coefficient * factor)
               : add_operand(scope, sum, other, coefficient * factor, UINT64_MAX);
}

static bool add_conversion(const AffineScope *scope, Affine *sum, const Instr *instr,
                           uint64_t coefficient) {
    Type from = instr->mnemonic->source_type;
    const Operand *source = &instr->operands[1];
    return instr->operand_count == 2 && type_is_integer(from) && type_bits(from) < sum->bits &&
           source->kind == OPERAND_REGISTER &&
           type_bits(ir_register(scope->function, source->reg)->type) == type_bits(from) &&
           add_widened(scope, sum, source, from, coefficient);
}

// A field that reaches the top is a shift and an addition.
static bool add_field(const AffineScope *scope, Affine *sum, const Instr *instr,
                      uint64_t coefficient) {
    uint64_t start, length;
    return constant_at(scope, instr, 3, TYPE_U32, &start) &&
           constant_at(scope, instr, 4, TYPE_U32, &length) && start < sum->bits &&
           length <= sum->bits && start + length >= sum->bits &&
           add_operand(scope, sum, &instr->operands[2], coefficient, low_bits((unsigned)start)) &&
           add_operand(scope, sum, &instr->operands[1], coefficient << start, UINT64_MAX);
}

// Adds a multiple of the result of `instr`, in terms of its operands.
static bool add_result(const AffineScope *scope, Affine *sum, const Instr *instr, uint64_t factor) {
    const Operand *in = instr->operands;
    switch (instr->opcode) {
    case OP_ADD:
    case OP_OR:
        return (instr->opcode == OP_ADD || joins_disjoint_bits(scope, instr)) &&
               add_operand(scope, sum, &in[2], factor, UINT64_MAX) &&
               add_operand(scope, sum, &in[1], factor, UINT64_MAX);
    case OP_SUB:
        return add_operand(scope, sum, &in[2], -factor, UINT64_MAX) &&
               add_operand(scope, sum, &in[1], factor, UINT64_MAX);
    case OP_NEG:
    case OP_NOT:
        add_constant(sum, instr->opcode == OP_NOT ? -factor : 0);
        return add_operand(scope, sum, &in[1], -factor, UINT64_MAX);
    case OP_MUL:
    case OP_MAD:
        return add_product(scope, sum, instr, factor);
    case OP_CVT:
        return add_conversion(scope, sum, instr, factor);
    case OP_BFI:
        return add_field(scope, sum, instr, factor);
    default:
        return false;
    }
}

// Likewise for a whole term. A mask passes only through what moves each bit by itself.
static bool add_opened(const AffineScope *scope, Affine *sum, const Instr *instr,
                       const AffineTerm *term) {
    const Operand *in = instr->operands;
    uint64_t factor = term->coefficient, number = 0;
    if (instr->opcode == OP_MOV)
        return add_operand(scope, sum, &in[1], factor, term->mask);
    if (instr->opcode == OP_SHL)
        return constant_at(scope, instr, 2, TYPE_U32, &number) && number < sum->bits &&
               add_operand(scope, sum, &in[1], factor << number, term->mask >> number);
    unsigned slot = instr->opcode == OP_AND || instr->opcode == OP_ADD
                        ? beside_constant(scope, instr, &number)
                        : 0;
    if (slot && instr->opcode == OP_AND)
        return add_operand(scope, sum, &in[slot], factor, term->mask & number);
    if (slot && !number)
        return add_operand(scope, sum, &in[slot], factor, term->mask);
    return !affine_is_masked(term) && add_result(scope, sum, instr, factor);
}

// Rises with the place of the definition.
static unsigned age_rank(const AffineTerm *term) {
    return term->operand.value ? term->operand.value->id : term->operand.reg;
}

static AffineTerm *latest_term(Affine *sum) {
    AffineTerm *latest = NULL;
    for (AffineTerm *term = sum->terms; term < sum->terms + sum->count; term++)
        if (!term->is_final && term->operand.kind == OPERAND_REGISTER &&
            (!latest || age_rank(term) > age_rank(latest)))
            latest = term;
    return latest;
}

const Instr *affine_open(const AffineScope *scope, Affine *sum) {
    for (AffineTerm *term; (term = latest_term(sum)); term->is_final = true) {
        const Instr *instr = definition_of(scope, &term->operand);
        if (!instr || type_bits(ir_register(scope->function, term->operand.reg)->type) != sum->bits)
            continue;
        Affine opened = *sum;
        remove_term(&opened, (unsigned)(term - sum->terms));
        if (add_opened(scope, &opened, instr, term)) {
            *sum = opened;
            return instr;
        }
    }
    return NULL;
}

Affine affine_begin(const AffineScope *scope, const Operand *operand, unsigned bits) {
    Affine sum = {.bits = bits};
    add_operand(scope, &sum, operand, 1, UINT64_MAX);
    if (operand->kind == OPERAND_REGISTER && operand->form == FORM_ADDRESS)
        add_constant(&sum, (uint64_t)operand->number);
    return sum;
}

static void open_all(const AffineScope *scope, Affine *sum) {
    for (unsigned step = 0; step < MOST_OPENED; step++)
        if (!affine_open(scope, sum))
            break;
}

Affine affine_of(const AffineScope *scope, const Operand *operand, unsigned bits) {
    Affine sum = affine_begin(scope, operand, bits);
    open_all(scope, &sum);
    return sum;
}

static Affine begin_difference(const AffineScope *scope, const Operand *a, const Operand *b,
                               unsigned bits) {
    Affine sum = affine_begin(scope, a, bits), subtrahend = affine_begin(scope, b, bits);
    affine_add(&sum, &subtrahend, -1);
    return sum;
}

// Opening a value brings in only earlier ones, so nothing can cancel the latest if it stays shut.
static bool keeps_a_term(const Affine *sum) {
    const AffineTerm *latest = NULL;
    for (const AffineTerm *term = sum->terms; term < sum->terms + sum->count; term++)
        if (term->operand.kind == OPERAND_REGISTER &&
            (!latest || age_rank(term) > age_rank(latest)))
            latest = term;
    return latest && latest->is_final;
}

bool affine_distance(const AffineScope *scope, const Operand *a, const Operand *b, unsigned bits,
                     int64_t *distance) {
    Affine sum = begin_difference(scope, a, b, bits);
    for (unsigned step = 0; step < MOST_OPENED && affine_open(scope, &sum); step++)
        if (!scope->by_register && keeps_a_term(&sum))
            break;
    *distance = sum.constant;
    return !sum.count;
}

// 0 for a symbol or a number, which suits any width.
static unsigned address_bits(const AffineScope *scope, const Operand *address) {
    return address->kind == OPERAND_REGISTER
               ? type_bits(ir_register(scope->function, address->reg)->type)
               : 0;
}

bool affine_address_distance(const AffineScope *scope, const Operand *a, const Operand *b,
                             int64_t *distance) {
    unsigned bits = MAX(address_bits(scope, a), address_bits(scope, b));
    return affine_distance(scope, a, b, bits ? bits : 64, distance);
}

static Operand operand_of(const Value *value) {
    return (Operand){.kind = OPERAND_REGISTER, .reg = value->reg, .value = (Value *)value};
}

bool affine_recurrence(const AffineScope *scope, const Value *merge, Recurrence *recurrence) {
    const Node *header = merge->node;
    Type type = ir_register(scope->function, merge->reg)->type;
    if (merge->kind != VALUE_MERGE || !type_is_integer(type) || header->predecessor_count != 2 ||
        header->predecessors[0]->index >= header->index ||
        !cfg_dominates(header, header->predecessors[1]))
        return false;
    Operand now = operand_of(merge), next = operand_of(merge->inputs[1]);
    *recurrence =
        (Recurrence){merge->inputs[0], begin_difference(scope, &next, &now, type_bits(type))};
    open_all(scope, &recurrence->step);
    for (unsigned i = 0; i < recurrence->step.count; i++) {
        const Operand *operand = &recurrence->step.terms[i].operand;
        if (operand->kind == OPERAND_REGISTER && cfg_dominates(header, operand->value->node))
            return false;
    }
    return true;
}
