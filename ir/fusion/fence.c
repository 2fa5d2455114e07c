#include "ir/fusion/fence.h"

#include <math.h>

#include "ir/analysis/analyses.h"
#include "ir/analysis/floats.h"
#include "ir/analysis/liveness.h"
#include "ir/fusion/latitude.h"
#include "ir/fusion/pins.h"
#include "ir/fusion/veil.h"

static bool has_latitude(const Instr *instr) {
    return is_product(instr) || latitude_of(instr) == LATITUDE_APPROXIMATE;
}

static void give_up_pins(Function *function, Webs *webs, bool will_be_vetted) {
    FOR_EACH_WEB (web, webs) {
        if (web->fate == FATE_FUSED && !pins_can_fuse(function, web))
            web->fate = FATE_UNWRITABLE;
        if (will_be_vetted || web->fate == FATE_IRRELEVANT)
            continue;
        web->fate = FATE_UNWRITABLE;
        if (web->far_reaching) {
            web->first = 0;
            web->last = webs->code->len - 1;
        }
    }
}

// A guarded write to a product's register would keep the product alive, and so unfuse it.
static void give_own_registers(Function *function, Instr *instr) {
    FOR_EACH_WRITE (result, instr) {
        if (result->value->previous || !value_is_temporary(result->value))
            continue;
        result->reg = ir_register_new(function, ir_register(function, result->reg)->type);
        for (const Use *use = result->value->uses; use; use = use->next)
            use->operand->reg = result->reg;
    }
}

static void mark_fragile(Function *function, const Webs *webs) {
    g_autofree int *opened = g_new0(int, webs->code->len + 1);
    FOR_EACH_WEB (web, webs)
        if (web->fate == FATE_UNWRITABLE) {
            opened[web->first]++;
            opened[web->last + 1]--;
        }
    int open = 0;
    for (unsigned position = 0; position < webs->code->len; position++)
        // Dead code stays unmarked, so that it is removed: it may read a renamed register.
        if ((open += opened[position]) && liveness_needs(webs->code->pdata[position])) {
            Instr *instr = webs->code->pdata[position];
            instr->flags |= INSTR_FRAGILE;
            if (is_product(instr) || instr->opcode == OP_MOV || instr->opcode == OP_NEG)
                give_own_registers(function, instr);
        }
}

static bool stays_loose(const Web *web) {
    return web->fate == FATE_UNWRITABLE || web->must_stay_loose ||
           web->product->mnemonic->type == TYPE_F32X2;
}

static void hide_if_foldable(Veil *veil, const Foldable *foldable, Instr *instr, Operand *operand) {
    if (liveness_needs(instr) && foldable_operand(foldable, operand) == FOLDS_ON_SOME_PATH)
        veil_hide(veil, instr, operand);
}

// A loose product is dropped or merged if one factor becomes a constant, and a fusible one is
// rounded if both do.
static void hide_factors(Veil *veil, const Foldable *foldable, const Web *web) {
    Instr *product = web->product;
    if (product->opcode != OP_MUL || product->operand_count != 3)
        return;
    Operand *factors = product->operands + 1;
    bool both = foldable_operand(foldable, &factors[0]) && foldable_operand(foldable, &factors[1]);
    for (int i = 0; i < 2; i++)
        if (stays_loose(web) || (both && web->fate == FATE_FUSED))
            hide_if_foldable(veil, foldable, product, &factors[i]);
}

static bool has_factor_on_some_path(const Foldable *foldable, const Instr *product) {
    FOR_EACH_READ (factor, product)
        if (foldable_operand(foldable, factor) == FOLDS_ON_SOME_PATH)
            return true;
    return false;
}

// Where ptxas drops a product in some of its own copies, it may fuse another into the same sum.
// The machine code shows that a sum is fused, but not with what.
static bool has_uncheckable_sum(const Foldable *foldable, const Webs *webs) {
    g_autoptr(GHashTable) fed_by = g_hash_table_new(NULL, NULL); // sum -> its first product
    FOR_EACH_WEB (web, webs)
        for (unsigned i = 0; i < web->addends->len; i++) {
            Instr *sum = g_array_index(web->addends, Addend, i).sum;
            const Instr *other = g_hash_table_lookup(fed_by, sum);
            if (!other)
                g_hash_table_insert(fed_by, sum, web->product);
            else if (other != web->product && liveness_needs(sum) &&
                     (has_factor_on_some_path(foldable, other) ||
                      has_factor_on_some_path(foldable, web->product)))
                return true;
        }
    return false;
}

