#include "ir/analysis/quantities.h"

#include <string.h>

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
