#include "passes/contraction.h"

#include "ir/analysis/floats.h"
#include "ir/analysis/foldable.h"
#include "ir/analysis/liveness.h"
#include "ir/build.h"
#include "passes/cost.h"

#include <math.h>

enum { LARGEST_WEB = 256 };

// Of an instruction.
typedef struct {
    unsigned position; // in reverse postorder
    unsigned stretch;  // changes at each block and each slow path
    unsigned guards;   // how many guarded instructions with effects came before
} Place;

// A product's flow into one operand of a loose add or sub.
typedef struct {
    Instr *sum;
    unsigned operand;
    bool negated;
    bool distant; // by a way that ptxas does not fuse across, unless it first folds that away
} Addend;

typedef enum { FATE_IRRELEVANT, FATE_APART, FATE_FUSED, FATE_FRAGILE } Fate;

typedef struct {
    Instr *product;
    Fate fate;
    GArray *addends;
    unsigned first, last; // positions that the product's flow spans
} Web;

typedef struct {
    Function *function;
    const Cfg *cfg;
    GPtrArray *code;
    Place *places;
    GHashTable *positions; // Instr -> position
    unsigned *block_ends;  // position after each node
    GPtrArray *local_loads;
    const bool *foldable; // by Value.id
    bool has_sum;
} Layout;

typedef struct {
    const Value *value;
    bool negated, direct;
} Flow;

static bool is_loose(const Instr *instr, Opcode opcode) {
    return instr->opcode == opcode && type_is_float(instr->mnemonic->type) &&
           !(instr->mnemonic->modifiers & (MOD_RN | MOD_DIRECTED));
}

static bool is_loose_sum(const Instr *instr) {
    return is_loose(instr, OP_ADD) || is_loose(instr, OP_SUB);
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
    for (unsigned i = 1; is_loose(instr, OP_MUL) && i < instr->operand_count; i++) {
        int exponent;
        if (frexp(float_magnitude(&instr->operands[i]), &exponent) == 0.5 && ABS(exponent - 1) <= 3)
            return true;
    }
    return false;
}

static bool is_product(const Instr *instr) {
    return is_loose(instr, OP_MUL) || hides_product(instr);
}

static bool scales_product(const Instr *instr) {
    if (!is_scaling(instr))
        return false;
    FOR_EACH_READ (operand, instr) {
        const Operand *source = value_source(operand);
        const Instr *maker = source->kind == OPERAND_REGISTER ? source->value->instr : NULL;
        if (maker && maker->block == instr->block && (is_product(maker) || maker->opcode == OP_NEG))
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
    bool far_reaching; // its fate may hang on code anywhere in the function
} Findings;

static void visit_sum(const Layout *layout, Web *web, const Use *use, Flow flow, Findings *found) {
    const Mnemonic *sum = use->instr->mnemonic, *product = web->product->mnemonic;
    Place from = place_of(layout, web->product), to = place_of(layout, use->instr);
    found->reaches_sum = true;
    if (!flow.direct || from.stretch != to.stretch || sum->type != product->type ||
        (sum->modifiers & MOD_FTZ) != (product->modifiers & (MOD_FTZ | MOD_SAT))) {
        // ptxas may yet move the product next to the sum, for reasons that lie anywhere.
        found->has_other_use = found->far_reaching = true;
        Addend distant = {use->instr, use->operand->slot, .distant = true};
        g_array_append_val(web->addends, distant);
        return;
    }
    for (unsigned i = 0; i < web->addends->len; i++)
        found->has_other_use |= g_array_index(web->addends, Addend, i).sum == use->instr;
    found->uncertain |=
        ir_is_guarded(use->instr) || from.guards != to.guards || use->instr->operand_count != 3;
    Addend addend = {use->instr, use->operand->slot, flow.negated, false};
    g_array_append_val(web->addends, addend);
}

// Whether ptxas may find that it leaves the product's bits as they are: x + 0, max(x, x), x * 1.
static bool may_pass_through(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    if (instr->effects || instr->opcode == OP_SETP)
        return false;
    if (instr->opcode == OP_CVT)
        return !(mnemonic->modifiers & ~MOD_FTZ) &&
               type_is_float(mnemonic->type) == type_is_float(mnemonic->source_type);
    if (instr->operand_count == 3 && (instr->opcode == OP_MIN || instr->opcode == OP_MAX))
        return value_same(&instr->operands[1], &instr->operands[2]);
    if (instr->operand_count == 3 && instr->opcode == OP_MUL && type_is_float(mnemonic->type))
        return float_magnitude(&instr->operands[1]) == 1 ||
               float_magnitude(&instr->operands[2]) == 1;
    return instr->opcode == OP_SELP || type_is_integer(mnemonic->type);
}

static void flow_into_results(GArray *flows, const Instr *instr, Flow flow) {
    FOR_EACH_WRITE (result, instr)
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
        found->has_other_use = found->far_reaching = true;
        flow_into_results(flows, instr, (Flow){0});
    } else if (copies) {
        found->uncertain |= ir_is_guarded(instr);
        flow_into_results(flows, instr,
                          (Flow){NULL, flow.negated != (instr->opcode == OP_NEG), flow.direct});
    } else {
        found->has_other_use = true;
        if (may_pass_through(instr))
            flow_into_results(flows, instr, (Flow){0});
        // ptxas keeps local memory in registers where it can, and fuses afterwards.
        if (instr->opcode == OP_ST && instr->mnemonic->space == SPACE_LOCAL &&
            !found->enters_local) {
            found->enters_local = found->far_reaching = true;
            for (unsigned i = 0; i < layout->local_loads->len && i <= LARGEST_WEB; i++)
                flow_into_results(flows, layout->local_loads->pdata[i], (Flow){0});
        }
    }
}

