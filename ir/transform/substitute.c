#include "ir/transform/substitute.h"

#include "ir/analysis/condition.h"
#include "ir/analysis/quantities.h"
#include "ir/fusion/border.h"
#include "ir/transform/rules.h"

typedef struct {
    const Value *value;
    Type type; // as which it is read
    const LaunchFact *fact;
} Substitution;

static GArray *find_substitutions(Analyses *analyses) {
    const Function *function = analyses->function;
    GArray *found = g_array_new(false, false, sizeof(Substitution));
    FOR_EACH_IN (Value, value, analyses_values(analyses)->all) {
        Reading reading;
        if (!value->instr || !value->instr->version || ir_is_fragile(value->instr) ||
            !reading_of(function, analyses_ranges(analyses), value, &reading) || reading.is_index)
            continue;
        FOR_EACH_LAUNCH_FACT (fact, &function->versions[value->instr->version - 1])
            if (quantity_equal(&fact->quantity, &reading.quantity))
                g_array_append_vals(found, &(Substitution){value, reading.type, fact}, 1);
    }
    return found;
}

static void decide_null_tests(Function *function, const Value *value) {
    for (const Use *use = value->uses; use; use = use->next) {
        Instr *setp = use->instr;
        if (setp && !use->operand->written && !ir_is_fragile(setp) && rules_cover(function, setp) &&
            condition_is_null_test(setp))
            rules_make_move(function, setp,
                            operand_integer(-(setp->mnemonic->compare == COMPARE_NE)));
    }
}

static void substitute(Function *function, const Substitution *substitution) {
    const LaunchFact *fact = substitution->fact;
    Instr *reader = substitution->value->instr, *made = NULL;
    Operand target = operand_register(substitution->value->reg);
    unsigned bits = type_bits(ir_register(function, target.reg)->type);
    Builder builder = {function, reader->block, reader->next, reader};
    if (fact->relation == RELATION_EQUALS)
        made = build_move(
            &builder, target.reg,
            operand_integer(rules_constant(type_extend(substitution->type, fact->low), bits)));
    else if (fact->relation == RELATION_MULTIPLE)
        made = BUILD(&builder, build_typed(&builder, "and", type_of_bits(bits)), target, target,
                     operand_integer(-fact->low));
    else if (!launch_fact_holds(fact, 0))
        decide_null_tests(function, substitution->value);
    // It belongs with the reader, not with a stretch that begins after that.
    if (made)
        made->flags &= (uint8_t)~INSTR_FRAGILE;
}

void substitute_facts(Analyses *analyses, Veil *veil) {
    g_autoptr(GArray) substitutions = find_substitutions(analyses);
    const Values *values = analyses_values(analyses);
    g_autofree bool *is_known = g_new0(bool, values->all->len + 1);
    for (unsigned i = 0; i < substitutions->len; i++) {
        const Substitution *substitution = &g_array_index(substitutions, Substitution, i);
        is_known[substitution->value->id] |= substitution->fact->relation != RELATION_NONZERO;
    }
    border_close(veil, analyses_cfg(analyses), values, is_known);
    for (unsigned i = 0; i < substitutions->len; i++)
        substitute(analyses->function, &g_array_index(substitutions, Substitution, i));
    analyses_drop(analyses);
}
