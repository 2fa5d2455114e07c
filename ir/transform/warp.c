#include "ir/transform/warp.h"

#include "ir/features.h"

enum { ALL_LANES = -1, LAST_LANE = 31 };

Reason warp_check_exchange(Analyses *analyses, const Node *node) {
    const Module *module = analyses->function->module;
    if (!feature_is_available(module, FEATURE_ACTIVEMASK) ||
        !feature_is_available(module, FEATURE_VOTE) ||
        !feature_is_available(module, FEATURE_SHUFFLE))
        return REASON_OLD_PTX;
    if (waits_reach(analyses_waits(analyses), node))
        return REASON_MAY_WAIT;
    return LEGAL;
}

Reason warp_check_whole(Analyses *analyses, const Node *node) {
    if (!uniform_arrival(analyses_uniformity(analyses, ACROSS_WARP), node))
        return REASON_DIVERGENT;
    return warp_check_exchange(analyses, node);
}

Operand warp_lanes(const Builder *builder, bool is_whole) {
    if (is_whole)
        return operand_integer(ALL_LANES);
    return build_result(builder, TYPE_B32, "activemask.b32", NULL, 0);
}

Operand warp_vote_all(const Builder *builder, Operand predicate, Operand lanes) {
    return BUILD_RESULT(builder, TYPE_PRED, "vote.sync.all.pred", predicate, lanes);
}

Operand warp_shuffle(const Builder *builder, Operand word, Operand lane, Operand lanes) {
    return BUILD_RESULT(builder, TYPE_B32, "shfl.sync.idx.b32", word, lane,
                        operand_integer(LAST_LANE), lanes);
}

Operand warp_agree(const Builder *builder, Operand predicate) {
    return BUILD_RESULT(builder, TYPE_PRED, "vote.sync.any.pred", operand_plain(predicate),
                        operand_integer(ALL_LANES));
}

bool warp_exchange_may_hang(Analyses *analyses) {
    const Cfg *cfg = analyses_cfg(analyses);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block)
            if ((instr->flags & INSTR_ADDED) && (instr->effects & EFFECT_WARP) &&
                waits_reach(analyses_waits(analyses), node))
                return true;
    return false;
}