static bool is_pinnable(const Instr *product) {
    Type type = product->mnemonic->type;
    return product->opcode == OP_MUL && product->operand_count == 3 && !ir_is_guarded(product) &&
           (type == TYPE_F32 || type == TYPE_F64);
}

static Web trace(const Layout *layout, Instr *product) {
    unsigned position = place_of(layout, product).position;
    Web web = {product, FATE_IRRELEVANT, g_array_new(FALSE, FALSE, sizeof(Addend)), position,
               position};
    g_autoptr(GArray) flows = g_array_new(FALSE, FALSE, sizeof(Flow));
    flow_into_results(flows, product, (Flow){.direct = true});
    Findings found = {.uncertain = scales_product(product)};
    unsigned visits = 0;
    for (unsigned i = 0; i < flows->len && visits <= LARGEST_WEB; i++) {
        Flow flow = g_array_index(flows, Flow, i);
        found.has_other_use |= !flow.direct && flow.value->live;
        for (const Use *use = flow.value->uses; use && visits++ < LARGEST_WEB; use = use->next)
            visit_use(layout, &web, use, flow, flows, &found);
    }
    if (visits > LARGEST_WEB || flows->len > LARGEST_WEB)
        found.reaches_sum = found.has_other_use = found.far_reaching = true;
    // A product that ptxas folds is rounded, even where it would have been fused.
    if (found.reaches_sum && flows->len &&
        layout->foldable[g_array_index(flows, Flow, 0).value->id]) {
        found.far_reaching = true;
        found.uncertain |= !found.has_other_use;
    }
    // Distant code decides, for one, whether ptxas turns a guard into a branch.
    if (found.far_reaching || found.uncertain || ir_is_guarded(product)) {
        web.first = 0;
        web.last = layout->code->len - 1;
    }
    if (found.reaches_sum)
        web.fate = !is_pinnable(product) || found.uncertain ? FATE_FRAGILE
                   : found.has_other_use                    ? FATE_APART
                                                            : FATE_FUSED;
    return web;
}

// Two webs feed one sum: only the first operand can be fused.
static void settle_rivals(Web *a, unsigned operand_of_a, Web *b) {
    if (a->fate == FATE_FUSED && b->fate == FATE_FUSED && a->addends->len == 1 &&
        b->addends->len == 1)
        (operand_of_a == 1 ? b : a)->fate = FATE_APART;
    else
        a->fate = b->fate = FATE_FRAGILE;
}

