// Integer, bit and predicate instructions, comparisons and moves.
#include "tests/interpreter/machine.h"

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

static Wide widen(Scalar type, uint64_t value) {
    return type.kind == KIND_SIGNED ? (Wide)(int64_t)value : (Wide)value;
}

static uint64_t saturate(Scalar type, Wide value) {
    Wide most = low_bits(type.bits - (type.kind == KIND_SIGNED));
    Wide least = type.kind == KIND_SIGNED ? -most - 1 : 0;
    return (uint64_t)CLAMP(value, least, most);
}

static uint64_t high_product(Scalar type, uint64_t a, uint64_t b) {
    return (uint64_t)((UnsignedWide)widen(type, a) * (UnsignedWide)widen(type, b) >> type.bits);
}

static uint64_t unspecified(Warp *warp, unsigned lane) {
    warp->unspecified |= lane_bit(lane);
    return warp->machine->junk;
}

static uint64_t reverse_bits(Scalar type, uint64_t value) {
    uint64_t reversed = 0;
    for (unsigned i = 0; i < type.bits; i++)
        reversed = reversed << 1 | (value >> i & 1);
    return reversed;
}

static uint64_t shift_right(Scalar type, uint64_t value, uint64_t count) {
    return (uint64_t)(widen(type, value) >> MIN(count, 64));
}

static uint64_t extract_field(Scalar type, uint64_t value, uint64_t position, uint64_t length) {
    if (!length)
        return 0;
    return extend((Scalar){(uint8_t)MIN(length, 64), type.kind},
                  shift_right(type, value, position));
}

static uint64_t insert_field(uint64_t field, uint64_t value, uint64_t position, uint64_t length) {
    if (position >= 64)
        return value;
    uint64_t mask = low_bits(length) << position;
    return (value & ~mask) | (field << position & mask);
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
    uint64_t result = 0;
    for (unsigned i = 0; i < 4; i++) {
        uint64_t selector = selectors >> 4 * i, byte = bytes >> 8 * (selector & 7) & 255;
        result |= (selector & 8 ? (byte >> 7) * 255 : byte) << 8 * i;
    }
    return result;
}

static uint64_t look_up(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
    uint64_t result = 0;
    for (unsigned i = 0; i < 8; i++)
        if (table >> i & 1)
            result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
    return result;
}

static uint64_t dot_bytes(const Form *form, uint64_t a, uint64_t b) {
    uint64_t sum = 0;
    for (unsigned i = 0; i < 32; i += 8)
        sum += extend((Scalar){8, form->types[0].kind}, a >> i) *
               extend((Scalar){8, form->types[1].kind}, b >> i);
    return sum;
}

// Adds the two and the carry flag, where the operation reads it, and sets the flag if asked. A GPU
// subtracts by adding the complement, so after a subtraction the flag means "no borrow".
static uint64_t add_with_carry(Warp *warp, const Op *op, unsigned lane, uint64_t a, uint64_t b,
                               bool subtracts) {
    uint64_t mask = low_bits(op->form->types[0].bits);
    bool reads_flag = op->in[op->in_count - 1].row == ROW_CARRY;
    bool carry = reads_flag ? warp->rows[ROW_CARRY][lane] & 1 : subtracts;
    Wide sum = (Wide)(a & mask) + ((subtracts ? ~b : b) & mask) + carry;
    if (op->form->flags & FLAG_CARRY_OUT)
        warp->rows[ROW_CARRY][lane] = sum > mask;
    return (uint64_t)sum;
}

#define FOURTH source_value(warp, &op->in[3], lane)

LANEWISE(add, a + b)
LANEWISE(subtract, a - b)
LANEWISE(add_saturating, saturate(type, widen(type, a) + widen(type, b)))
LANEWISE(subtract_saturating, saturate(type, widen(type, a) - widen(type, b)))
LANEWISE(add_carrying, add_with_carry(warp, op, lane, a, b, false))
LANEWISE(subtract_borrowing, add_with_carry(warp, op, lane, a, b, true))
LANEWISE(multiply, (a * b))
LANEWISE(multiply_high, high_product(type, a, b))
LANEWISE(multiply_add, (a * b) + c)
LANEWISE(multiply_add_low, add_with_carry(warp, op, lane, (a * b), c, false))
LANEWISE(multiply_add_high, add_with_carry(warp, op, lane, high_product(type, a, b), c, false))
LANEWISE(divide, b ? (uint64_t)(widen(type, a) / widen(type, b)) : unspecified(warp, lane))
LANEWISE(modulo, b ? (uint64_t)(widen(type, a) % widen(type, b)) : unspecified(warp, lane))
LANEWISE(negate, -a)
LANEWISE(absolute, (int64_t)a < 0 ? -a : a)
LANEWISE(minimum, is_less(type, a, b) ? a : b)
LANEWISE(maximum, is_less(type, a, b) ? b : a)
LANEWISE(bit_and, (a & b))
LANEWISE(bit_or, a | b)
LANEWISE(bit_xor, a ^ b)
LANEWISE(bit_not, ~a)
LANEWISE(logical_not, !a)
LANEWISE(shift_up, b < 64 ? a << b : 0)
LANEWISE(shift_down, shift_right(type, a, b))
LANEWISE(funnel_up, (b << 32 | a) << (c & 31) >> 32)
LANEWISE(funnel_down, (b << 32 | a) >> (c & 31))
LANEWISE(count_ones, (uint64_t)__builtin_popcountll(a))
LANEWISE(leading_zeros, a ? (uint64_t)__builtin_clzll(a) + type.bits - 64 : type.bits)
LANEWISE(reverse, reverse_bits(type, a))
LANEWISE(field_extract, extract_field(type, a, b & 255, c & 255))
LANEWISE(field_insert, insert_field(a, b, c & 255, FOURTH & 255))
LANEWISE(permute, permute_bytes(b << 32 | a, c))
LANEWISE(logic3, look_up(a, b, c, FOURTH))
LANEWISE(dot4, dot_bytes(form, a, b) + c)
LANEWISE(choose, c ? a : b)
LANEWISE(copy, a)
LANEWISE(convert, extend(type, a))
LANEWISE(convert_saturating, saturate(type, widen(form->types[1], a)))

