#include "passes/cost/cost.h"

#include "passes/framework/matrix.h"

#include <math.h>

enum {
    FAST_APPROXIMATION = 2,
    DEEPEST_WEIGHED = 4,
    MOST_TRACED = 64,
};

unsigned cost_of_instr(const Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    if (mnemonic->space == SPACE_PARAM || (mnemonic->type == TYPE_PRED && instr->opcode == OP_NOT))
        return 0;
    if (mnemonic->modifiers & MOD_APPROX)
        return FAST_APPROXIMATION;
    bool is_pair = !instr->effects && type_is_integer(mnemonic->type) &&
                   type_bits(mnemonic->type) == 64 && instr->opcode == OP_MUL;
    return opcode_cost(instr->opcode) * (is_pair ? 3 : 1);
}

unsigned cost_of_block(const Block *block) {
    unsigned cost = 0;
    FOR_EACH_INSTR (instr, block)
        cost += cost_of_instr(instr);
    return cost;
}

unsigned cost_of_region(const Region *region) {
    unsigned cost = 0;
    FOR_EACH_IN_REGION (instr, region)
        cost += cost_of_instr(instr);
    return cost;
}

bool cost_ptxas_predicates(const Region *step) {
    unsigned cost = 0;
    for (unsigned i = 1; i < step->count; i++)
        FOR_EACH_INSTR (instr, step->nodes[i]->block) {
            if (ir_has_slow_path(instr) || instr->opcode == OP_ATOM || instr->opcode == OP_RED ||
                ((instr->effects & EFFECT_WARP) && !matrix_is_multiply(instr)))
                return false;
            cost += cost_of_instr(instr);
        }
    return step->join && !step->leaves && cost <= COST_LONGEST_PREDICATED;
}

bool cost_loop_keeps_branches(const Region *loop) {
    unsigned joins[REGION_MAX_BLOCKS];
    region_joins(loop, joins);
    for (unsigned i = 0; i < loop->count; i++) {
        Region step = {.nodes = loop->nodes + i, .count = joins[i] - i};
        step.join = joins[i] < loop->count ? loop->nodes[joins[i]]->block : NULL;
        if (step.join && !cost_ptxas_predicates(&step))
            return true;
    }
    FOR_EACH_IN_REGION (instr, loop)
        if (ir_has_slow_path(instr))
            return true;
    return false;
}

unsigned cost_latency(const Instr *instr) {
    Space space = instr->mnemonic->space;
    if (!access_waits(instr))
        return 0;
    return space == SPACE_SHARED || space == SPACE_LOCAL ? COST_SHARED_LATENCY
                                                         : COST_GLOBAL_LATENCY;
}

bool cost_is_slow_load(const Instr *instr) {
    return instr->opcode == OP_LD && cost_latency(instr);
}

bool cost_load_steers(const Instr *load) {
    const Value *reached[MOST_TRACED];
    unsigned count = 0, visits = 0;
    FOR_EACH_WRITE (result, load)
        if (count < MOST_TRACED)
            reached[count++] = result->value;
    for (unsigned next = 0; next < count; next++)
        for (const Use *use = reached[next]->uses; use && visits++ < 4 * MOST_TRACED;
             use = use->next) {
            const Instr *user = use->instr;
            if (user && (user->opcode == OP_BRA || cost_latency(user)))
                return true;
            if (user && !user->effects)
                FOR_EACH_WRITE (result, user)
                    if (count < MOST_TRACED && result->value->node->loop == reached[0]->node->loop)
                        reached[count++] = result->value;
        }
    return false;
}

unsigned cost_result_words(const Function *function, const Instr *instr) {
    unsigned words = 0;
    FOR_EACH_WRITE (operand, instr)
        words += type_bits(ir_register(function, operand->reg)->type) > 32 ? 2 : 1;
    return words;
}

double cost_frequency(const Node *node) {
    return pow(COST_TRIPS_PER_LOOP, node ? MIN(cfg_loop_depth(node), DEEPEST_WEIGHED) : 0);
}

double cost_of_function(const Cfg *cfg) {
    double cost = 0;
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        cost += cost_of_block(node->block) * cost_frequency(node);
    return cost;
}
