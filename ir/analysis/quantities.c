#include "ir/analysis/quantities.h"

#include <string.h>

#include "ir/analysis/integers.h"

static bool reads_axis(const char *name, Reading *reading) {
    static const struct {
        const char *stem;
        QuantitySource source;
        bool is_index;
    } names[] = {{"%ntid.", SOURCE_BLOCK, false},
                 {"%tid.", SOURCE_BLOCK, true},
                 {"%nctaid.", SOURCE_GRID, false},
                 {"%ctaid.", SOURCE_GRID, true}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(name, names[i].stem)) {
            reading->quantity =
                quantity_of_axis(names[i].source, (unsigned)(name[strlen(names[i].stem)] - 'x'));
            reading->is_index = names[i].is_index;
            return true;
        }
    return false;
}

static bool reads_memory(const Function *function, const Ranges *ranges, const Value *value,
                         Reading *reading) {
    const Instr *load = value->instr;
    Range address = range_of_address(ranges, ir_address(load));
    if (!address.base || address.min != address.max || address.min < 0 ||
        address.base->space != load->mnemonic->space)
        return false;
    unsigned element = 0, bytes = type_bits(reading->type) / 8;
    while (!load->operands[element].written || load->operands[element].value != value)
        element++;
    Quantity *quantity = &reading->quantity;
    *quantity = (Quantity){.offset = (unsigned)address.min + element * bytes, .bytes = bytes};
    if (address.base->space == SPACE_PARAM)
        return g_ptr_array_find(function->parameters, address.base, &quantity->index);
    quantity->source = SOURCE_CONSTANT;
    quantity->variable = g_intern_string(address.base->name);
    return !g_ptr_array_find(function->variables, address.base, NULL);
}

bool reading_of(const Function *function, const Ranges *ranges, const Value *value,
                Reading *reading) {
    const Instr *instr = value->instr;
    if (!instr || (instr->flags & INSTR_ADDED) || ir_keeps_old_value(instr) ||
        !type_is_integer(instr->mnemonic->type) ||
        !type_is_integer(ir_register(function, value->reg)->type))
        return false;
    *reading = (Reading){.type = instr->mnemonic->type};
    if (instr->opcode == OP_MOV)
        return !instr->effects && instr->operand_count == 2 && type_bits(reading->type) == 32 &&
               instr->operands[1].kind == OPERAND_NAME && !instr->operands[1].number &&
               reads_axis(instr->operands[1].text, reading);
    Space space = instr->mnemonic->space;
    return instr->opcode == OP_LD && (space == SPACE_PARAM || space == SPACE_CONST) &&
           reads_memory(function, ranges, value, reading);
}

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

Range reading_narrow(const Function *function, const Ranges *ranges, const Value *value,
                     Range range) {
    Reading reading;
    if (!reading_of(function, ranges, value, &reading))
        return range;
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
