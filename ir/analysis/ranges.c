#include "ir/analysis/ranges.h"

#include "ir/analysis/affine.h"
#include "ir/analysis/alias.h"
#include "ir/analysis/version_ranges.h"
#include "ir/special.h"

#include <string.h>

// Bounds stay within 32 signed bits, so that no arithmetic on them overflows.
enum { MOST_ZEROS = 32 };
enum { LONGEST_REMAINDER = 8 }; // in instructions, copies included
static const Range unknown = {0};

struct Ranges {
    const Function *function;
    Range *by_value;
};

Range range_between(int64_t min, int64_t max, unsigned zeros) {
    bool fits = min >= INT32_MIN && max <= INT32_MAX;
    if (min == max)
        zeros = min ? (unsigned)__builtin_ctzll((uint64_t)min) : MOST_ZEROS;
    return (Range){NULL, fits ? min : 0, fits ? max : 0, MIN(zeros, MOST_ZEROS), fits, false};
}

// Of the value as a number, rather than as an offset.
static unsigned zeros_of(Range range) {
    return range.base ? 0 : range.zeros;
}

static Range special_range(const Function *function, const char *name) {
    const SpecialRegister *special = special_register(name);
    if (!special)
        return unknown;
    unsigned threads = ir_max_threads(function);
    bool is_thread_id = g_str_has_prefix(name, "%tid.");
    return range_between(special->min, threads && is_thread_id ? threads - 1 : special->max, 0);
}

Range range_of(const Ranges *ranges, const Operand *operand, unsigned bits) {
    switch (operand->kind) {
    case OPERAND_REGISTER:
        return operand->value ? ranges->by_value[operand->value->id] : unknown;
    case OPERAND_INTEGER:
        return range_between(sign_extend(operand->number, bits), sign_extend(operand->number, bits),
                             0);
    case OPERAND_SYMBOL: {
        Range range = range_between(operand->number, operand->number, 0);
        range.base = operand->symbol;
        return range.known ? range : unknown;
    }
    case OPERAND_NAME:
        return bits == 32 ? special_range(ranges->function, operand->text) : unknown;
    default:
        return unknown;
    }
}

static Range add(Range a, Range b) {
    if (!a.known || !b.known || (a.base && b.base))
        return (Range){.zeros = MIN(zeros_of(a), zeros_of(b))};
    Range sum = range_between(a.min + b.min, a.max + b.max, MIN(a.zeros, b.zeros));
    sum.base = a.base ? a.base : b.base;
    return sum.known || !sum.base ? sum : unknown;
}

static Range multiply(Range a, Range b) {
    unsigned zeros = MIN(zeros_of(a) + zeros_of(b), MOST_ZEROS);
    if (!range_is_number(a) || !range_is_number(b))
        return (Range){.zeros = zeros};
    int64_t corners[] = {a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max};
    return range_between(MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                         MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3])), zeros);
}

static Range unite(Range a, Range b) {
    if (!a.known || !b.known || a.base != b.base)
        return (Range){.zeros = MIN(zeros_of(a), zeros_of(b))};
    return (Range){a.base, MIN(a.min, b.min), MAX(a.max, b.max), MIN(a.zeros, b.zeros), true,
                   false};
}

static Range mask(Range a, Range b) {
    unsigned zeros = MAX(zeros_of(a), zeros_of(b));
    if (!range_is_natural(a) && !range_is_natural(b))
        return (Range){.zeros = zeros};
    int64_t max =
        MIN(range_is_natural(a) ? a.max : INT32_MAX, range_is_natural(b) ? b.max : INT32_MAX);
    return range_between(0, max >> zeros << zeros, zeros);
}

// Of or and xor.
static Range mix(Range a, Range b) {
    unsigned zeros = MIN(zeros_of(a), zeros_of(b));
    if (!range_is_natural(a) || !range_is_natural(b))
        return (Range){.zeros = zeros};
    int64_t all_bits = ((int64_t)1 << g_bit_storage((gulong)MAX(a.max, b.max))) - 1;
    return range_between(0, MIN(all_bits, a.max + b.max) >> zeros << zeros, zeros);
}

static Range power_of_two(int64_t exponent) {
    return exponent >= 0 && exponent < 31 ? range_between(1 << exponent, 1 << exponent, 0)
                                          : unknown;
}