// Finds the sums that more than one web may feed. A distant product matters only as the first
// operand: were it fused after all, the counts of instructions would not show our mistake.
static void find_rivals(GArray *webs) {
    g_autoptr(GHashTable) fed_by = g_hash_table_new(NULL, NULL);
    for (int distant = 0; distant < 2; distant++)
        for (Web *web = (Web *)webs->data; web < (Web *)webs->data + webs->len; web++)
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

static const char *rounded(const Builder *builder, const char *stem, const Mnemonic *like) {
    g_autofree char *text = g_strconcat(stem, ".rn", like->modifiers & MOD_FTZ ? ".ftz" : "",
                                        like->modifiers & MOD_SAT ? ".sat" : "", NULL);
    return build_typed(builder, text, like->type);
}

static Operand negate_if(const Builder *builder, bool negate, Type type, Operand operand) {
    return negate ? BUILD_RESULT(builder, type, build_typed(builder, "neg", type), operand)
                  : operand;
}

static void fuse(Function *function, const Web *web) {
    Type type = web->product->mnemonic->type;
    Builder builder = build_before(function, web->product);
    Operand factors[2];
    for (int i = 0; i < 2; i++) {
        factors[i] = web->product->operands[i + 1];
        if (factors[i].kind == OPERAND_REGISTER)
            factors[i] = build_copy(&builder, type, factors[i]);
    }
    for (unsigned i = 0; i < web->addends->len; i++) {
        Addend addend = g_array_index(web->addends, Addend, i);
        Instr *sum = addend.sum;
        bool subtracts = sum->opcode == OP_SUB, second = addend.operand == 2;
        builder = build_before(function, sum);
        Operand factor =
            negate_if(&builder, addend.negated != (subtracts && second), type, factors[1]);
        Operand other =
            negate_if(&builder, subtracts && !second, type, sum->operands[second ? 1 : 2]);
        BUILD(&builder, rounded(&builder, "fma", sum->mnemonic), sum->operands[0], factors[0],
              factor, other);
        ir_remove(sum);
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
        place.stretch += !instr->previous || cost_has_slow_path(instr);
        place.guards +=
            (ir_is_guarded(instr) && instr->effects) || (instr->effects & EFFECT_OPAQUE);
        layout->places[place.position] = place;
        layout->has_sum |= is_loose_sum(instr) || hides_sum(instr);
        if (instr->opcode == OP_LD && instr->mnemonic->space == SPACE_LOCAL)
            g_ptr_array_add(layout->local_loads, instr);
        place.position++;
    }
}

static bool has_product(const Function *function) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block)
            if (is_product(instr))
                return true;
    return false;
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

static void mark_fragile(const Layout *layout, const GArray *webs, bool pin) {
    g_autofree int *opened = g_new0(int, layout->code->len + 1);
    for (const Web *web = (Web *)webs->data; web < (Web *)webs->data + webs->len; web++)
        if (web->fate == FATE_FRAGILE || (!pin && web->fate != FATE_IRRELEVANT)) {
            opened[web->first]++;
            opened[web->last + 1]--;
        }
    int open = 0;
    for (unsigned position = 0; position < layout->code->len; position++)
        // Dead code stays unmarked, so that it is removed: it may read a renamed register.
        if ((open += opened[position]) && liveness_needs(layout->code->pdata[position])) {
            Instr *instr = layout->code->pdata[position];
            instr->flags |= INSTR_FRAGILE;
            if (is_product(instr) || instr->opcode == OP_MOV || instr->opcode == OP_NEG)
                give_own_registers(layout->function, instr);
        }
}

// A fused product is left for dead-code removal.
static void pin_web(Function *function, const Web *web) {
    Builder builder = build_before(function, web->product);
    if (web->fate == FATE_FUSED)
        fuse(function, web);
    web->product->mnemonic =
        ir_mnemonic(function->module, rounded(&builder, "mul", web->product->mnemonic));
}

bool contraction_settle(Analyses *analyses, bool pin) {
    if (!has_product(analyses->function))
        return false;
    analyses_values(analyses);
    g_autoptr(GPtrArray) code = g_ptr_array_new();
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    g_autofree unsigned *block_ends = g_new(unsigned, analyses->cfg->count);
    g_autoptr(GPtrArray) local_loads = g_ptr_array_new();
    g_autofree bool *foldable = foldable_values(analyses->values);
    Layout layout = {.function = analyses->function,
                     .cfg = analyses->cfg,
                     .code = code,
                     .positions = positions,
                     .block_ends = block_ends,
                     .local_loads = local_loads,
                     .foldable = foldable};
    lay_out(&layout);

    g_autoptr(GArray) webs = g_array_new(FALSE, FALSE, sizeof(Web));
    FOR_EACH_IN (Instr, instr, code) {
        if (!is_product(instr))
            continue;
        Web web = trace(&layout, instr);
        // One that seems to reach no sum is pinned all the same, so that ptxas can prove us wrong.
        if (web.fate == FATE_IRRELEVANT && !(layout.has_sum && is_pinnable(instr)))
            g_array_unref(web.addends);
        else
            g_array_append_val(webs, web);
    }
    find_rivals(webs);
    mark_fragile(&layout, webs, pin);

    bool matters = false;
    for (Web *web = (Web *)webs->data; web < (Web *)webs->data + webs->len; web++) {
        matters |= web->fate != FATE_FRAGILE;
        if (pin && web->fate != FATE_FRAGILE)
            pin_web(analyses->function, web);
        g_array_unref(web->addends);
    }
    g_free(layout.places);
    analyses_drop(analyses);
    return matters;
}
