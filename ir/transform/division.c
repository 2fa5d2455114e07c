#include "ir/transform/division.h"

#include "ir/features.h"
#include "ir/transform/rules.h"

__extension__ typedef unsigned __int128 Wide;

typedef struct {
    Builder builder;
    unsigned bits;
    Operand dividend;
    bool may_be_negative;
    uint64_t greatest; // of the dividend's magnitude
} Division;

// `stem` ends in the letter of its type, as "shr.u" does.
static const char *sized(const Division *division, const char *stem) {
    g_autofree char *text = g_strdup_printf("%s%u", stem, division->bits);
    return ir_mnemonic(division->builder.function->module, text)->text;
}

#define EMIT(division, stem, ...)                                                                  \
    BUILD_RESULT(&(division)->builder, type_of_bits((division)->bits), sized(division, stem),      \
                 __VA_ARGS__)

static Operand constant(const Division *division, uint64_t number) {
    return operand_integer(sign_extend((int64_t)number, division->bits));
}

// floor(n / d) = n * factor >> (bits + shift)
typedef struct {
    uint64_t factor;
    unsigned shift;
    bool overflows; // the factor has one more bit, at the top
} Reciprocal;

// The divisor is no power of two. Rounding the factor up adds `excess` / 2^(bits + shift) for each
// unit of the dividend, which must stay below 1 in all.
static Reciprocal reciprocal_of(const Division *division, uint64_t divisor) {
    unsigned length = g_bit_storage(divisor);
    for (unsigned shift = 0; shift < length; shift++) {
        Wide scale = (Wide)1 << (division->bits + shift), factor = scale / divisor + 1;
        Wide excess = factor * divisor - scale;
        if (excess * division->greatest < scale)
            return (Reciprocal){(uint64_t)factor, shift, false};
    }
    Wide rest = ((Wide)1 << length) - divisor;
    return (Reciprocal){(uint64_t)((rest << division->bits) / divisor + 1), length, true};
}

static Operand divide_natural(const Division *division, uint64_t divisor) {
    Reciprocal reciprocal = reciprocal_of(division, divisor);
    Operand n = division->dividend;
    Operand high = EMIT(division, "mul.hi.u", n, constant(division, reciprocal.factor));
    if (reciprocal.overflows) {
        Operand half =
            EMIT(division, "shr.u", EMIT(division, "sub.s", n, high), operand_integer(1));
        high = EMIT(division, "add.s", high, half);
    }
    return EMIT(division, "shr.u", high, operand_integer(reciprocal.shift - reciprocal.overflows));
}

// With a bit to spare in the magnitude, the factor never overflows; but it may read as negative.
static Operand divide_signed(const Division *division, uint64_t divisor) {
    Reciprocal reciprocal = reciprocal_of(division, divisor);
    Operand n = division->dividend, factor = constant(division, reciprocal.factor);
    Operand high = EMIT(division, "mul.hi.s", n, factor);
    if (factor.number < 0)
        high = EMIT(division, "add.s", high, n);
    Operand floor = EMIT(division, "shr.s", high, operand_integer(reciprocal.shift));
    Operand sign = EMIT(division, "shr.u", n, operand_integer(division->bits - 1));
    return EMIT(division, "add.s", floor, sign);
}

// `below` is the divisor less one. A negative dividend is raised by that, to round towards zero.
static Operand divide_by_power(const Division *division, Operand below, Operand exponent) {
    Operand n = division->dividend;
    if (!division->may_be_negative)
        return EMIT(division, "shr.u", n, exponent);
    Operand signs = EMIT(division, "shr.s", n, operand_integer(division->bits - 1));
    Operand raised = EMIT(division, "add.s", n, EMIT(division, "and.b", signs, below));
    return EMIT(division, "shr.s", raised, exponent);
}

