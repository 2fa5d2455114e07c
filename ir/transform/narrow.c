// Each register that holds a narrow value gets a twin for its low word, and every write of such a
// value writes both. Wide results that are no longer read are left for the cleanup.
#include "ir/transform/narrow.h"

#include "ir/analysis/float_inputs.h"
#include "ir/analysis/spread.h"
#include "ir/transform/rules.h"

#include <string.h>

enum { MOST_OPERANDS = 4 };

typedef struct {
    Function *function;
    const Ranges *ranges;
    bool *is_wide; // by Value.id: it has no twin
    RegId *twins;  // by register
} Narrowing;

static bool has_64_bits(const Function *function, RegId reg) {
    Type type = ir_register(function, reg)->type;
    return type_is_integer(type) && type_bits(type) == 64;
}

// What has been added may be a veil.
static bool may_change(const Instr *instr) {
    return instr->version && !instr->flags && !(instr->effects & EFFECT_OPAQUE);
}

static bool meets_other_values(const Value *from G_GNUC_UNUSED, const Use *use,
                               const void *data G_GNUC_UNUSED) {
    return use->merge;
}

// A float must not learn that a high word is constant.
static bool *find_wide_values(Analyses *analyses) {
    const Function *function = analyses->function;
    const Values *values = analyses_values(analyses);
    bool *is_wide = float_inputs_find(function, analyses_cfg(analyses), values);
    FOR_EACH_IN (Value, value, values->all)
        is_wide[value->id] |= !has_64_bits(function, value->reg) || value->previous ||
                              !range_is_number(*ranges_slot(analyses->ranges, value)) ||
                              (value->instr && !may_change(value->instr));
    spread_marks(values, is_wide, meets_other_values, NULL);
    return is_wide;
}

static bool is_narrow(const Narrowing *narrowing, const Operand *operand) {
    return operand->kind == OPERAND_REGISTER
               ? !narrowing->is_wide[operand->value->id]
               : range_is_number(range_of(narrowing->ranges, operand, 64));
}

// Constants, predicates and the counts of shifts stay as they are.
static Operand low_word(Narrowing *narrowing, const Operand *operand) {
    if (operand->kind != OPERAND_REGISTER || !has_64_bits(narrowing->function, operand->reg))
        return *operand;
    RegId *twin = &narrowing->twins[operand->reg];
    *twin = *twin ? *twin : ir_register_new(narrowing->function, TYPE_B32);
    return operand_register(*twin);
}

static Operand widened(Narrowing *narrowing, const Builder *builder, const Operand *operand) {
    bool is_natural = range_is_natural(range_of(narrowing->ranges, operand, 64));
    return BUILD_RESULT(builder, TYPE_B64, is_natural ? "cvt.u64.u32" : "cvt.s64.s32",
                        low_word(narrowing, operand));
}

// Whether it does the same to the low words of its sources, provided that its result fits.
// Divisions have a transform of their own, and an added xor would be taken for a veil.
static bool works_on_low_words(const Narrowing *narrowing, const Instr *instr) {
    Opcode opcode = instr->opcode;
    if (!rules_cover(narrowing->function, instr) || ir_is_guarded(instr) ||
        type_bits(instr->mnemonic->type) != 64 || opcode == OP_CVT || opcode == OP_DIV ||
        opcode == OP_REM || opcode == OP_XOR)
        return false;
    const Operand *last = &instr->operands[instr->operand_count - 1];
    if ((opcode == OP_SHL || opcode == OP_SHR) &&
        (last->kind != OPERAND_INTEGER || (uint64_t)last->number >= 31))
        return false;
    last -= opcode == OP_SELP;
    for (const Operand *source = instr->operands + 1; source <= last; source++)
        if (!is_narrow(narrowing, source))
            return false;
    return true;
}

static void want(bool *is_wanted, GPtrArray *pending, Value *value) {
    if (!is_wanted[value->id])
        g_ptr_array_add(pending, value);
    is_wanted[value->id] = true;
}

// ptxas knows the high words of constants and of what has just been widened.
static bool has_unknown_high_word(const Instr *instr) {
    FOR_EACH_READ (source, instr)
        if (!value_made_by(source->value, OP_CVT))
            return true;
    return false;
}

// A test for zero takes one machine instruction, or none.
static bool gains_much(const Instr *instr) {
    bool multiplies = instr->opcode == OP_MUL || instr->opcode == OP_MAD;
    return instr->opcode == OP_SETP ? !condition_is_null_test(instr)
                                    : multiplies && has_unknown_high_word(instr);
}

