#include "runtime/tune/versions.h"

#include "ir/analysis/roles.h"

// Each version takes as long to compile as the kernel does, and a rare one earns little.
enum { MOST_PROPOSED_VERSIONS = 4 };
#define LEAST_SHARE 0.04
enum { MERGE_STEPS = 1 << 22 };

// Which facts a proposal holds.
typedef enum {
    KNOWS_BLOCK = 1 << 0,
    KNOWS_SIZES = 1 << 1,   // the grid, arguments and constants, exactly
    KNOWS_FACTORS = 1 << 2, // only what they are multiples of
    KNOWS_ALIGNMENT = 1 << 3,
} Knowledge;

typedef struct {
    LaunchVersion version;
    double weight;
} Shape;

static bool value_in(const SeenLaunch *launch, const Quantity *quantity, int64_t *value) {
    if (quantity->source != SOURCE_CONSTANT)
        return quantity_read(quantity, launch->grid, launch->block, launch->arguments, value);
    int64_t bytes = 0;
    bool is_known =
        launch->read_constant && launch->read_constant(launch->data, quantity->variable,
                                                       quantity->offset, quantity->bytes, &bytes);
    *value = sign_extend(bytes, 8 * quantity->bytes);
    return is_known;
}

static bool has_varied(const SeenLaunch *launch, const Quantity *quantity) {
    int64_t changes = 0;
    return quantity->source == SOURCE_PARAMETER &&
           quantity_read(quantity, launch->grid, launch->block, launch->varying, &changes) &&
           changes;
}

int64_t versions_useful_factor(int64_t value, int64_t least) {
    int64_t factor = MIN((uint64_t)value & -(uint64_t)value, (uint64_t)WIDEST_ALIGNMENT);
    return factor >= least ? factor : 1;
}

static void add_multiple(LaunchVersion *version, Quantity quantity, int64_t factor) {
    if (factor > 1)
        launch_version_add(version, (LaunchFact){quantity, RELATION_MULTIPLE, factor, 0});
}

// Buffers may take turns, so it does not matter whether the address varied.
static void describe_pointer(LaunchVersion *version, const QuantityUse *use, int64_t address,
                             unsigned knowledge) {
    if ((knowledge & KNOWS_ALIGNMENT) && (use->roles & ROLE_ALIGNS))
        add_multiple(version, use->quantity,
                     versions_useful_factor(address, 2 * NARROWEST_ALIGNMENT));
    if ((knowledge & (KNOWS_SIZES | KNOWS_FACTORS)) && (use->roles & ROLE_COMPARED))
        launch_version_add(version, (LaunchFact){use->quantity, RELATION_NONZERO, 0, 0});
}

static void describe(LaunchVersion *version, const QuantityUse *use, const SeenLaunch *launch,
                     unsigned knowledge) {
    Quantity quantity = use->quantity;
    int64_t value;
    if (!value_in(launch, &quantity, &value))
        return;
    if (value > UINT32_MAX || value < INT32_MIN) {
        if (use->roles & ROLE_LOCATES)
            describe_pointer(version, use, value, knowledge);
        return;
    }
    if (!(use->roles & ROLE_DECIDES) || has_varied(launch, &quantity))
        return;
    bool is_flag = value == 0 || (value == 1 && quantity.source != SOURCE_GRID);
    if ((knowledge & (quantity.source == SOURCE_BLOCK ? KNOWS_BLOCK : KNOWS_SIZES)) ||
        ((knowledge & KNOWS_FACTORS) && is_flag))
        launch_version_add(version, (LaunchFact){quantity, RELATION_EQUALS, value, 0});
    else if (!(knowledge & KNOWS_FACTORS) || quantity.source == SOURCE_GRID)
        return;
    else if ((use->roles & ROLE_DIVIDES) && launch_is_power_of_two(value))
        launch_version_add(version, (LaunchFact){quantity, RELATION_POWER_OF_TWO, 0, 0});
    else
        add_multiple(version, quantity, versions_useful_factor(value, NARROWEST_ALIGNMENT));
}

static void add_shape(GArray *shapes, const Shape *shape) {
    for (unsigned i = 0; i < shapes->len; i++) {
        Shape *known = &g_array_index(shapes, Shape, i);
        if (launch_version_equal(&known->version, &shape->version)) {
            known->weight += shape->weight;
            return;
        }
    }
    g_array_append_vals(shapes, shape, 1);
}

