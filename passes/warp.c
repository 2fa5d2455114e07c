#include "passes/warp.h"

bool warp_can_exchange(const Function *function) {
    return function->module->version >= 62 && function->module->sm >= 70;
}

Operand warp_lanes(PassContext *context, const Builder *builder, const Node *node) {
    if (uniform_arrival(analyses_uniformity(&context->analyses, ACROSS_WARP), node))
        return operand_integer(-1);
    return build_result(builder, TYPE_B32, "activemask.b32", NULL, 0);
}
