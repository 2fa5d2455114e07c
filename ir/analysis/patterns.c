#include "ir/analysis/patterns.h"

#include <math.h>
#include <string.h>

#include "ir/analysis/quantities.h"

// Each sweep carries what is known once more round the loops.
enum { SWEEPS = 3, LANE_MASK = 31 };

static const Pattern uniform = {.kind = PATTERN_UNIFORM}, irregular = {.kind = PATTERN_IRREGULAR};

typedef struct {
    Analyses *analyses;
    KnownLaunch known;
    unsigned lane_axis;
    Pattern *patterns;
} Finder;

static Pattern fixed(double number) {
    return (Pattern){.kind = PATTERN_FIXED, .number = number};
}

static Pattern stepped(double step) {
    return step == 0 ? uniform : (Pattern){.kind = PATTERN_STEPPED, .number = step};
}

Pattern pattern_of(const Pattern *patterns, const Operand *operand) {
    if (!operand)
        return irregular;
    if (operand->kind == OPERAND_REGISTER)
        return patterns[operand->value->id];
    if (operand->kind == OPERAND_NAME)
        return strcmp(operand->text, "%laneid") == 0 ? stepped(1) : irregular;
    return fixed(operand->kind == OPERAND_INTEGER ? (double)operand->number : NAN);
}

static bool read_known(KnownLaunch known, Quantity quantity, int64_t *number) {
    return known.launch && known.read(known.launch, &quantity, number);
}

static Pattern pattern_read(const Finder *finder, const Reading *reading) {
    const Quantity *quantity = &reading->quantity;
    if (reading->is_index)
        return stepped(quantity->source == SOURCE_BLOCK && quantity->index == finder->lane_axis);
    int64_t number;
    bool is_known = read_known(finder->known, *quantity, &number);
    Pattern pattern = fixed(is_known ? (double)number : NAN);
    if (quantity->source == SOURCE_PARAMETER && quantity->bytes == sizeof(uint64_t)) {
        pattern.base_kind = BASE_WIDE_ARGUMENT;
        pattern.base = *quantity;
    }
    return pattern;
}

static double step_of(Pattern pattern) {
    return pattern.kind == PATTERN_STEPPED ? pattern.number : 0;
}

static Pattern sum(Pattern a, Pattern b) {
    PatternKind kind = MAX(a.kind, b.kind);
    Pattern result = kind == PATTERN_FIXED     ? fixed(a.number + b.number)
                     : kind == PATTERN_STEPPED ? stepped(step_of(a) + step_of(b))
                                               : (Pattern){.kind = kind};
    if (a.base_kind != b.base_kind) {
        result.base_kind = MAX(a.base_kind, b.base_kind);
        result.base = a.base_kind > b.base_kind ? a.base : b.base;
    }
    return result;
}

static Pattern product(Pattern a, Pattern b) {
    PatternKind least = MIN(a.kind, b.kind), most = MAX(a.kind, b.kind);
    if (most == PATTERN_FIXED)
        return fixed(a.number * b.number);
    if (most == PATTERN_STEPPED && least == PATTERN_FIXED)
        return stepped(a.number * b.number);
    return most <= PATTERN_UNIFORM ? uniform : irregular;
}