static Range shift_right(Range a, Range count, Type type) {
    if (!range_is_constant(count) || count.min < 0 || count.min >= type_bits(type))
        return unknown;
    if (range_is_natural(a) || (range_is_number(a) && type_is_signed(type)))
        return range_between(a.min >> count.min, a.max >> count.min, 0);
    return type_is_signed(type) || !count.min
               ? unknown
               : range_between(0, (int64_t)(UINT64_MAX >> (64 - type_bits(type)) >> count.min), 0);
}

// The ranges that are not worked out yet read as unknown.
static AffineScope scope_of(const Ranges *ranges) {
    return (AffineScope){.function = ranges->function, .ranges = ranges};
}

static bool takes_part_from_whole(const AffineTerm *whole, const AffineTerm *part) {
    return whole->coefficient == 1 && part->coefficient == UINT64_MAX && !affine_is_masked(whole) &&
           !whole->widened_from && !part->widened_from && whole->operand.kind == OPERAND_REGISTER &&
           part->operand.kind == OPERAND_REGISTER && whole->operand.value == part->operand.value;
}

// x - (x & m) is x & ~m, which is how compilers write a remainder.
static Range subtract(const Ranges *ranges, const Instr *instr, Range a, Range b) {
    AffineScope scope = scope_of(ranges);
    Affine sum = affine_begin(&scope, &instr->operands[0], type_bits(instr->mnemonic->type));
    for (unsigned step = 0; step < LONGEST_REMAINDER && affine_open(&scope, &sum); step++)
        for (unsigned i = 0; i < 2 && sum.count == 2 && !sum.constant; i++)
            if (takes_part_from_whole(&sum.terms[i], &sum.terms[1 - i])) {
                int64_t kept = (int64_t)~sum.terms[1 - i].mask;
                return mask(range_of(ranges, &sum.terms[i].operand, sum.bits),
                            range_between(kept, kept, 0));
            }
    return add(a, multiply(b, range_between(-1, -1, 0)));
}

static Range insert_field(const Range *in, unsigned bits) {
    Range scale = range_is_constant(in[2]) ? power_of_two(in[2].min) : unknown;
    bool fills_top = range_is_constant(in[3]) && in[3].min < 256 && in[2].min + in[3].min >= bits;
    if (!scale.known || !fills_top)
        return unknown;
    return add(multiply(in[0], scale), mask(in[1], range_between(scale.min - 1, scale.min - 1, 0)));
}

// A narrower operand as the instruction's type reads it.
static Range widen(Range range, Type type) {
    if (range.base)
        return range;
    if (range_is_natural(range) || (type_is_signed(type) && range.known))
        return range;
    return (Range){.zeros = MIN(range.zeros, type_bits(type))};
}

static Range convert(const Ranges *ranges, const Instr *instr) {
    Type from = instr->mnemonic->source_type;
    const Operand *source = &instr->operands[1];
    if (!type_is_integer(from) || source->kind != OPERAND_REGISTER ||
        type_bits(ir_register(ranges->function, source->reg)->type) != type_bits(from))
        return unknown;
    return widen(range_of(ranges, source, type_bits(from)), from);
}

static Range minimum(Range a, Range b, Type type) {
    Range any_word = range_between(INT32_MIN, INT32_MAX, 0);
    if (type == TYPE_S32 && !a.base && !b.base) {
        a = a.known ? a : any_word;
        b = b.known ? b : any_word;
    } else if (!range_is_natural(a) || !range_is_natural(b)) {
        return unknown;
    }
    return range_between(MIN(a.min, b.min), MIN(a.max, b.max), MIN(a.zeros, b.zeros));
}

