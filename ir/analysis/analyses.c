#include "ir/analysis/analyses.h"

void analyses_drop(Analyses *analyses) {
    g_clear_pointer(&analyses->foldable, foldable_free);
    for (Across across = 0; across < ACROSS_COUNT; across++)
        uniformity_free(analyses->uniformity[across]);
    waits_free(analyses->waits);
    invariance_free(analyses->invariance);
    aliases_free(analyses->aliases);
    ranges_free(analyses->ranges);
    values_free(analyses->values);
    cfg_free(analyses->cfg);
    *analyses = (Analyses){.function = analyses->function};
}

const Cfg *analyses_cfg(Analyses *analyses) {
    if (!analyses->cfg)
        analyses->cfg = cfg_new(analyses->function);
    return analyses->cfg;
}

const Values *analyses_values(Analyses *analyses) {
    if (!analyses->values)
        analyses->values = values_new(analyses->function, analyses_cfg(analyses));
    return analyses->values;
}

const Ranges *analyses_ranges(Analyses *analyses) {
    if (!analyses->ranges)
        analyses->ranges = ranges_new(analyses->function, analyses_values(analyses));
    return analyses->ranges;
}

AffineScope analyses_affine(Analyses *analyses) {
    return (AffineScope){.function = analyses->function, .ranges = analyses_ranges(analyses)};
}

const Aliases *analyses_aliases(Analyses *analyses) {
    if (!analyses->aliases)
        analyses->aliases = aliases_new(analyses_values(analyses));
    return analyses->aliases;
}

const Invariance *analyses_invariance(Analyses *analyses) {
    if (!analyses->invariance)
        analyses->invariance = invariance_new(analyses_values(analyses));
    return analyses->invariance;
}

const Foldable *analyses_foldable(Analyses *analyses) {
    if (!analyses->foldable)
        analyses->foldable = foldable_new(analyses_values(analyses));
    return analyses->foldable;
}

const Waits *analyses_waits(Analyses *analyses) {
    if (!analyses->waits)
        analyses->waits =
            waits_new(analyses->function, analyses_cfg(analyses), analyses_values(analyses));
    return analyses->waits;
}

const Uniformity *analyses_uniformity(Analyses *analyses, Across across) {
    if (!analyses->uniformity[across])
        analyses->uniformity[across] =
            uniformity_new(analyses->function, analyses_cfg(analyses), analyses_values(analyses),
                           analyses_waits(analyses), across);
    return analyses->uniformity[across];
}
