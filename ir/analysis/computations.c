#include "ir/analysis/computations.h"

#include "ir/build.h"

static guint computation_hash(const void *key) {
    const Instr *instr = key;
    guint hash = g_direct_hash(instr->mnemonic);
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (!instr->operands[i].written)
            hash = hash * 31 + instr->operands[i].reg * 7 + (guint)instr->operands[i].number;
    return hash;
}

static gboolean computation_equal(const void *left, const void *right) {
    const Instr *a = left, *b = right;
    if (a->mnemonic != b->mnemonic || a->operand_count != b->operand_count)
        return false;
    for (unsigned i = 0; i < a->operand_count; i++) {
        const Operand *x = &a->operands[i], *y = &b->operands[i];
        if (x->form != y->form || x->slot != y->slot || x->written != y->written ||
            (!x->written && !operand_equal(x, y)))
            return false;
    }
    return true;
}

GHashTable *computations_new(void) {
    return g_hash_table_new(computation_hash, computation_equal);
}