static Range evaluate(const Ranges *ranges, const Instr *instr) {
    enum { MOST_SOURCES = 4 };
    Type type = instr->mnemonic->type;
    Range in[MOST_SOURCES] = {0};
    for (unsigned i = 1; i < instr->operand_count && i <= MOST_SOURCES; i++)
        in[i - 1] = range_of(ranges, &instr->operands[i], type_bits(type));
    if (instr->mnemonic->modifiers & MOD_WIDE) {
        in[0] = widen(in[0], type);
        in[1] = widen(in[1], type);
        in[2] = instr->operand_count > 3 ? range_of(ranges, &instr->operands[3], 64) : unknown;
    }
    bool naturals = range_is_natural(in[0]) && range_is_natural(in[1]);
    switch (instr->opcode) {
    case OP_MOV:
        return in[0];
    case OP_CVT:
        return convert(ranges, instr);
    case OP_SELP:
        return unite(in[0], in[1]);
    case OP_ADD:
        return add(in[0], in[1]);
    case OP_SUB:
        return instr->operand_count == 3 ? subtract(ranges, instr, in[0], in[1]) : unknown;
    case OP_NEG:
        return multiply(in[0], range_between(-1, -1, 0));
    case OP_MUL:
        return multiply(in[0], in[1]);
    case OP_MAD:
        return add(multiply(in[0], in[1]), in[2]);
    case OP_SHL:
        return range_is_constant(in[1]) ? multiply(in[0], power_of_two(in[1].min)) : unknown;
    case OP_SHR:
        return shift_right(in[0], in[1], type);
    case OP_AND:
        return mask(in[0], in[1]);
    case OP_OR:
    case OP_XOR:
        return mix(in[0], in[1]);
    case OP_BFI:
        return insert_field(in, type_bits(type));
    case OP_MIN:
        return minimum(in[0], in[1], type);
    case OP_REM:
        return range_is_natural(in[1]) && in[1].min > 0 && (naturals || !type_is_signed(type))
                   ? range_between(0, in[1].max - 1, 0)
                   : unknown;
    default:
        return unknown;
    }
}

typedef struct {
    Range start;
    int64_t step;
} Induction;

// A recurrence whose step is a constant.
static bool as_induction(const Ranges *ranges, const Value *merge, Induction *induction) {
    AffineScope scope = scope_of(ranges);
    Recurrence recurrence;
    if (!affine_recurrence(&scope, merge, &recurrence) || recurrence.step.count)
        return false;
    *induction = (Induction){ranges->by_value[recurrence.start->id], recurrence.step.constant};
    return induction->step != 0 && range_between(induction->step, induction->step, 0).known &&
           recurrence.step.bits >= 32;
}

// Whether the left of a test is an induction of this header plus a constant, and so one itself.
static bool tests_counter(const Ranges *ranges, const Node *header, const Comparison *test,
                          Induction *counter) {
    AffineScope scope = scope_of(ranges);
    Affine sum = affine_of(&scope, test->left, type_bits(test->type));
    const AffineTerm *term = sum.terms;
    if (sum.count != 1 || term->coefficient != 1 || affine_is_masked(term) || term->widened_from ||
        term->operand.kind != OPERAND_REGISTER || term->operand.value->node != header ||
        !as_induction(ranges, term->operand.value, counter))
        return false;
    counter->start = add(counter->start, range_between(sum.constant, sum.constant, 0));
    return true;
}

// The most times that the back edge is taken; negative if that is not known. A guess takes it that
// the counter does not pass its limit by.
static int64_t most_repeats(const Ranges *ranges, const Node *header, bool is_guess) {
    const Block *latch = header->predecessors[1]->block;
    Comparison test;
    if (!latch->taken || !latch->fallthrough || latch->taken == latch->fallthrough ||
        !condition_comparison(&latch->last->guard, latch->taken == header->block, &test))
        return -1;
    Induction induction;
    if (!tests_counter(ranges, header, &test, &induction)) {
        test = condition_swapped(test);
        if (!tests_counter(ranges, header, &test, &induction))
            return -1;
    }
    int64_t number;
    Range first = induction.start;
    Operand constant = {.kind = OPERAND_INTEGER};
    if (value_constant(test.right, &number)) {
        constant.number = number;
        test.right = &constant;
    } else if (test.right->kind != OPERAND_REGISTER ||
               test.right->value->node->index >= header->index) {
        return -1;
    }
    Range limit = range_of(ranges, test.right, type_bits(test.type));
    if (!range_is_number(first) || !range_is_number(limit))
        return -1;
    int64_t step = induction.step,
            distance = step > 0 ? limit.max - first.min : first.max - limit.min;
    if (test.compare == COMPARE_NE)
        return is_guess || (range_is_constant(first) && range_is_constant(limit) &&
                            distance % step == 0)
                   ? distance / ABS(step)
                   : -1;
    bool strict = test.compare == (step > 0 ? COMPARE_LT : COMPARE_GT);
    bool towards = strict || test.compare == (step > 0 ? COMPARE_LE : COMPARE_GE);
    // The last value tested must not have wrapped round.
    Range tested = unite(first, add(limit, range_between(MIN(step, 0), MAX(step, 0), 0)));
    if (!towards || !(type_is_signed(test.type) ? tested.known : range_is_natural(tested)))
        return -1;
    return distance < strict ? 0 : (distance - strict) / ABS(step) + 1;
}

