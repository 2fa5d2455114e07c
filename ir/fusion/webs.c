#include "ir/fusion/webs.h"

#include "ir/analysis/floats.h"
#include "ir/fusion/latitude.h"

#include <math.h>

enum { LARGEST_WEB = 256 };

// Of an instruction.
typedef struct {
    unsigned position; // in reverse postorder
    unsigned stretch;  // changes at each block and each slow path
    unsigned guards;   // how many guarded instructions with effects came before
} Place;

typedef struct {
    const Cfg *cfg;
    GPtrArray *code;
    Place *places;
    GHashTable *positions; // Instr -> position
    unsigned *block_ends;  // position after each node
    GPtrArray *local_loads;
    const Foldable *foldable;
} Layout;

typedef struct {
    const Value *value;
    bool negated, direct;
} Flow;

static bool is_loose_product(const Instr *instr) {
    return instr->opcode == OP_MUL && latitude_of(instr) == LATITUDE_PRODUCT;
}

static bool is_loose_sum(const Instr *instr) {
    return instr->opcode != OP_OPAQUE && latitude_of(instr) == LATITUDE_SUM;
}

// Whether ptxas may end it with a loose multiply of its own.
static bool hides_product(const Instr *instr) {
    unsigned modifiers = instr->mnemonic->modifiers;
    if (instr->opcode == OP_OPAQUE)
        return instr->mnemonic->opcode == OP_MUL ||
               (instr->mnemonic->opcode == OP_LD && instr->mnemonic->space == SPACE_PARAM);
    return instr->opcode == OP_CALL ||
           ((modifiers & MOD_APPROX) &&
            (instr->opcode == OP_DIV || (instr->opcode == OP_RCP && !(modifiers & MOD_FTZ))));
}

// Whether it passes a value to where ptxas, but not we, may see a loose sum.
static bool hides_sum(const Instr *instr) {
    Opcode opcode = instr->mnemonic->opcode;
    return (instr->effects & EFFECT_OPAQUE) &&
           (opcode == OP_CALL || opcode == OP_ADD || opcode == OP_SUB || opcode == OP_MOV ||
            instr->mnemonic->space == SPACE_PARAM);
}

// ptxas drops a multiply by 1, and folds a small power of two into the multiply before it.
static bool is_scaling(const Instr *instr) {
    for (unsigned i = 1; is_loose_product(instr) && i < instr->operand_count; i++) {
        int exponent;
        if (frexp(float_magnitude(&instr->operands[i]), &exponent) == 0.5 && ABS(exponent - 1) <= 3)
            return true;
    }
    return false;
}

bool is_product(const Instr *instr) {
    return is_loose_product(instr) || hides_product(instr);
}

static bool must_stay_loose(const Instr *instr) {
    if (!is_scaling(instr))
        return false;
    for (unsigned i = 1; i < instr->operand_count; i++) {
        const Operand *source = value_source(&instr->operands[i]);
        const Instr *maker = source->kind == OPERAND_REGISTER ? source->value->instr : NULL;
        if (float_magnitude(source) == 1 || (maker && maker->block == instr->block &&
                                             (is_product(maker) || maker->opcode == OP_NEG)))
            return true;
    }
    return false;
}

static Place place_of(const Layout *layout, const Instr *instr) {
    return layout->places[GPOINTER_TO_UINT(g_hash_table_lookup(layout->positions, instr))];
}

static void cover(Web *web, unsigned position) {
    web->first = MIN(web->first, position);
    web->last = MAX(web->last, position);
}

static void add_flow(GArray *flows, Flow flow) {
    for (unsigned i = 0; i < flows->len; i++)
        if (g_array_index(flows, Flow, i).value == flow.value)
            return;
    g_array_append_val(flows, flow);
}

typedef struct {
    bool reaches_sum, has_other_use, uncertain, enters_local;
    bool guarded; // distant code decides whether ptxas turns a guard into a branch
} Findings;

static void visit_sum(const Layout *layout, Web *web, const Use *use, Flow flow, Findings *found) {
    const Mnemonic *sum = use->instr->mnemonic, *product = web->product->mnemonic;
    Place from = place_of(layout, web->product), to = place_of(layout, use->instr);
    found->reaches_sum = true;
    if (!flow.direct || from.stretch != to.stretch || sum->type != product->type ||
        sum->source_type != sum->type ||
        (sum->modifiers & MOD_FTZ) != (product->modifiers & (MOD_FTZ | MOD_SAT))) {
        found->has_other_use = true;
        Addend distant = {use->instr, use->operand->slot, .distant = true};
        g_array_append_val(web->addends, distant);
        return;
    }
    for (unsigned i = 0; i < web->addends->len; i++)
        found->has_other_use |= g_array_index(web->addends, Addend, i).sum == use->instr;
    found->guarded |= ir_is_guarded(use->instr);
    found->uncertain |= from.guards != to.guards || use->instr->operand_count != 3;
    Addend addend = {use->instr, use->operand->slot, flow.negated, false};
    g_array_append_val(web->addends, addend);
}

