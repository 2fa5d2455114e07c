#include "ir/transform/roll.h"

typedef struct {
    Lifter *lifter;
    Series *series;
    const Region *steps;
    GHashTable *state;  // RegId
    GHashTable *places; // a body's temporary Value -> which of the body's results it is, from 1
    GArray *fresh;      // RegId, by that place
} Roller;

// Within the body; -1 for the join.
static int way_of(const Region *step, const Block *target) {
    return target ? region_target(step, target) : 0;
}

bool roll_are_alike(const Function *function, const Region *a, const Region *b) {
    if (a->count != b->count || !step_guarded_entry(a) || !step_guarded_entry(b) ||
        way_of(a, step_guarded_entry(a)) != 1 || way_of(b, step_guarded_entry(b)) != 1)
        return false;
    for (unsigned i = 1; i < a->count; i++) {
        const Block *left = a->nodes[i]->block, *right = b->nodes[i]->block;
        if (way_of(a, left->taken) != way_of(b, right->taken) ||
            way_of(a, left->fallthrough) != way_of(b, right->fallthrough))
            return false;
        const Instr *x = left->first, *y = right->first;
        while (x && y && series_are_alike(function, x, y))
            x = x->next, y = y->next;
        if (x || y)
            return false;
    }
    return true;
}

static bool is_state(const Roller *roller, const Operand *operand) {
    return g_hash_table_contains(roller->state, GUINT_TO_POINTER(operand->reg));
}

// 0 unless it is a temporary of a body.
static unsigned place_of(const Roller *roller, const Operand *operand) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(roller->places, operand->value));
}

static void sort_results(Roller *roller, const Region *step) {
    Region body = roll_body(step);
    unsigned place = 0;
    FOR_EACH_IN_REGION (instr, &body)
        FOR_EACH_WRITE (result, instr) {
            place++;
            if (value_is_temporary(result->value) && !ir_is_guarded(instr))
                g_hash_table_insert(roller->places, result->value, GUINT_TO_POINTER(place));
            else
                g_hash_table_add(roller->state, GUINT_TO_POINTER(result->reg));
        }
    g_array_set_size(roller->fresh, place + 1);
}

// Such a head gives the same whether it runs before the bodies or after them.
static bool ignores_state(const Roller *roller, const Block *head) {
    FOR_EACH_INSTR (instr, head) {
        FOR_EACH_READ (operand, instr)
            if (is_state(roller, operand))
                return false;
        FOR_EACH_WRITE (operand, instr)
            if (is_state(roller, operand))
                return false;
    }
    return true;
}

// Of a register that is the bodies' own.
static bool roll_register(Roller *roller, const Operand *column, Operand *rolled) {
    unsigned place = place_of(roller, column);
    for (unsigned k = 1; k < roller->series->count; k++)
        if (place_of(roller, &column[k]) != place || column[k].number != column->number ||
            (!place && column[k].reg != column->reg))
            return false;
    if (!place)
        return true;
    Function *function = slice_builder(roller->series->code)->function;
    RegId *fresh = &g_array_index(roller->fresh, RegId, place);
    if (!*fresh)
        *fresh = ir_register_new(function, ir_register(function, column->reg)->type);
    rolled->reg = *fresh;
    return true;
}

static bool is_own(const Roller *roller, const Operand *operand) {
    return operand->kind == OPERAND_REGISTER &&
           (place_of(roller, operand) || is_state(roller, operand));
}

// `index` is that of an operand, or else stands for the guard.
static bool roll_operand(Roller *roller, const Instr *const *instrs, unsigned index, Instr *made) {
    Operand column[LONGEST_SERIES] = {0};
    bool is_guard = index == made->operand_count;
    for (unsigned k = 0; k < roller->series->count; k++)
        column[k] = is_guard ? instrs[k]->guard : instrs[k]->operands[index];
    Operand *rolled = is_guard ? &made->guard : &made->operands[index];
    if (is_own(roller, column))
        return roll_register(roller, column, rolled);
    for (unsigned k = 0; k < roller->series->count; k++) {
        Operand late = column[k];
        if (is_own(roller, &late) || lift_operand(roller->lifter, &late, 0, &column[k]))
            return false;
    }
    return series_operand(roller->series, made, column, rolled);
}

static GPtrArray *roll_instrs(Roller *roller) {
    Function *function = slice_builder(roller->series->code)->function;
    g_autoptr(GPtrArray) rolled = g_ptr_array_new();
    const Instr *instrs[LONGEST_SERIES] = {0};
    for (unsigned k = 0; k < roller->series->count; k++) {
        Region body = roll_body(&roller->steps[k]);
        instrs[k] = region_first_instr(&body);
    }
    while (instrs[0]) {
        Instr *made = ir_instr_copy(function, instrs[0]);
        for (unsigned index = 0; index <= made->operand_count; index++)
            if (!roll_operand(roller, instrs, index, made))
                return NULL;
        g_ptr_array_add(rolled, made);
        for (unsigned k = 0; k < roller->series->count; k++)
            instrs[k] = region_next_instr(&roller->steps[k], instrs[k]);
    }
    return g_steal_pointer(&rolled);
}

GPtrArray *roll_bodies(Lifter *lifter, Series *series, const Region *steps) {
    g_autoptr(GHashTable) state = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) fresh = g_array_new(false, true, sizeof(RegId));
    Roller roller = {lifter, series, steps, state, places, fresh};
    for (unsigned k = 0; k < series->count; k++)
        sort_results(&roller, &steps[k]);
    for (unsigned k = 1; k < series->count; k++)
        if (!ignores_state(&roller, steps[k].nodes[0]->block))
            return NULL;
    return roll_instrs(&roller);
}
