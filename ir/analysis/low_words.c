#include "ir/analysis/low_words.h"

#include "ir/analysis/analyses.h"
#include "ir/analysis/spread.h"

static bool is_double_extremum(const Instr *instr) {
    return (instr->opcode == OP_MIN || instr->opcode == OP_MAX) &&
           instr->mnemonic->type == TYPE_F64;
}

static bool unpacks(const Instr *instr) {
    return instr->opcode == OP_MOV && instr->operands[0].form == FORM_VECTOR;
}

static bool unpacks_top(const Instr *instr) {
    if (!unpacks(instr))
        return false;
    const Operand *top = &instr->operands[instr->operand_count - 2];
    return top->kind == OPERAND_REGISTER && top->value->uses;
}

static bool narrows(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    return (instr->opcode == OP_CVT || instr->opcode == OP_ST) &&
           type_is_integer(mnemonic->source_type) && type_is_integer(mnemonic->type) &&
           type_bits(mnemonic->type) < 64;
}

// nvcc unpacks the two words with an instruction each, in one block.
static bool is_split(const Value *value) {
    g_autoptr(GHashTable) reads_top = g_hash_table_new(NULL, NULL);
    for (const Use *use = value->uses; use; use = use->next)
        if (use->instr && unpacks_top(use->instr))
            g_hash_table_add(reads_top, use->instr->block);
    for (const Use *use = value->uses; use; use = use->next)
        if (use->instr && (unpacks(use->instr) || narrows(use->instr)) &&
            !g_hash_table_contains(reads_top, use->instr->block))
            return true;
    return false;
}

// Whether the use can compute a low word without the high one.
static bool carries(const Value *from G_GNUC_UNUSED, const Use *use, const void *function) {
    if (use->merge || use->operand->written)
        return true;
    const Instr *instr = use->instr;
    const Operand *result = &instr->operands[0];
    bool keeps_words = instr->opcode == OP_MOV || instr->opcode == OP_SELP ||
                       instr->opcode == OP_NEG || instr->opcode == OP_ABS ||
                       value_is_integer_op(function, instr);
    return keeps_words && result->kind == OPERAND_REGISTER &&
           type_bits(ir_register(function, result->reg)->type) == 64;
}

static bool any_is_split(const Function *function, const Values *values) {
    g_autofree bool *is_reached = g_new0(bool, values->all->len + 1);
    FOR_EACH_IN (Value, value, values->all)
        is_reached[value->id] = value->kind == VALUE_RESULT && is_double_extremum(value->instr);
    spread_marks(values, is_reached, carries, function);
    FOR_EACH_IN (Value, value, values->all)
        if (is_reached[value->id] && is_split(value))
            return true;
    return false;
}

bool low_words_split_extremum(const Function *function) {
    if (!ir_function_has(function, is_double_extremum))
        return false;
    g_autoptr(Function) copy = ir_function_copy(function);
    g_auto(Analyses) analyses = {.function = copy};
    return any_is_split(copy, analyses_values(&analyses));
}