static bool may_fold_to_one(const Layout *layout, const Operand *factor) {
    return value_source(factor)->kind == OPERAND_REGISTER
               ? foldable_operand(layout->foldable, factor) != FOLDS_NEVER
               : float_magnitude(factor) == 1;
}

// Whether ptxas may find that it leaves the product's bits as they are: x + 0, max(x, x), x * 1.
static bool may_pass_through(const Layout *layout, const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    if (instr->effects || instr->opcode == OP_SETP)
        return false;
    if (instr->opcode == OP_CVT)
        return !(mnemonic->modifiers & ~MOD_FTZ) &&
               type_is_float(mnemonic->type) == type_is_float(mnemonic->source_type);
    if (instr->operand_count == 3 && (instr->opcode == OP_MIN || instr->opcode == OP_MAX))
        return value_same(&instr->operands[1], &instr->operands[2]);
    if (instr->operand_count == 3 && instr->opcode == OP_MUL && type_is_float(mnemonic->type))
        return may_fold_to_one(layout, &instr->operands[1]) ||
               may_fold_to_one(layout, &instr->operands[2]);
    return instr->opcode == OP_SELP || type_is_integer(mnemonic->type);
}

// All registers of a call count as written, its target and arguments too.
static bool is_result(const Instr *instr, const Operand *written) {
    return instr->opcode != OP_CALL || (written->slot == 0 && written->form != FORM_PLAIN);
}

static void flow_into_results(GArray *flows, const Instr *instr, Flow flow) {
    FOR_EACH_WRITE (result, instr)
        if (is_result(instr, result))
            add_flow(flows, (Flow){result->value, flow.negated, flow.direct});
}

static void visit_use(const Layout *layout, Web *web, const Use *use, Flow flow, GArray *flows,
                      Findings *found) {
    if (use->merge) {
        const Node *node = use->merge->node;
        for (unsigned p = 0; p < node->predecessor_count && p < LARGEST_WEB; p++)
            cover(web, MAX(layout->block_ends[node->predecessors[p]->index], 1) - 1);
        add_flow(flows, (Flow){use->merge, false, false});
        return;
    }
    const Instr *instr = use->instr;
    cover(web, place_of(layout, instr).position);
    bool copies = instr->opcode == OP_MOV || instr->opcode == OP_NEG;
    if (hides_sum(instr) || is_scaling(instr)) {
        found->reaches_sum = true;
        bool adjacent = flow.direct &&
                        place_of(layout, instr).stretch == place_of(layout, web->product).stretch;
        *(adjacent ? &found->uncertain : &found->has_other_use) = true;
    } else if (use->operand->written) {
        add_flow(flows, (Flow){use->operand->value, false, false});
    } else if (is_loose_sum(instr)) {
        visit_sum(layout, web, use, flow, found);
    } else if (instr->opcode == OP_MOV && instr->operand_count != 2) {
        // Through a pack and an unpack, ptxas has been seen to fuse even across a branch.
        found->has_other_use = true;
        flow_into_results(flows, instr, (Flow){0});
    } else if (copies) {
        found->guarded |= ir_is_guarded(instr);
        flow_into_results(flows, instr,
                          (Flow){NULL, flow.negated != (instr->opcode == OP_NEG), flow.direct});
    } else {
        found->has_other_use = true;
        if (may_pass_through(layout, instr))
            flow_into_results(flows, instr, (Flow){0});
        // ptxas keeps local memory in registers where it can, and fuses afterwards.
        if (instr->opcode == OP_ST && instr->mnemonic->space == SPACE_LOCAL &&
            !found->enters_local) {
            found->enters_local = true;
            for (unsigned i = 0; i < layout->local_loads->len && i <= LARGEST_WEB; i++)
                flow_into_results(flows, layout->local_loads->pdata[i], (Flow){0});
        }
    }
}

static bool always_folds(const Layout *layout, const Instr *product) {
    return product->opcode == OP_MUL && product->operand_count == 3 &&
           foldable_operand(layout->foldable, &product->operands[1]) == FOLDS_ALWAYS &&
           foldable_operand(layout->foldable, &product->operands[2]) == FOLDS_ALWAYS;
}

static void settle(const Layout *layout, Web *web, Findings found) {
    const Instr *product = web->product;
    bool apart = found.has_other_use || always_folds(layout, product);
    bool guarded = found.guarded || ir_is_guarded(product);
    // Nothing that we can write keeps packed floats apart.
    bool is_packed = product->mnemonic->type == TYPE_F32X2;
    if (guarded || (is_packed && apart)) {
        web->first = 0;
        web->last = layout->code->len - 1;
    }
    // The other use may die in a copy, or ptxas may move the product next to its sum.
    web->far_reaching = apart || found.uncertain;
    bool is_plain = product->opcode == OP_MUL && product->operand_count == 3;
    if (guarded || is_packed || found.uncertain || web->must_stay_loose || (!apart && !is_plain))
        web->fate = FATE_UNWRITABLE;
    else
        web->fate = apart ? FATE_APART : FATE_FUSED;
}