static int64_t most_trips(const Ranges *ranges, const Node *header, bool is_guess) {
    int64_t repeats = header->predecessor_count == 2 ? most_repeats(ranges, header, is_guess) : -1;
    return MAX(repeats, -1) + 1;
}

int64_t ranges_most_trips(const Ranges *ranges, const Loop *loop) {
    return most_trips(ranges, loop->header, false);
}

int64_t ranges_guess_most_trips(const Ranges *ranges, const Loop *loop) {
    return most_trips(ranges, loop->header, true);
}

static Range merge_range(const Ranges *ranges, const Value *merge) {
    Induction induction;
    if (as_induction(ranges, merge, &induction)) {
        int64_t repeats = most_repeats(ranges, merge->node, false);
        Range count = repeats < 0 ? unknown : range_between(0, repeats, 0);
        return add(induction.start,
                   multiply(count, range_between(induction.step, induction.step, 0)));
    }
    // An input from a back edge has not been visited, and so counts as unknown.
    Range range = ranges->by_value[merge->inputs[0]->id];
    for (unsigned p = 1; p < merge->node->predecessor_count; p++)
        range = unite(range, ranges->by_value[merge->inputs[p]->id]);
    return range;
}

Range ranges_evaluate(const Ranges *ranges, const Value *value) {
    const Function *function = ranges->function;
    const Instr *instr = value->instr;
    Range range = unknown;
    unsigned bits = type_bits(ir_register(function, value->reg)->type);
    if (value->kind == VALUE_MERGE)
        range = merge_range(ranges, value);
    else if (instr && value_is_integer_op(function, instr))
        range = evaluate(ranges, instr);
    if (instr && instr->version)
        range = version_range(function, ranges, value, range);
    if (value->previous)
        range = unite(range, ranges->by_value[value->previous->id]);
    return bits < 32 && (range.base || range.min < INT16_MIN || range.max > INT16_MAX) ? unknown
                                                                                       : range;
}

Range *ranges_slot(Ranges *ranges, const Value *value) {
    return &ranges->by_value[value->id];
}

Ranges *ranges_new(const Function *function, const Values *values) {
    Ranges *ranges = g_new(Ranges, 1);
    *ranges = (Ranges){function, g_new0(Range, values->all->len)};
    FOR_EACH_IN (Value, value, values->all)
        ranges->by_value[value->id] = ranges_evaluate(ranges, value);
    return ranges;
}

void ranges_free(Ranges *ranges) {
    if (ranges)
        g_free(ranges->by_value);
    g_free(ranges);
}

Range range_of_address(const Ranges *ranges, const Operand *address) {
    Range range = range_of(ranges, address, 64);
    return address->kind == OPERAND_REGISTER
               ? add(range, range_between(address->number, address->number, 0))
               : range;
}

bool ranges_prove_in_bounds(const Ranges *ranges, const Instr *load) {
    int64_t bytes = access_bytes(load);
    Range range = range_of_address(ranges, ir_address(load));
    return bytes && range.known && range.base && range.base->space == load->mnemonic->space &&
           range.min >= 0 && (uint64_t)(range.max + bytes) <= range.base->bytes &&
           ((int64_t)1 << range.zeros) >= bytes && range.base->align >= bytes;
}

// Whether a + margin <= b.
static bool lies_below(Range a, Range b, int margin, bool is_signed) {
    return (is_signed ? range_is_number(a) && range_is_number(b)
                      : range_is_natural(a) && range_is_natural(b)) &&
           a.max + margin <= b.min;
}

bool ranges_imply(const Ranges *ranges, Comparison test) {
    if (test.compare == COMPARE_GT || test.compare == COMPARE_GE)
        test = condition_swapped(test);
    Range a = range_of(ranges, test.left, type_bits(test.type)),
          b = range_of(ranges, test.right, type_bits(test.type));
    if (test.compare == COMPARE_EQ)
        return range_is_constant(a) && range_is_constant(b) && a.min == b.min;
    if (test.compare == COMPARE_NE)
        return lies_below(a, b, 1, true) || lies_below(b, a, 1, true);
    return lies_below(a, b, test.compare == COMPARE_LT, type_is_signed(test.type));
}