static Fence hide_constants(Function *function, const Foldable *foldable, const Webs *webs,
                            bool will_be_vetted) {
    Fence fence = {0};
    Veil veil = {.function = function};
    FOR_EACH_WEB (web, webs) {
        fence.rests_on_model |= web->fate != FATE_IRRELEVANT || web->must_stay_loose;
        hide_factors(&veil, foldable, web);
    }
    FOR_EACH_IN (Instr, instr, webs->code)
        if (!instr->effects && latitude_of(instr) == LATITUDE_APPROXIMATE) {
            Operand *argument = (Operand *)latitude_argument(instr);
            Folding folding = foldable_operand(foldable, argument);
            fence.rests_on_model |= folding != FOLDS_NEVER;
            // Under a guard, ptxas might no longer see that it is a constant.
            if (!will_be_vetted && folding == FOLDS_ALWAYS && argument->kind == OPERAND_REGISTER &&
                liveness_needs(instr))
                instr->flags |= INSTR_FRAGILE;
            hide_if_foldable(&veil, foldable, instr, argument);
        }
    fence.hides_operands = veil.zero.kind != OPERAND_NONE;
    return fence;
}

static bool has_known_sign(const Operand *operand) {
    const Operand *source = value_source(operand);
    const Instr *maker = source->kind == OPERAND_REGISTER ? source->value->instr : NULL;
    return maker && !ir_is_guarded(maker) &&
           (maker->opcode == OP_EX2 || maker->opcode == OP_ABS ||
            (maker->opcode == OP_CVT && (maker->mnemonic->modifiers & MOD_SAT)));
}

// ptxas knows that 1 + exp(x) is not tiny, and spares what takes it the scaling of denormals, but
// only while the sum is loose. No copy brings a product to it.
static bool is_offset(const Instr *sum) {
    if (sum->mnemonic->type != TYPE_F32 || sum->operand_count != 3)
        return false;
    const Operand *left = &sum->operands[1], *right = &sum->operands[2];
    return (has_known_sign(left) && !isnan(float_constant(right))) ||
           (has_known_sign(right) && !isnan(float_constant(left)));
}

// This holds off the products that cannot be pinned themselves. Says whether it left any sum loose.
static bool pin_sums(Function *function, const Webs *webs, bool will_be_vetted) {
    bool spares_any = false;
    FOR_EACH_IN (Instr, instr, webs->code) {
        if (!instr->block || instr->effects || latitude_of(instr) != LATITUDE_SUM ||
            ir_is_fragile(instr) || instr->mnemonic->type == TYPE_F32X2)
            continue;
        if (will_be_vetted && is_offset(instr))
            spares_any = true;
        else
            pins_round(function, instr);
    }
    return spares_any;
}

static void pin_products(Function *function, const Webs *webs) {
    FOR_EACH_WEB (web, webs) {
        if (web->fate == FATE_FUSED)
            pins_fuse(function, web);
        if (web->product->opcode == OP_MUL && !stays_loose(web))
            pins_round(function, web->product);
    }
}

Fence fence_raise(Analyses *analyses, bool will_be_vetted) {
    Function *function = analyses->function;
    if (!ir_function_has(function, has_latitude))
        return (Fence){0};
    const Foldable *foldable = analyses_foldable(analyses);
    g_auto(Webs) webs = webs_find(analyses_cfg(analyses), foldable);
    bool is_uncheckable = has_uncheckable_sum(foldable, &webs);
    give_up_pins(function, &webs, will_be_vetted);
    mark_fragile(function, &webs);
    Fence fence = hide_constants(function, foldable, &webs, will_be_vetted);
    fence.is_uncheckable = is_uncheckable;
    pin_products(function, &webs);
    fence.rests_on_model |= pin_sums(function, &webs, will_be_vetted);
    analyses_drop(analyses);
    return fence;
}
