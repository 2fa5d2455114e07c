#include "passes/warp.h"

enum { EXCHANGE_VERSION = 62, EXCHANGE_SM = 70, ALL_LANES = -1 };

Reason warp_check_exchange(const Function *function) {
    if (function->module->version < EXCHANGE_VERSION || function->module->sm < EXCHANGE_SM)
        return REASON_OLD_PTX;
    return LEGAL;
}

Reason warp_check_whole(PassContext *context, const Node *node) {
    if (!uniform_arrival(analyses_uniformity(&context->analyses, ACROSS_WARP), node))
        return REASON_DIVERGENT;
    return warp_check_exchange(context->function);
}

Operand warp_lanes(PassContext *context, const Builder *builder, const Node *node) {
    if (!warp_check_whole(context, node))
        return operand_integer(ALL_LANES);
    return build_result(builder, TYPE_B32, "activemask.b32", NULL, 0);
}

Operand warp_agree(const Builder *builder, Operand predicate) {
    return BUILD_RESULT(builder, TYPE_PRED, "vote.sync.any.pred", operand_plain(predicate),
                        operand_integer(ALL_LANES));
}
