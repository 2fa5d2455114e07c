#include "runtime/tune/weakening.h"

#include "runtime/tune/versions.h"

typedef enum { TO_NOTHING, TO_MULTIPLE, TO_POWER_OF_TWO, TO_BOUND, WEAKENING_COUNT } Weakening;

// Leaves a fact as it is where it has no such weaker form.
static LaunchFact weaker(LaunchFact fact, Weakening how) {
    Quantity quantity = fact.quantity;
    LaunchFact found = fact;
    if (fact.relation == RELATION_MULTIPLE && how == TO_MULTIPLE && fact.low > NARROWEST_ALIGNMENT)
        found.low /= 2;
    if (fact.relation != RELATION_EQUALS || fact.low <= 1 || fact.low > GREATEST_POWER)
        return found;
    if (how == TO_MULTIPLE && versions_useful_factor(fact.low, NARROWEST_ALIGNMENT) > 1)
        found = (LaunchFact){quantity, RELATION_MULTIPLE, versions_useful_factor(fact.low, 1), 0};
    else if (how == TO_POWER_OF_TWO && launch_is_power_of_two(fact.low))
        found = (LaunchFact){quantity, RELATION_POWER_OF_TWO, 0, 0};
    else if (how == TO_BOUND)
        found = (LaunchFact){quantity, RELATION_BETWEEN, 1,
                             (int64_t)1 << g_bit_storage((gulong)fact.low - 1)};
    return launch_fact_is_valid(&found) ? found : fact;
}

static LaunchVersion weaker_version(const LaunchVersion *version, const Quantity *quantity,
                                    Weakening how) {
    LaunchVersion result = {0};
    FOR_EACH_LAUNCH_FACT (fact, version)
        if (!quantity_equal(&fact->quantity, quantity))
            launch_version_add(&result, *fact);
        else if (how != TO_NOTHING)
            launch_version_add(&result, weaker(*fact, how));
    return result;
}

// Takes a version that can no longer be reached out of the plan, with its steps.
static void remove_version(Plan *plan, unsigned index) {
    g_array_remove_index(plan->versions, index);
    for (unsigned i = plan->steps->len; i--;) {
        Step *step = &g_array_index(plan->steps, Step, i);
        if (step->version == index + 1)
            g_array_remove_index(plan->steps, i);
        else if (step->version > index + 1)
            step->version--;
    }
}

// NULL if that changes nothing.
static Plan *weaken(const Plan *plan, const Quantity *quantity, Weakening how) {
    g_autoptr(Plan) result = plan_copy(plan);
    for (unsigned i = 0; i < plan->versions->len; i++)
        *plan_version(result, i) = weaker_version(plan_version(plan, i), quantity, how);
    if (versions_are_same(result, plan))
        return NULL;
    for (unsigned later = result->versions->len; later--;)
        for (unsigned i = 0; i < later; i++)
            if (!plan_version(result, i)->count ||
                launch_version_equal(plan_version(result, i), plan_version(result, later))) {
                remove_version(result, later);
                break;
            }
    return g_steal_pointer(&result);
}

GPtrArray *versions_weaken(const Plan *plan) {
    GPtrArray *plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    for (Weakening how = TO_NOTHING; how < WEAKENING_COUNT; how++)
        for (unsigned i = 0; i < plan->versions->len; i++)
            FOR_EACH_LAUNCH_FACT (fact, plan_version(plan, i)) {
                Plan *weakened = weaken(plan, &fact->quantity, how);
                if (weakened)
                    versions_add_if_new(plans, weakened);
            }
    return plans;
}

Plan *versions_weaken_together(const Plan *plan, const GPtrArray *weakenings) {
    Plan *all = plan_copy(plan);
    for (Weakening how = TO_NOTHING; how < WEAKENING_COUNT; how++)
        for (unsigned i = 0; i < plan->versions->len; i++)
            FOR_EACH_LAUNCH_FACT (fact, plan_version(plan, i)) {
                g_autoptr(Plan) single = weaken(plan, &fact->quantity, how);
                Plan *further = single && versions_are_among(single, weakenings)
                                    ? weaken(all, &fact->quantity, how)
                                    : NULL;
                if (further) {
                    plan_free(all);
                    all = further;
                }
            }
    return all;
}
