#include "ir/transform/rules.h"

#include "ir/analysis/integers.h"

enum { MOST_SOURCES = 3 };

typedef enum { ANYWHERE, IN_COPIES } Where;
typedef enum { ALL, NARROW, UNSIGNED } Types;

// As rules.def describes them.
typedef enum {
    ABSENT,
    ANY,
    VAR,
    NEGATED,
    SAME,
    CONST,
    ONE,
    POWER,
    ZERO,
    ONES,
    A,
    B,
    C,
    NOT_A,
    NOT_C,
    MINUS_B,
    LOG_B,
    BELOW_B,
    A_TIMES_B,
    VALUE,
} Shape;

typedef struct {
    Where where;
    Types types;
    Opcode opcode, new_opcode;
    Shape sources[MOST_SOURCES], new_sources[MOST_SOURCES];
} Rule;

#define LIST(...)                                                                                  \
    { __VA_ARGS__ }
static const Rule rules[] = {
#define RULE(where, types, opcode, sources, new_opcode, new_sources)                               \
    {where, types, OP_##opcode, OP_##new_opcode, LIST sources, LIST new_sources},
#include "ir/transform/rules.def"
};

int rules_count(void) {
    return G_N_ELEMENTS(rules);
}

static bool has_row(Opcode opcode) {
    for (int row = 0; row < rules_count(); row++)
        if (rules[row].opcode == opcode)
            return true;
    return false;
}

static unsigned result_bits(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    return instr->opcode == OP_SETP
               ? 1
               : type_bits(mnemonic->type) * (mnemonic->modifiers & MOD_WIDE ? 2 : 1);
}

static unsigned source_bits(const Instr *instr, unsigned slot) {
    if (slot == 3)
        return instr->opcode == OP_SELP ? 1 : result_bits(instr);
    bool is_count = slot == 2 && (instr->opcode == OP_SHL || instr->opcode == OP_SHR);
    return is_count ? 32 : type_bits(instr->mnemonic->source_type);
}

static bool is_exact(Type type) {
    return type == TYPE_PRED || (type_is_integer(type) && type_bits(type) >= 16);
}

bool rules_cover(const Function *function, const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    bool multiplies = instr->opcode == OP_MUL || instr->opcode == OP_MAD;
    bool is_ternary = instr->opcode == OP_MAD || instr->opcode == OP_SELP;
    if (instr->effects || !is_exact(mnemonic->type) || !is_exact(mnemonic->source_type) ||
        (multiplies ? mnemonic->modifiers != MOD_LO && mnemonic->modifiers != MOD_WIDE
                    : mnemonic->modifiers != 0) ||
        instr->operand_count > 3 + is_ternary || !has_row(instr->opcode) ||
        instr->operands[0].kind != OPERAND_REGISTER)
        return false;
    for (unsigned slot = 0; slot < instr->operand_count; slot++) {
        const Operand *operand = &instr->operands[slot];
        if (operand->form != FORM_PLAIN)
            return false;
        if (operand->kind == OPERAND_INTEGER && !operand->negated)
            continue;
        if (operand->kind != OPERAND_REGISTER)
            return false;
        Type type = ir_register(function, operand->reg)->type;
        if (!is_exact(type) ||
            type_bits(type) != (slot ? source_bits(instr, slot) : result_bits(instr)))
            return false;
    }
    return true;
}

int64_t rules_constant(int64_t number, unsigned bits) {
    return bits == 1 ? -(int64_t)(number != 0) : sign_extend(number, bits);
}

// 0 for what is no constant.
static int64_t constant_at(const Instr *instr, unsigned slot) {
    return slot < instr->operand_count && instr->operands[slot].kind == OPERAND_INTEGER
               ? rules_constant(instr->operands[slot].number, source_bits(instr, slot))
               : 0;
}

static uint64_t unsigned_at(const Instr *instr, unsigned slot) {
    return (uint64_t)constant_at(instr, slot) & low_bits(source_bits(instr, slot));
}

static bool has_shape(const Instr *instr, unsigned slot, Shape shape) {
    if (shape == ABSENT || slot >= instr->operand_count)
        return shape == ABSENT && slot >= instr->operand_count;
    const Operand *operand = &instr->operands[slot];
    bool is_constant = operand->kind == OPERAND_INTEGER;
    switch (shape) {
    case VAR:
        return !is_constant;
    case NEGATED:
        return operand->negated;
    case SAME:
        return operand_equal(operand, &instr->operands[1]);
    case CONST:
        return is_constant;
    case ZERO:
        return is_constant && constant_at(instr, slot) == 0;
    case ONE:
        return constant_at(instr, slot) == 1;
    case ONES:
        return constant_at(instr, slot) == -1;
    case POWER:
        return __builtin_popcountll(unsigned_at(instr, slot)) == 1;
    default:
        return shape == ANY;
    }
}

// PTX leaves a division by zero, and one that overflows, to the machine.
static bool has_value(const Instr *instr) {
    int64_t divisor = constant_at(instr, 2);
    return (instr->opcode != OP_DIV && instr->opcode != OP_REM) ||
           (divisor != 0 && (divisor != -1 || !type_is_signed(instr->mnemonic->type)));
}

static bool matches(const Rule *rule, const Instr *instr, bool in_copy) {
    const Mnemonic *mnemonic = instr->mnemonic;
    if (rule->opcode != instr->opcode ||
        (rule->where == IN_COPIES && !in_copy && mnemonic->type != TYPE_PRED) ||
        (rule->types == NARROW && (mnemonic->modifiers & MOD_WIDE)) ||
        (rule->types == UNSIGNED && type_is_signed(mnemonic->type)))
        return false;
    for (unsigned i = 0; i < MOST_SOURCES; i++)
        if (!has_shape(instr, i + 1, rule->sources[i]))
            return false;
    return rule->new_sources[0] != VALUE || has_value(instr);
}

static bool compares(Compare compare, bool less, bool equal) {
    switch (compare) {
    case COMPARE_EQ:
        return equal;
    case COMPARE_NE:
        return !equal;
    case COMPARE_LT:
        return less;
    case COMPARE_LE:
        return less || equal;
    case COMPARE_GT:
        return !less && !equal;
    default:
        return !less;
    }
}

static uint64_t quotient(int64_t x, int64_t y, bool is_signed) {
    // NOLINTNEXTLINE(clang-analyzer-core.*): has_value() has ruled out a divisor of 0
    return is_signed ? (uint64_t)(x / y) : (uint64_t)x / (uint64_t)y;
}

// Of constant sources; for a mad, the product alone. The bits above the result's are arbitrary.
static uint64_t evaluate(const Instr *instr) {
    Type type = instr->mnemonic->source_type;
    bool is_signed = type_is_signed(type);
    int64_t x = type_extend(type, constant_at(instr, 1)),
            y = type_extend(type, constant_at(instr, 2));
    uint64_t a = (uint64_t)x, b = (uint64_t)y, count = unsigned_at(instr, 2);
    bool less = is_signed ? x < y : a < b;
    switch (instr->opcode) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
    case OP_MAD:
        return a * b;
    case OP_DIV:
        return quotient(x, y, is_signed);
    case OP_REM:
        return a - quotient(x, y, is_signed) * b;
    case OP_MIN:
        return less ? a : b;
    case OP_MAX:
        return less ? b : a;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHL:
        return count < 64 ? a << count : 0;
    case OP_SHR:
        return is_signed ? (uint64_t)(x >> MIN(count, 63)) : count < 64 ? a >> count : 0;
    case OP_SETP:
        return compares(instr->mnemonic->compare, less, a == b);
    case OP_NEG:
        return -a;
    case OP_NOT:
        return ~a;
    default:
        return a; // a cvt
    }
}

