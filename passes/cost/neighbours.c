#include "passes/cost/neighbours.h"

// Whether `node` is reached in the same trip, through `earlier` or through the hammock round it.
static bool leads_to(const Node *earlier, const Node *node) {
    return earlier->loop == node->loop &&
           (cfg_dominates(earlier, node) ||
            (earlier->post_dominator && cfg_dominates(earlier->post_dominator, node)));
}

const Instr *neighbours_find(Analyses *analyses, const RecentAccesses *recent, const Instr *access,
                             int64_t *distance) {
    AffineScope scope = analyses_affine(analyses);
    const Node *node = cfg_node(analyses_cfg(analyses), access->block);
    for (unsigned i = 1; i <= MIN(recent->count, RECENT_ACCESSES); i++) {
        const Instr *other = recent->accesses[(recent->count - i) % RECENT_ACCESSES];
        if (other->mnemonic->space == access->mnemonic->space &&
            leads_to(cfg_node(analyses_cfg(analyses), other->block), node) &&
            affine_address_distance(&scope, ir_address(access), ir_address(other), distance))
            return other;
    }
    return NULL;
}

bool neighbours_opens_sector(Analyses *analyses, RecentAccesses *served, const Instr *access) {
    int64_t apart;
    if (neighbours_find(analyses, served, access, &apart) && neighbours_share_sector(apart))
        return false;
    neighbours_add(served, access);
    return true;
}