// Only what leads to a comparison or a product. A sum that only leads to an address is better left
// wide, where ptxas folds it into the access or steps a pointer instead.
static void keep_what_gains(Narrowing *narrowing, const Values *values) {
    g_autofree bool *is_wanted = g_new0(bool, values->all->len + 1);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    FOR_EACH_IN (Value, value, values->all)
        if (value->instr && gains_much(value->instr) && may_change(value->instr) &&
            works_on_low_words(narrowing, value->instr))
            want(is_wanted, pending, value);
    FOR_EACH_IN (Value, value, pending) {
        if (value->instr && works_on_low_words(narrowing, value->instr))
            FOR_EACH_READ (source, value->instr)
                if (is_narrow(narrowing, source))
                    want(is_wanted, pending, source->value);
        for (unsigned p = 0; value->inputs && p < value->node->predecessor_count; p++)
            want(is_wanted, pending, value->inputs[p]);
    }
    FOR_EACH_IN (Value, value, values->all)
        narrowing->is_wide[value->id] |= !is_wanted[value->id];
}

static void build_on_low_words(Narrowing *narrowing, const Builder *builder, const Instr *instr) {
    Operand operands[MOST_OPERANDS];
    for (unsigned i = 0; i < instr->operand_count; i++)
        operands[i] = low_word(narrowing, &instr->operands[i]);
    const char *text = instr->mnemonic->text;
    g_autofree char *mnemonic = g_strdup_printf("%.*s32", (int)(strlen(text) - strlen("64")), text);
    build_instr(builder, mnemonic, operands, instr->operand_count);
}

// ptxas makes one instruction of this and the sum that takes it, as for an address.
static Operand build_wide_product(Narrowing *narrowing, const Builder *builder,
                                  const Instr *instr) {
    const Operand *by = &instr->operands[2];
    Operand factor = low_word(narrowing, &instr->operands[1]);
    Operand other = instr->opcode == OP_SHL ? operand_integer((int64_t)1 << by->number)
                                            : low_word(narrowing, by);
    return BUILD_RESULT(builder, TYPE_B64, "mul.wide.s32", factor, other);
}

// ptxas turns such steps into those of a pointer, or into offsets, unless they might wrap round.
static bool steps(const Instr *instr) {
    return instr->opcode == OP_MOV ||
           (instr->opcode == OP_ADD && instr->operands[2].kind == OPERAND_INTEGER);
}

static void replace(Narrowing *narrowing, Instr *instr) {
    Builder builder = build_before(narrowing->function, instr);
    if (instr->opcode == OP_SETP) {
        build_on_low_words(narrowing, &builder, instr);
        ir_remove(instr);
        return;
    }
    // A product reads the twins first, as its own may be one of them.
    bool is_product = instr->opcode == OP_MUL || instr->opcode == OP_SHL;
    Operand result = {0};
    if (is_product && has_unknown_high_word(instr))
        result = build_wide_product(narrowing, &builder, instr);
    if (is_narrow(narrowing, instr->operands)) {
        build_on_low_words(narrowing, &builder, instr);
        if (!is_product && !steps(instr))
            result = widened(narrowing, &builder, instr->operands);
    }
    if (result.kind != OPERAND_NONE)
        rules_make_move(narrowing->function, instr, result);
}

static void cut_results(Narrowing *narrowing, Instr *instr) {
    Builder after = {narrowing->function, instr->block, instr->next, instr};
    FOR_EACH_WRITE (result, instr)
        if (is_narrow(narrowing, result))
            BUILD(&after, "cvt.s32.s64", low_word(narrowing, result), operand_plain(*result))
                ->flags = INSTR_ADDED;
}

void narrow_by_ranges(Analyses *analyses) {
    Function *function = analyses->function;
    const Cfg *cfg = analyses_cfg(analyses);
    const Ranges *ranges = analyses_ranges(analyses);
    g_autofree bool *is_wide = find_wide_values(analyses);
    g_autofree RegId *twins = g_new0(RegId, function->registers->len);
    Narrowing narrowing = {function, ranges, is_wide, twins};
    keep_what_gains(&narrowing, analyses_values(analyses));
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR_SAFE (instr, node->block)
            if (may_change(instr))
                (works_on_low_words(&narrowing, instr) ? replace : cut_results)(&narrowing, instr);
}
