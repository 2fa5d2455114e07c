#include "ir/fusion/border.h"

#include "ir/analysis/float_inputs.h"
#include "ir/analysis/spread.h"

static bool is_border(const Instr *instr) {
    return computes_on_floats(instr) || ir_is_fragile(instr) || (instr->effects & EFFECT_WRITES);
}

// The fence allows for either outcome of a comparison.
static bool carries(const Value *from G_GNUC_UNUSED, const Use *use,
                    const void *data G_GNUC_UNUSED) {
    if (use->merge)
        return true;
    const Instr *instr = use->instr;
    if (use->operand->written)
        return !(instr->effects & EFFECT_OPAQUE);
    return !is_border(instr) && instr->opcode != OP_SETP && use->operand->form != FORM_ADDRESS;
}

// A fragile stretch must keep its branches and guards, whichever way the facts decide them.
static bool steers_stretch(const Instr *instr, const Operand *predicate) {
    int64_t number;
    return ir_is_fragile(instr) && !ir_is_fragile(predicate->value->instr) &&
           !value_constant(predicate, &number);
}

static void hide_sources(Veil *veil, Instr *instr, const bool *is_known) {
    FOR_EACH_READ (source, instr)
        if (ir_register(veil->function, source->reg)->type == TYPE_PRED
                ? steers_stretch(instr, source)
                : is_known[source->value->id] && source->form != FORM_ADDRESS)
            veil_hide(veil, instr, source);
}

// An opaque instruction may write any of its registers, so they are veiled in place, and before
// `first`, lest a call be parted from its arguments.
static void hide_from_opaque(Veil *veil, Instr *first, const Instr *instr, const bool *is_known) {
    FOR_EACH_WRITE (operand, instr)
        if (is_known[operand->value->previous->id] &&
            ir_register(veil->function, operand->reg)->type != TYPE_PRED)
            veil_hide_in_place(veil, first, operand->reg);
}

static bool may_round(const Cfg *cfg) {
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block)
            if (computes_on_floats(instr) || (instr->effects & EFFECT_OPAQUE))
                return true;
    return false;
}

void border_close(Veil *veil, const Cfg *cfg, const Values *values, bool *is_known) {
    if (!may_round(cfg))
        return;
    spread_marks(values, is_known, carries, NULL);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        Instr *first_opaque = NULL;
        FOR_EACH_INSTR (instr, node->block) {
            bool is_opaque = instr->effects & EFFECT_OPAQUE;
            first_opaque = !is_opaque ? NULL : first_opaque ? first_opaque : instr;
            if (instr->version && is_opaque)
                hide_from_opaque(veil, first_opaque, instr, is_known);
            else if (instr->version && is_border(instr))
                hide_sources(veil, instr, is_known);
        }
    }
}
