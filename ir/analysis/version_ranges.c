#include "ir/analysis/version_ranges.h"

#include "ir/analysis/affine.h"
#include "ir/analysis/quantities.h"

enum { PAGE_ZEROS = 12 };
enum { LONGEST_REMAINDER = 4 }; // in instructions

// As the facts read it, in 64 bits.
typedef struct {
    int64_t min, max;
    unsigned zeros;
    bool is_power_of_two;
} Known;

static void narrow(Known *known, int64_t min, int64_t max) {
    known->min = MAX(known->min, min);
    known->max = MIN(known->max, max);
}

static Known known_of(const LaunchVersion *version, const Quantity *quantity) {
    int64_t greatest = (int64_t)low_bits(8 * quantity->bytes - 1);
    Known known = {.min = -greatest - 1, .max = greatest};
    FOR_EACH_LAUNCH_FACT (fact, version) {
        if (!quantity_equal(&fact->quantity, quantity))
            continue;
        if (fact->relation == RELATION_EQUALS)
            narrow(&known, fact->low, fact->low);
        else if (fact->relation == RELATION_BETWEEN)
            narrow(&known, fact->low, fact->high);
        else if (fact->relation == RELATION_POWER_OF_TWO)
            narrow(&known, 1, GREATEST_POWER);
        else if (fact->relation == RELATION_MULTIPLE)
            known.zeros = MAX(known.zeros, (unsigned)__builtin_ctzll((uint64_t)fact->low));
        known.is_power_of_two |= fact->relation == RELATION_POWER_OF_TWO;
    }
    return known;
}

static Range of_reading(const Function *function, const Value *value, Reading reading,
                        Range range) {
    Known known = known_of(&function->versions[value->instr->version - 1], &reading.quantity);
    if (reading.is_index)
        known = (Known){.max = MAX(known.max, 1) - 1};
    if (range.known)
        narrow(&known, range.min, range.max);
    bool keeps_sign = type_is_signed(reading.type) ||
                      type_bits(reading.type) == type_bits(ir_register(function, value->reg)->type);
    // Facts that contradict each other belong to a version that never runs.
    if (known.min > known.max || (known.min < 0 && !keeps_sign))
        return (Range){.zeros = MIN(known.zeros, type_bits(reading.type))};
    Range narrowed = range_between(known.min, known.max, known.zeros);
    narrowed.is_power_of_two = known.is_power_of_two;
    return narrowed;
}

// The constant by which it divides `dividend`, which is natural; 0 if it does not.
static int64_t divisor_of(const Ranges *ranges, const AffineTerm *quotient,
                          const Operand *dividend) {
    const Value *value =
        quotient->operand.kind == OPERAND_REGISTER ? quotient->operand.value : NULL;
    const Instr *shift = value_made_by(value, OP_SHR),
                *instr = shift ? shift : value_made_by(value, OP_DIV);
    if (!instr || !type_is_integer(instr->mnemonic->type) || affine_is_masked(quotient) ||
        quotient->widened_from || !value_same(&instr->operands[1], dividend))
        return 0;
    Range by = range_of(ranges, &instr->operands[2], shift ? 32 : type_bits(instr->mnemonic->type));
    if (!range_is_constant(by) || by.min < 0)
        return 0;
    return !shift ? by.min : by.min < 31 ? (int64_t)1 << by.min : 0;
}

// x - x / d * d, as compilers write a remainder beside its quotient.
static Range of_difference(const Function *function, const Ranges *ranges, const Instr *instr,
                           Range whole, Range range) {
    AffineScope scope = {.function = function, .ranges = ranges};
    Affine part = affine_begin(&scope, &instr->operands[2], type_bits(instr->mnemonic->type));
    for (unsigned step = 0; step < LONGEST_REMAINDER && affine_open(&scope, &part); step++) {
        int64_t divisor = part.count == 1 && !part.constant
                              ? divisor_of(ranges, part.terms, &instr->operands[1])
                              : 0;
        if (divisor && (uint64_t)divisor == part.terms[0].coefficient)
            return range_between(0, MIN(divisor - 1, whole.max), 0);
    }
    return range;
}

static Range of_arithmetic(const Function *function, const Ranges *ranges, const Instr *instr,
                           Range range) {
    Type type = instr->mnemonic->type;
    bool (*is_ordered)(Range) = type_is_signed(type) ? range_is_number : range_is_natural;
    Range a = range_of(ranges, &instr->operands[1], type_bits(type));
    if (instr->opcode == OP_NOT && range_is_number(a))
        return range_between(~a.max, ~a.min, 0);
    if (instr->operand_count != 3 || !is_ordered(a))
        return range;
    Range b = range_of(ranges, &instr->operands[2], type_bits(type));
    if (instr->opcode == OP_MAX && is_ordered(b))
        return range_between(MAX(a.min, b.min), MAX(a.max, b.max), MIN(a.zeros, b.zeros));
    if (instr->opcode == OP_DIV && range_is_number(b) && b.min > 0)
        return range_between(MIN(a.min / b.min, a.min / b.max), MAX(a.max / b.min, a.max / b.max),
                             0);
    return instr->opcode == OP_SUB && a.min >= 0 ? of_difference(function, ranges, instr, a, range)
                                                 : range;
}

Range version_range(const Function *function, const Ranges *ranges, const Value *value,
                    Range range) {
    const Instr *instr = value->instr;
    Reading reading;
    if (reading_of(function, ranges, value, &reading))
        return of_reading(function, value, reading, range);
    // A global address has the same alignment in the generic space.
    if (instr->opcode == OP_CVTA && instr->mnemonic->space == SPACE_GLOBAL) {
        Range address = range_of(ranges, &instr->operands[1], 64);
        return (Range){.zeros = address.base ? 0 : MIN(address.zeros, PAGE_ZEROS)};
    }
    return value_is_integer_op(function, instr) ? of_arithmetic(function, ranges, instr, range)
                                                : range;
}