// Of the divisor's magnitude.
static Operand quotient_of(const Division *division, Operand divisor, Operand *below) {
    uint64_t magnitude = (uint64_t)divisor.number & low_bits(division->bits);
    if (divisor.kind == OPERAND_REGISTER) {
        *below = EMIT(division, "add.s", divisor, operand_integer(-1));
        return divide_by_power(
            division, *below,
            BUILD_RESULT(&division->builder, TYPE_B32, sized(division, "popc.b"), *below));
    }
    if (magnitude & (magnitude - 1))
        return (division->may_be_negative ? divide_signed : divide_natural)(division, magnitude);
    *below = constant(division, magnitude - 1);
    return divide_by_power(division, *below, operand_integer(__builtin_ctzll(magnitude)));
}

static Operand result_of(const Division *division, Opcode opcode, Operand divisor, bool negates) {
    Operand below = {0}, quotient = quotient_of(division, divisor, &below), n = division->dividend;
    if (opcode == OP_DIV)
        return negates ? EMIT(division, "neg.s", quotient) : quotient;
    if (below.kind != OPERAND_NONE && !division->may_be_negative)
        return EMIT(division, "and.b", n, below);
    return EMIT(division, "sub.s", n, EMIT(division, "mul.lo.s", quotient, divisor));
}

static bool is_expandable(const Function *function, const Ranges *ranges, const Instr *instr) {
    if ((instr->opcode != OP_DIV && instr->opcode != OP_REM) || !instr->version || instr->flags ||
        !rules_cover(function, instr) || instr->operands[1].kind != OPERAND_REGISTER)
        return false;
    Type type = instr->mnemonic->type;
    const Operand *divisor = &instr->operands[2];
    if (divisor->kind == OPERAND_REGISTER)
        return range_of(ranges, divisor, 0).is_power_of_two && type_bits(type) >= 32 &&
               feature_is_available(function->module, FEATURE_POPC);
    // PTX leaves a division by zero, and one that overflows, to the machine.
    int64_t number = rules_constant(divisor->number, type_bits(type));
    return number != 0 && (number != -1 || !type_is_signed(type));
}

static void expand(Function *function, const Ranges *ranges, Instr *instr) {
    Type type = instr->mnemonic->type;
    unsigned bits = type_bits(type);
    Range range = range_of(ranges, &instr->operands[1], bits);
    bool is_natural = range_is_natural(range);
    Division division = {.builder = build_before(function, instr),
                         .bits = bits,
                         .dividend = instr->operands[1],
                         .may_be_negative = type_is_signed(type) && !is_natural,
                         .greatest = is_natural             ? (uint64_t)range.max
                                     : type_is_signed(type) ? (uint64_t)1 << (bits - 1)
                                                            : low_bits(bits)};
    Operand divisor = instr->operands[2];
    bool is_constant = divisor.kind == OPERAND_INTEGER;
    bool negates = is_constant && type_is_signed(type) && sign_extend(divisor.number, bits) < 0;
    uint64_t magnitude = negates ? -(uint64_t)divisor.number : (uint64_t)divisor.number;
    // A multiply of 64 bits takes four of 32.
    bool narrows = bits == 64 && is_natural && is_constant && !negates && magnitude <= INT32_MAX;
    if (narrows) {
        division.bits = 32;
        division.dividend =
            BUILD_RESULT(&division.builder, TYPE_B32, "cvt.u32.u64", division.dividend);
    }
    Operand result = result_of(&division, instr->opcode,
                               is_constant ? constant(&division, magnitude) : divisor, negates);
    if (narrows)
        result = BUILD_RESULT(&division.builder, TYPE_B64, "cvt.u64.u32", result);
    rules_make_move(function, instr, result);
}

void division_expand(Analyses *analyses) {
    Function *function = analyses->function;
    const Cfg *cfg = analyses_cfg(analyses);
    const Ranges *ranges = analyses_ranges(analyses);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block)
            if (is_expandable(function, ranges, instr))
                expand(function, ranges, instr);
    analyses_drop(analyses);
}
