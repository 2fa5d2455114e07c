#include "passes/cost/cost.h"

#include <math.h>

#include "passes/cost/machine.h"

enum { TRIPS_PER_LOOP = 8, DEEPEST_WEIGHED = 4, MOST_TRACED = 64 };

double cost_of_instr(const Instr *instr) {
    return machine_work(instr, NULL).slots;
}

unsigned cost_of_region(const Region *region) {
    double cost = 0;
    FOR_EACH_IN_REGION (instr, region)
        cost += cost_of_instr(instr);
    return (unsigned)cost;
}

bool cost_ptxas_predicates(const Region *step) {
    double cost = 0;
    for (unsigned i = 1; i < step->count; i++)
        FOR_EACH_INSTR (instr, step->nodes[i]->block) {
            if (!machine_can_predicate(instr))
                return false;
            cost += cost_of_instr(instr);
        }
    return step->join && !step->leaves && cost <= MACHINE_LONGEST_PREDICATED;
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

bool cost_is_slow_load(const Instr *instr) {
    return instr->opcode == OP_LD && access_waits(instr);
}

bool cost_reads_global(const Instr *instr) {
    Space space = instr->mnemonic->space;
    return access_waits(instr) && space != SPACE_SHARED && space != SPACE_LOCAL;
}

bool cost_takes_cache_hint(const Instr *instr) {
    return instr->opcode == OP_LD && instr->mnemonic->space == SPACE_GLOBAL &&
           !(instr->mnemonic->modifiers & ~MOD_NC) && !ir_is_fragile(instr) &&
           !instr->block->fallback && !instr->block->rare;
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
            if (user && (user->opcode == OP_BRA || access_waits(user)))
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
    return pow(TRIPS_PER_LOOP, node ? MIN(cfg_loop_depth(node), DEEPEST_WEIGHED) : 0);
}