static Web trace(const Layout *layout, Instr *product) {
    unsigned position = place_of(layout, product).position;
    Web web = {.product = product,
               .addends = g_array_new(FALSE, FALSE, sizeof(Addend)),
               .first = position,
               .last = position,
               .must_stay_loose = must_stay_loose(product)};
    g_autoptr(GArray) flows = g_array_new(FALSE, FALSE, sizeof(Flow));
    flow_into_results(flows, product, (Flow){.direct = true});
    Findings found = {0};
    unsigned visits = 0;
    for (unsigned i = 0; i < flows->len && visits <= LARGEST_WEB; i++) {
        Flow flow = g_array_index(flows, Flow, i);
        found.has_other_use |= !flow.direct && flow.value->live;
        for (const Use *use = flow.value->uses; use && visits++ < LARGEST_WEB; use = use->next)
            visit_use(layout, &web, use, flow, flows, &found);
    }
    if (visits > LARGEST_WEB || flows->len > LARGEST_WEB)
        found.reaches_sum = found.has_other_use = true;
    if (found.reaches_sum)
        settle(layout, &web, found);
    return web;
}

// Two webs feed one sum: only the first operand can be fused.
static void settle_rivals(Web *a, unsigned operand_of_a, Web *b) {
    if (a->fate == FATE_FUSED && b->fate == FATE_FUSED && a->addends->len == 1 &&
        b->addends->len == 1)
        (operand_of_a == 1 ? b : a)->fate = FATE_APART;
    else
        a->fate = b->fate = FATE_UNWRITABLE;
    a->far_reaching |= a->addends->len > 1 || b->addends->len > 1;
}

// Finds the sums that more than one web may feed. A distant product matters only as the first
// operand, which ptxas would prefer if it did bring the two together.
static void find_rivals(Webs *webs) {
    g_autoptr(GHashTable) fed_by = g_hash_table_new(NULL, NULL);
    for (int distant = 0; distant < 2; distant++)
        FOR_EACH_WEB (web, webs)
            for (unsigned i = 0; i < web->addends->len; i++) {
                Addend addend = g_array_index(web->addends, Addend, i);
                if (addend.distant != distant ||
                    (distant ? addend.operand != 1 : web->fate < FATE_FUSED))
                    continue;
                Web *rival = g_hash_table_lookup(fed_by, addend.sum);
                if (rival && rival != web)
                    settle_rivals(web, addend.operand, rival);
                if (!distant)
                    g_hash_table_insert(fed_by, addend.sum, web);
            }
}

static void lay_out(Layout *layout) {
    const Cfg *cfg = layout->cfg;
    for (unsigned n = 0; n < cfg->count; n++) {
        FOR_EACH_INSTR (instr, cfg->nodes[n].block) {
            g_hash_table_insert(layout->positions, instr, GUINT_TO_POINTER(layout->code->len));
            g_ptr_array_add(layout->code, instr);
        }
        layout->block_ends[n] = layout->code->len;
    }
    layout->places = g_new(Place, layout->code->len);
    Place place = {0};
    FOR_EACH_IN (Instr, instr, layout->code) {
        place.stretch += !instr->previous || ir_has_slow_path(instr);
        place.guards +=
            (ir_is_guarded(instr) && instr->effects) || (instr->effects & EFFECT_OPAQUE);
        layout->places[place.position] = place;
        if (instr->opcode == OP_LD && instr->mnemonic->space == SPACE_LOCAL)
            g_ptr_array_add(layout->local_loads, instr);
        place.position++;
    }
}

Webs webs_find(const Cfg *cfg, const Foldable *foldable) {
    Webs webs = {g_ptr_array_new(), g_array_new(FALSE, FALSE, sizeof(Web))};
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    g_autofree unsigned *block_ends = g_new(unsigned, cfg->count);
    g_autoptr(GPtrArray) local_loads = g_ptr_array_new();
    Layout layout = {.cfg = cfg,
                     .code = webs.code,
                     .positions = positions,
                     .block_ends = block_ends,
                     .local_loads = local_loads,
                     .foldable = foldable};
    lay_out(&layout);
    FOR_EACH_IN (Instr, instr, webs.code)
        if (is_product(instr)) {
            Web web = trace(&layout, instr);
            g_array_append_val(webs.all, web);
        }
    find_rivals(&webs);
    g_free(layout.places);
    return webs;
}

void webs_clear(Webs *webs) {
    FOR_EACH_WEB (web, webs)
        g_array_unref(web->addends);
    g_array_unref(webs->all);
    g_ptr_array_unref(webs->code);
}