static Operand new_source(const Instr *instr, Shape shape) {
    uint64_t b = unsigned_at(instr, 2), number;
    switch (shape) {
    case A:
    case B:
    case C:
        return instr->operands[1 + shape - A];
    case NOT_A:
    case NOT_C:
        return operand_not(instr->operands[shape == NOT_A ? 1 : 3]);
    case MINUS_B:
        number = -b;
        break;
    case LOG_B:
        number = (uint64_t)__builtin_ctzll(b);
        break;
    case BELOW_B:
        number = b - 1;
        break;
    case A_TIMES_B:
    case VALUE:
        number = evaluate(instr);
        break;
    default:
        number = shape == ONES ? UINT64_MAX : 0;
    }
    return operand_integer(sign_extend((int64_t)number, result_bits(instr)));
}

static const char *new_mnemonic(const Builder *builder, const Instr *instr, Opcode opcode) {
    static const char *const stems[OP_COUNT] = {
        [OP_MOV] = "mov", [OP_NOT] = "not", [OP_AND] = "and", [OP_SHL] = "shl",
        [OP_SHR] = "shr", [OP_ADD] = "add", [OP_NEG] = "neg", [OP_MUL] = "mul.lo",
    };
    static const char *const mirrored[] = {
        [COMPARE_EQ] = "setp.eq", [COMPARE_NE] = "setp.ne", [COMPARE_LT] = "setp.gt",
        [COMPARE_LE] = "setp.ge", [COMPARE_GT] = "setp.lt", [COMPARE_GE] = "setp.le",
    };
    const Mnemonic *mnemonic = instr->mnemonic;
    if (opcode == OP_SETP)
        return build_typed(builder, mirrored[mnemonic->compare], mnemonic->type);
    if (opcode == instr->opcode)
        return mnemonic->text;
    unsigned bits = result_bits(instr);
    bool is_arithmetic = opcode == OP_ADD || opcode == OP_NEG || opcode == OP_MUL;
    return build_typed(builder, stems[opcode],
                       is_arithmetic ? signed_type(bits) : type_of_bits(bits));
}

// No row has more new sources than old ones.
static void replace(Function *function, Instr *instr, Opcode opcode, const Operand *sources,
                    unsigned count) {
    instr->mnemonic = ir_mnemonic(function->module,
                                  new_mnemonic(&(Builder){.function = function}, instr, opcode));
    instr->opcode = (uint8_t)opcode;
    instr->operand_count = (uint16_t)(count + 1);
    for (unsigned slot = 1; slot <= count; slot++) {
        instr->operands[slot] = operand_plain(sources[slot - 1]);
        instr->operands[slot].slot = (uint8_t)slot;
    }
}

void rules_make_move(Function *function, Instr *instr, Operand source) {
    replace(function, instr, OP_MOV, &source, 1);
}

int rules_apply(Function *function, Instr *instr, bool in_copy) {
    for (int row = 0; row < rules_count(); row++) {
        const Rule *rule = &rules[row];
        if (!matches(rule, instr, in_copy))
            continue;
        Operand sources[MOST_SOURCES];
        unsigned count = 0;
        for (; count < MOST_SOURCES && rule->new_sources[count]; count++)
            sources[count] = new_source(instr, rule->new_sources[count]);
        replace(function, instr, rule->new_opcode, sources, count);
        return row;
    }
    return NO_RULE;
}
