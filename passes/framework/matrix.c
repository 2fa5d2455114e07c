#include "passes/framework/matrix.h"

#include "passes/cost/cost.h"

bool matrix_is_multiply(const Instr *instr) {
    return instr->opcode == OP_MMA || instr->opcode == OP_WMMA_MMA;
}

bool matrix_region_multiplies(const Region *region) {
    FOR_EACH_IN_REGION (instr, region)
        if (matrix_is_multiply(instr))
            return true;
    return false;
}

bool matrix_step_waits_for_loads(const Region *step) {
    bool loads = false;
    for (unsigned i = 1; i < step->count; i++)
        FOR_EACH_INSTR (instr, step->nodes[i]->block) {
            if (loads && matrix_is_multiply(instr))
                return true;
            loads |= access_waits(instr) != 0;
        }
    return false;
}

// Multiplies that have been taken out, to be put back as late as possible.
typedef struct {
    GPtrArray *instrs;
    GHashTable *read, *written;
} Held;

static bool must_follow(const Held *held, const Instr *instr) {
    FOR_EACH_READ (operand, instr)
        if (g_hash_table_contains(held->written, GUINT_TO_POINTER(operand->reg)))
            return true;
    FOR_EACH_WRITE (operand, instr)
        if (g_hash_table_contains(held->written, GUINT_TO_POINTER(operand->reg)) ||
            g_hash_table_contains(held->read, GUINT_TO_POINTER(operand->reg)))
            return true;
    return instr->effects & (EFFECT_TERMINATES | EFFECT_STAYS);
}

static void hold(Held *held, Instr *instr) {
    FOR_EACH_READ (operand, instr)
        g_hash_table_add(held->read, GUINT_TO_POINTER(operand->reg));
    FOR_EACH_WRITE (operand, instr)
        g_hash_table_add(held->written, GUINT_TO_POINTER(operand->reg));
    ir_remove(instr);
    g_ptr_array_add(held->instrs, instr);
}

static void put_back(Held *held, Block *block, Instr *before) {
    FOR_EACH_IN (Instr, instr, held->instrs)
        ir_insert(block, before, instr);
    g_ptr_array_set_size(held->instrs, 0);
    g_hash_table_remove_all(held->read);
    g_hash_table_remove_all(held->written);
}

void matrix_sink_multiplies(Version copy) {
    g_autoptr(GPtrArray) instrs = g_ptr_array_new();
    g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    Held held = {instrs, read, written};
    Block *last = copy.blocks[0];
    for (unsigned i = 0; i < copy.count && (i == 0 || !ir_terminator(last)); i++) {
        if (i > 0 && copy.blocks[i] != last->fallthrough)
            continue;
        last = copy.blocks[i];
        FOR_EACH_INSTR_SAFE (instr, last)
            // Arithmetic on a result follows its multiply down, and so holds nothing up.
            if (!ir_is_fragile(instr) &&
                (matrix_is_multiply(instr) || (!instr->effects && must_follow(&held, instr))))
                hold(&held, instr);
            else if (must_follow(&held, instr))
                put_back(&held, last, instr);
    }
    put_back(&held, last, NULL);
}