static int heavier_first(const void *left, const void *right) {
    double a = ((const Shape *)left)->weight, b = ((const Shape *)right)->weight;
    return (a < b) - (a > b);
}

static Plan *propose(const GArray *uses, const SeenLaunch *seen, unsigned count,
                     unsigned knowledge) {
    g_autoptr(GArray) shapes = g_array_new(false, false, sizeof(Shape));
    double total = 0;
    for (const SeenLaunch *launch = seen; launch < seen + count; launch++) {
        Shape shape = {.weight = launch->weight};
        for (unsigned i = 0; i < uses->len; i++)
            describe(&shape.version, &g_array_index(uses, QuantityUse, i), launch, knowledge);
        if (shape.version.count || !knowledge)
            add_shape(shapes, &shape);
        total += launch->weight;
    }
    g_array_sort(shapes, heavier_first);
    Plan *plan = plan_new(ELSEWHERE_NOTHING);
    for (unsigned i = 0; i < MIN(shapes->len, MOST_PROPOSED_VERSIONS); i++) {
        const Shape *shape = &g_array_index(shapes, Shape, i);
        if (shape->weight >= LEAST_SHARE * total)
            g_array_append_val(plan->versions, shape->version);
    }
    return plan;
}

bool versions_are_same(const Plan *a, const Plan *b) {
    bool same = a->versions->len == b->versions->len;
    for (unsigned i = 0; same && i < a->versions->len; i++)
        same = launch_version_equal(plan_version(a, i), plan_version(b, i));
    return same;
}

bool versions_are_among(const Plan *plan, const GPtrArray *plans) {
    FOR_EACH_IN (Plan, other, plans)
        if (versions_are_same(plan, other))
            return true;
    return false;
}

void versions_add_if_new(GPtrArray *plans, Plan *plan) {
    if (plan->versions->len && !versions_are_among(plan, plans))
        g_ptr_array_add(plans, plan);
    else
        plan_free(plan);
}

static GArray *testable_uses(const Function *kernel) {
    g_autoptr(Function) copy = ir_function_copy(kernel);
    g_auto(Analyses) analyses = {.function = copy};
    if (!values_fit(copy, analyses_cfg(&analyses), MERGE_STEPS))
        return g_array_new(false, false, sizeof(QuantityUse));
    GArray *uses = roles_find(&analyses);
    for (unsigned i = uses->len; i--;)
        if (!quantity_is_testable(&g_array_index(uses, QuantityUse, i).quantity, kernel))
            g_array_remove_index(uses, i);
    return uses;
}

GPtrArray *versions_propose(const Function *kernel, const SeenLaunch *seen, unsigned count) {
    static const unsigned proposals[] = {
        KNOWS_BLOCK | KNOWS_SIZES | KNOWS_ALIGNMENT,
        KNOWS_BLOCK | KNOWS_SIZES,
        KNOWS_BLOCK | KNOWS_FACTORS | KNOWS_ALIGNMENT,
        KNOWS_BLOCK,
        0, // what a version allows may pay with no facts at all
    };
    g_autoptr(GArray) uses = testable_uses(kernel);
    GPtrArray *plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    for (size_t i = 0; i < G_N_ELEMENTS(proposals); i++)
        versions_add_if_new(plans, propose(uses, seen, count, proposals[i]));
    return plans;
}

Plan *versions_cushion(const Plan *plan, const Plan *general) {
    Plan *both = plan_copy(plan);
    for (unsigned i = 0; i < both->steps->len; i++) {
        Step *step = &g_array_index(both->steps, Step, i);
        step->version = step->version || step->pass->spans_versions ? step->version : 1;
    }
    g_array_append_vals(both->versions, &(LaunchVersion){0}, 1);
    for (unsigned i = 0; i < general->steps->len; i++) {
        Step step = g_array_index(general->steps, Step, i);
        step.version = step.pass->spans_versions ? 0 : both->versions->len;
        if (step.version || !plan_uses(plan, step.pass))
            plan_add(both, step);
    }
    return both;
}

Plan *versions_failing(const Plan *plan) {
    Plan *failing = plan_copy(plan);
    failing->versions_fail = true;
    return failing;
}