// All elements are read before any is written, so a vector may be permuted in place.
static void move_elements(Warp *warp, const Op *op, LaneMask lanes) {
    enum { MOST_ELEMENTS = 4 };
    uint64_t elements[MOST_ELEMENTS];
    unsigned count = MIN(MIN(op->in_count, op->out_count), MOST_ELEMENTS);
    FOR_EACH_LANE (lane, lanes) {
        for (unsigned i = 0; i < count; i++)
            elements[i] = source_value(warp, &op->in[i], lane);
        for (unsigned i = 0; i < count; i++)
            warp->rows[op->out[i]][lane] = elements[i];
    }
}

// mov also packs and unpacks vectors.
static void move(Warp *warp, const Op *op, LaneMask lanes) {
    if (op->in_count == 1 && op->out_count == 1) {
        copy(warp, op, lanes);
        return;
    }
    unsigned bits = op->form->types[0].bits;
    unsigned in_bits = bits / op->in_count, out_bits = bits / op->out_count;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t whole = 0;
        for (unsigned i = 0; i < op->in_count; i++)
            whole |= (source_value(warp, &op->in[i], lane) & low_bits(in_bits)) << i * in_bits;
        for (unsigned i = 0; i < op->out_count; i++)
            warp->rows[op->out[i]][lane] = whole >> i * out_bits;
    }
}

static LaneMask combine(Combine how, LaneMask a, LaneMask b) {
    return how == COMBINE_AND ? a & b : how == COMBINE_OR ? a | b : a ^ b;
}

// The lanes in which the comparison of setp or set holds, before it is combined.
static LaneMask comparison_truth(const Warp *warp, const Op *op) {
    Reader first = reader_of(warp, &op->in[0]), second = reader_of(warp, &op->in[1]);
    ScalarKind kind = op->in[0].type.kind;
    uint64_t bias = kind == KIND_SIGNED ? (uint64_t)1 << 63 : 0;
    unsigned outcomes = op->form->outcomes;
    LaneMask truth = 0;
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint64_t a = READ(first, lane) ^ bias, b = READ(second, lane) ^ bias;
        unsigned outcome = a < b ? IS_LESS : a > b ? IS_GREATER : IS_EQUAL;
        if (kind >= KIND_FLOAT)
            outcome = float_compare(op, a, b);
        truth |= outcomes & outcome ? lane_bit(lane) : 0;
    }
    return truth;
}

static void compare(Warp *warp, const Op *op, LaneMask lanes) {
    const Form *form = op->form;
    LaneMask truth = comparison_truth(warp, op);
    LaneMask others = form->combine ? source_truth(warp, &op->in[2]) : 0;
    bool gives_float = form->type_count == 2 && form->types[0].kind == KIND_FLOAT;
    uint64_t yes = gives_float ? float_to_bits(form->types[0], 1) : UINT64_MAX;
    for (unsigned i = 0; i < op->out_count; i++) {
        LaneMask result = combine(form->combine, i ? ~truth : truth, others);
        uint64_t *row = warp->rows[op->out[i]];
        FOR_EACH_LANE (lane, lanes)
            row[lane] = result >> lane & 1 ? yes : 0;
    }
}

static LaneMask lanes_holding(const Warp *warp, const Source *source, uint64_t value) {
    LaneMask holding = 0;
    FOR_EACH_LANE (lane, ~source_unset(warp, source))
        if (!((source_value(warp, source, lane) ^ value) & low_bits(source->type.bits)))
            holding |= lane_bit(lane);
    return holding;
}

static LaneMask either_is_zero(const Warp *warp, const Op *op) {
    return lanes_holding(warp, &op->in[0], 0) | lanes_holding(warp, &op->in[1], 0);
}

static LaneMask either_is_all_ones(const Warp *warp, const Op *op) {
    return lanes_holding(warp, &op->in[0], UINT64_MAX) |
           lanes_holding(warp, &op->in[1], UINT64_MAX);
}

