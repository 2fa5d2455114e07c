#include "ir/transform/roll.h"

#include <string.h>

// An instruction of each body, and the one that does for them all.
typedef struct {
    Instr *made;
    const Instr *members[];
} Match;

typedef struct {
    Function *function;
    Lifter *lifter;
    Series *series;
    const Region *steps;
    GHashTable *state;   // RegId
    GHashTable *own;     // Instr: an anchor, or what hangs on one or on state
    GHashTable *matches; // an instruction of the first body -> Match
} Roller;

static bool writes_state(const Instr *instr, const Operand *result) {
    return !value_is_temporary(result->value) || ir_is_guarded(instr);
}

static bool is_anchor(const Instr *instr) {
    FOR_EACH_WRITE (result, instr)
        if (writes_state(instr, result))
            return true;
    return instr->effects && (instr->mnemonic->space != SPACE_PARAM || instr->opcode != OP_LD);
}

static const Instr *anchor_from(const Instr *instr) {
    while (instr && !is_anchor(instr))
        instr = instr->next;
    return instr;
}

// Within the body; -1 for the join.
static int way_of(const Region *step, const Block *target) {
    return target ? region_target(step, target) : 0;
}

bool roll_are_alike(const Function *function, const Region *a, const Region *b) {
    if (a->count != b->count || way_of(a, step_guarded_entry(a)) != 1 ||
        way_of(b, step_guarded_entry(b)) != 1)
        return false;
    for (unsigned i = 1; i < a->count; i++) {
        const Block *left = a->nodes[i]->block, *right = b->nodes[i]->block;
        const Instr *x = anchor_from(left->first), *y = anchor_from(right->first);
        while (x && y && series_are_alike(function, x, y)) {
            x = anchor_from(x->next);
            y = anchor_from(y->next);
        }
        if (x || y || way_of(a, left->taken) != way_of(b, right->taken) ||
            way_of(a, left->fallthrough) != way_of(b, right->fallthrough))
            return false;
    }
    return true;
}

static bool is_state(const Roller *roller, const Operand *operand) {
    return g_hash_table_contains(roller->state, GUINT_TO_POINTER(operand->reg));
}

// The block of the step's body in which a register's value arises; 0 if it arises before that.
static int birthplace(const Region *step, const Operand *operand) {
    return MAX(region_index(step, operand->value->node->block), 0);
}

static bool is_own(const Roller *roller, const Region *step, const Operand *operand) {
    if (operand->kind != OPERAND_REGISTER)
        return false;
    return operand->value->instr && birthplace(step, operand)
               ? g_hash_table_contains(roller->own, operand->value->instr)
               : is_state(roller, operand);
}

static void find_state(const Roller *roller, const Region *step) {
    Region body = roll_body(step);
    FOR_EACH_IN_REGION (instr, &body)
        FOR_EACH_WRITE (result, instr)
            if (writes_state(instr, result))
                g_hash_table_add(roller->state, GUINT_TO_POINTER(result->reg));
}