// PATTERN_UNSEEN unless it is linear arithmetic.
static Pattern pattern_computed(const Finder *finder, const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    Pattern in[3] = {0};
    if (!type_is_integer(mnemonic->type) || !type_is_integer(mnemonic->source_type) ||
        (mnemonic->modifiers & MOD_HI) || instr->operand_count > 1 + G_N_ELEMENTS(in))
        return in[0];
    for (unsigned i = 1; i < instr->operand_count; i++) {
        if (instr->operands[i].slot != i)
            return (Pattern){0};
        in[i - 1] = pattern_of(finder->patterns, &instr->operands[i]);
    }
    bool by_constant = in[1].kind == PATTERN_FIXED && fabs(in[1].number) <= UINT32_MAX;
    switch (instr->opcode) {
    case OP_CVTA:
        in[0].base_kind = in[0].base_kind ? BASE_POINTER : BASE_NONE;
        return in[0];
    case OP_MOV:
    case OP_CVT:
        return in[0];
    case OP_ADD:
        return sum(in[0], in[1]);
    case OP_SUB:
        return sum(in[0], product(in[1], fixed(-1)));
    case OP_MUL:
        return product(in[0], in[1]);
    case OP_MAD:
        return sum(product(in[0], in[1]), in[2]);
    case OP_SHL:
        return by_constant ? product(in[0], fixed(exp2(MIN(in[1].number, 64)))) : (Pattern){0};
    case OP_OR: // as compilers write a sum whose bits are apart
        return step_of(in[0]) != 0 && in[1].kind <= PATTERN_UNIFORM ? in[0] : (Pattern){0};
    case OP_AND:
        return by_constant && step_of(in[0]) == 1 &&
                       ((int64_t)in[1].number & LANE_MASK) == LANE_MASK
                   ? stepped(1)
                   : (Pattern){0};
    default:
        return (Pattern){0};
    }
}

static Pattern pattern_by_operands(const Finder *finder, const Instr *instr) {
    if (opcode_result(instr->opcode) != RESULT_FOLLOWS || instr->mnemonic->space == SPACE_LOCAL)
        return irregular;
    PatternKind kind = access_waits(instr) ? PATTERN_UNIFORM : PATTERN_FIXED;
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (!instr->operands[i].written)
            kind = MAX(kind, pattern_of(finder->patterns, &instr->operands[i]).kind);
    return kind == PATTERN_FIXED ? fixed(NAN) : kind == PATTERN_UNIFORM ? uniform : irregular;
}

static Pattern either(Pattern a, Pattern b) {
    if (!a.kind || !b.kind)
        return a.kind ? a : b;
    bool steps_agree =
        a.kind == b.kind && (a.number == b.number || (isnan(a.number) && isnan(b.number)));
    Pattern result = MAX(a.kind, b.kind) <= PATTERN_UNIFORM ? uniform : steps_agree ? a : irregular;
    result.base_kind = patterns_share_base(&a, &b) ? a.base_kind : BASE_NONE;
    result.base = a.base;
    return result;
}

static Pattern evaluate(const Finder *finder, Value *value) {
    Analyses *analyses = finder->analyses;
    Pattern pattern = {0};
    Reading reading;
    if (value->kind == VALUE_INITIAL)
        return pattern;
    if (value->kind == VALUE_MERGE) {
        for (unsigned p = 0; p < value->node->predecessor_count; p++)
            if (value->inputs[p])
                pattern = either(pattern, finder->patterns[value->inputs[p]->id]);
        return pattern;
    }
    if (reading_of(analyses->function, analyses_ranges(analyses), value, &reading))
        return pattern_read(finder, &reading);
    pattern = pattern_computed(finder, value->instr);
    pattern = pattern.kind ? pattern : pattern_by_operands(finder, value->instr);
    const Operand result = {.kind = OPERAND_REGISTER, .reg = value->reg, .value = value};
    if (pattern.kind == PATTERN_IRREGULAR && !finder->lane_axis &&
        uniform_operand(analyses_uniformity(analyses, ACROSS_USUAL_WARP), &result))
        pattern.kind = PATTERN_UNIFORM;
    return value->previous ? either(pattern, finder->patterns[value->previous->id]) : pattern;
}

Pattern *patterns_find(Analyses *analyses, KnownLaunch known) {
    const GPtrArray *values = analyses_values(analyses)->all;
    Finder finder = {analyses, known, 0, g_new0(Pattern, values->len + 1)};
    int64_t size;
    while (finder.lane_axis < 2 &&
           read_known(known, quantity_of_axis(SOURCE_BLOCK, finder.lane_axis), &size) && size == 1)
        finder.lane_axis++;
    for (unsigned sweep = 0; sweep < SWEEPS; sweep++)
        FOR_EACH_IN (Value, value, values)
            finder.patterns[value->id] = evaluate(&finder, value);
    return finder.patterns;
}