static LaneMask chosen_is_set(const Warp *warp, const Op *op) {
    return (lanes_holding(warp, &op->in[2], 1) & ~source_unset(warp, &op->in[0])) |
           (lanes_holding(warp, &op->in[2], 0) & ~source_unset(warp, &op->in[1]));
}

static LaneMask comparison_determined(const Warp *warp, const Op *op) {
    Combine how = op->form->combine;
    if (how != COMBINE_AND && how != COMBINE_OR)
        return 0;
    LaneMask decided = lanes_holding(warp, &op->in[2], how == COMBINE_OR);
    if (op->out_count == 1) {
        LaneMask truth = comparison_truth(warp, op);
        LaneMask compared = ~(source_unset(warp, &op->in[0]) | source_unset(warp, &op->in[1]));
        decided |= compared & (how == COMBINE_OR ? truth : ~truth);
    }
    return decided;
}

const Semantics integer_semantics[] = {
    {"mov.v2", ON_ANY, "=t", .execute = move_elements},
    {"mov.v4", ON_ANY, "=t", .execute = move_elements},
    {"mov", ON_ANY, "=t", .execute = move},
    {"selp", ON_ANY, "=ttp", .execute = choose, .determined = chosen_is_set},
    {"add.cc", ON_INTEGERS, "=tt", .execute = add_carrying},
    {"add.sat", ON_INTEGERS, "=tt", .execute = add_saturating},
    {"add", ON_INTEGERS, "=tt", .execute = add},
    {"addc", ON_INTEGERS, "=tt+", .execute = add_carrying},
    {"sub.cc", ON_INTEGERS, "=tt", .execute = subtract_borrowing},
    {"sub.sat", ON_INTEGERS, "=tt", .execute = subtract_saturating},
    {"sub", ON_INTEGERS, "=tt", .execute = subtract},
    {"subc", ON_INTEGERS, "=tt+", .execute = subtract_borrowing},
    {"mul.lo", ON_INTEGERS, "=tt", .execute = multiply, .determined = either_is_zero},
    {"mul.wide", ON_INTEGERS, "=tt", .execute = multiply, .determined = either_is_zero},
    {"mul.hi", ON_INTEGERS, "=tt", .execute = multiply_high},
    {"mad.lo.cc", ON_INTEGERS, "=ttt", .execute = multiply_add_low},
    {"mad.lo", ON_INTEGERS, "=ttt", .execute = multiply_add},
    {"mad.wide", ON_INTEGERS, "=ttw", .execute = multiply_add},
    {"mad.hi", ON_INTEGERS, "=ttt", .execute = multiply_add_high},
    {"madc.lo", ON_INTEGERS, "=ttt+", .execute = multiply_add_low},
    {"madc.hi", ON_INTEGERS, "=ttt+", .execute = multiply_add_high},
    {"div", ON_INTEGERS, "=tt", .execute = divide},
    {"rem", ON_INTEGERS, "=tt", .execute = modulo},
    {"neg", ON_INTEGERS, "=t", .execute = negate},
    {"abs", ON_INTEGERS, "=t", .execute = absolute},
    {"min", ON_INTEGERS, "=tt", .execute = minimum},
    {"max", ON_INTEGERS, "=tt", .execute = maximum},
    {"and", ON_INTEGERS, "=tt", .execute = bit_and, .determined = either_is_zero},
    {"or", ON_INTEGERS, "=tt", .execute = bit_or, .determined = either_is_all_ones},
    {"xor", ON_INTEGERS, "=tt", .execute = bit_xor},
    {"not", ON_INTEGERS, "=t", .execute = bit_not},
    {"cnot", ON_INTEGERS, "=t", .execute = logical_not},
    {"shl", ON_INTEGERS, "=tu", .execute = shift_up},
    {"shr", ON_INTEGERS, "=tu", .execute = shift_down},
    {"shf.l.wrap", ON_INTEGERS, "=uuu", .execute = funnel_up},
    {"shf.r.wrap", ON_INTEGERS, "=uuu", .execute = funnel_down},
    {"popc", ON_INTEGERS, "=t", .execute = count_ones},
    {"clz", ON_INTEGERS, "=t", .execute = leading_zeros},
    {"brev", ON_INTEGERS, "=t", .execute = reverse},
    {"bfe", ON_INTEGERS, "=tuu", .execute = field_extract},
    {"bfi", ON_INTEGERS, "=ttuu", .execute = field_insert},
    {"prmt", ON_INTEGERS, "=uuu", .execute = permute},
    {"lop3", ON_INTEGERS, "=uuuu", .execute = logic3},
    {"dp4a", ON_INTEGERS, "=uuu", .execute = dot4},
    {"cvt.sat", ON_INTEGERS, "=s", .execute = convert_saturating},
    {"cvt", ON_INTEGERS, "=s", .execute = convert},
    {"setp", ON_ANY, "=ssp", .execute = compare, .determined = comparison_determined},
    {"set", ON_ANY, "=ssp", .execute = compare, .determined = comparison_determined},
    {0},
};