static void find_own(const Roller *roller, const Region *step) {
    Region body = roll_body(step);
    FOR_EACH_IN_REGION (instr, &body) {
        bool hangs_on_body = is_anchor(instr);
        FOR_EACH_READ (operand, instr)
            hangs_on_body |= is_own(roller, step, operand);
        if (hangs_on_body)
            g_hash_table_add(roller->own, instr);
    }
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

static const Instr *roll_instr(const Roller *roller, const Instr *const *members);

static bool roll_result(const Roller *roller, const Instr *const *members, const Operand *column,
                        Operand *rolled) {
    bool is_kept = writes_state(members[0], column);
    for (unsigned k = 1; k < roller->series->count; k++)
        if (writes_state(members[k], &column[k]) != is_kept ||
            (is_kept && column[k].reg != column->reg))
            return false;
    if (!is_kept)
        rolled->reg =
            ir_register_new(roller->function, ir_register(roller->function, column->reg)->type);
    return true;
}

// Which of its maker's operands a value is.
static long place_of(const Value *value) {
    FOR_EACH_WRITE (result, value->instr)
        if (result->value == value)
            return result - value->instr->operands;
    return 0;
}

// State as it reaches the body or one of its blocks, or else results of like instructions.
static bool roll_own(const Roller *roller, const Operand *column, Operand *rolled) {
    const Instr *makers[LONGEST_SERIES] = {0};
    for (unsigned k = 0; k < roller->series->count; k++) {
        const Region *step = &roller->steps[k];
        int block = is_own(roller, step, &column[k]) ? birthplace(step, &column[k]) : -1;
        makers[k] = block > 0 ? column[k].value->instr : NULL;
        if (block != birthplace(roller->steps, column) || !makers[k] != !makers[0] ||
            column[k].number != column->number ||
            (makers[k] ? place_of(column[k].value) != place_of(column->value)
                       : column[k].reg != column->reg))
            return false;
    }
    const Instr *made = makers[0] ? roll_instr(roller, makers) : NULL;
    if (made)
        rolled->reg = made->operands[place_of(column->value)].reg;
    return made || !makers[0];
}

// `index` is that of an operand, or else stands for the guard.
static bool roll_operand(const Roller *roller, const Instr *const *members, unsigned index,
                         Instr *made) {
    g_autofree Operand *column = g_new0(Operand, roller->series->count);
    bool is_guard = index == made->operand_count;
    for (unsigned k = 0; k < roller->series->count && members[k]; k++)
        column[k] = is_guard ? members[k]->guard : members[k]->operands[index];
    Operand *rolled = is_guard ? &made->guard : &made->operands[index];
    if (column->written && column->kind == OPERAND_REGISTER)
        return roll_result(roller, members, column, rolled);
    if (is_own(roller, roller->steps, column))
        return roll_own(roller, column, rolled);
    for (unsigned k = 0; k < roller->series->count; k++) {
        Operand late = column[k];
        if (is_own(roller, &roller->steps[k], &late) ||
            lift_operand(roller->lifter, &late, 0, &column[k]))
            return false;
    }
    return series_operand(roller->series, made, column, rolled);
}

// An anchor has been matched before anything asks for its result.
static const Instr *roll_instr(const Roller *roller, const Instr *const *members) {
    size_t bytes = roller->series->count * sizeof(Instr *);
    Match *match = g_hash_table_lookup(roller->matches, members[0]);
    if (match)
        return memcmp(match->members, members, bytes) == 0 ? match->made : NULL;
    for (unsigned k = 1; k < roller->series->count; k++)
        if (!series_are_alike(roller->function, members[0], members[k]))
            return NULL;
    match = g_malloc(sizeof *match + bytes);
    match->made = ir_instr_copy(roller->function, members[0]);
    memcpy(match->members, members, bytes);
    g_hash_table_insert(roller->matches, (void *)members[0], match);
    for (unsigned index = 0; index <= match->made->operand_count; index++)
        if (!roll_operand(roller, members, index, match->made))
            return NULL;
    return match->made;
}

// Moves on to each body's next anchor in the block; false if any has none.
static bool find_anchors(const Roller *roller, unsigned block, const Instr **anchors) {
    for (unsigned k = 0; k < roller->series->count; k++) {
        anchors[k] = anchor_from(anchors[k] ? anchors[k]->next
                                            : roller->steps[k].nodes[block]->block->first);
        if (!anchors[k])
            return false;
    }
    return anchors[0];
}

static bool roll_anchors(const Roller *roller, unsigned block) {
    const Instr *anchors[LONGEST_SERIES] = {0};
    while (find_anchors(roller, block, anchors))
        if (!roll_instr(roller, anchors))
            return false;
    return true;
}

GPtrArray *roll_bodies(Lifter *lifter, Series *series, const Region *steps) {
    g_autoptr(GHashTable) state = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) matches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Roller roller = {
        slice_builder(series->code)->function, lifter, series, steps, state, own, matches};
    for (unsigned k = 0; k < series->count; k++)
        find_state(&roller, &steps[k]);
    for (unsigned k = 0; k < series->count; k++) {
        if (k && !ignores_state(&roller, steps[k].nodes[0]->block))
            return NULL;
        find_own(&roller, &steps[k]);
    }
    for (unsigned block = 1; block < steps->count; block++)
        if (!roll_anchors(&roller, block))
            return NULL;
    GPtrArray *rolled = g_ptr_array_new();
    Region body = roll_body(steps);
    FOR_EACH_IN_REGION (instr, &body) {
        const Match *match = g_hash_table_lookup(matches, instr);
        g_ptr_array_add(rolled, match ? match->made : NULL);
    }
    return rolled;
}
