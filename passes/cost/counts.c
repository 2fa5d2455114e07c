#include "passes/cost/counts.h"

static int site_order(const void *count, const void *site) {
    uint32_t a = ((const BranchCount *)count)->site, b = *(const uint32_t *)site;
    return (a > b) - (a < b);
}

const BranchCount *branch_count_at(const GArray *counts, uint32_t site) {
    unsigned index = 0;
    return g_array_binary_search((GArray *)counts, &site, site_order, &index)
               ? &g_array_index(counts, BranchCount, index)
               : NULL;
}

bool branch_odds(const GArray *counts, uint32_t site, double *enters) {
    const BranchCount *count = counts ? branch_count_at(counts, site) : NULL;
    double entered = count ? (double)count->entered + (double)count->diverged : 0;
    if (!count || entered + (double)count->skipped == 0)
        return false;
    *enters = entered / (entered + (double)count->skipped);
    return true;
}
