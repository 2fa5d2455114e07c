#include "engine/vet.h"

#include "engine/gpus.h"
#include "engine/orders.h"

typedef struct {
    char *arch;
    unsigned sm;
    bool rejects_module;   // so that no driver could load it there either
    GHashTable *originals; // kernel -> Assay
    GHashTable *fenced;    // kernel -> Assay of optimise_fenced
} Gpu;

struct Vetter {
    const Ptxas *ptxas;
    GPtrArray *gpus;
    unsigned runs;
};

static void gpu_free(void *data) {
    Gpu *gpu = data;
    g_free(gpu->arch);
    g_hash_table_unref(gpu->originals);
    g_hash_table_unref(gpu->fenced);
    g_free(gpu);
}

Vetter *vetter_new(const Module *module, const Ptxas *ptxas, bool for_driver, GError **error) {
    g_autoptr(GPtrArray) names = gpus_to_vet(ptxas, module, for_driver, error);
    if (!names)
        return NULL;
    Vetter *vetter = g_new(Vetter, 1);
    *vetter = (Vetter){.ptxas = ptxas, .gpus = g_ptr_array_new_with_free_func(gpu_free)};
    FOR_EACH_IN (char, name, names) {
        Gpu gpu = {g_strdup(name), gpus_number(name), false, assay_table_new(), assay_table_new()};
        g_ptr_array_add(vetter->gpus, g_memdup2(&gpu, sizeof gpu));
    }
    return vetter;
}

void vetter_free(Vetter *vetter) {
    if (vetter)
        g_ptr_array_unref(vetter->gpus);
    g_free(vetter);
}

static Gpu *first_gpu(const Vetter *vetter) {
    return vetter->gpus->pdata[0];
}

const char *vetter_first_gpu(const Vetter *vetter) {
    return first_gpu(vetter)->arch;
}

unsigned vetter_runs(const Vetter *vetter) {
    return vetter->runs;
}

const Assay *vetter_original(const Vetter *vetter, const Function *kernel) {
    return g_hash_table_lookup(first_gpu(vetter)->originals, kernel);
}

unsigned vetter_most_registers(const Vetter *vetter, const Function *kernel, bool occupancy_shows) {
    unsigned most = MOST_REGISTERS;
    FOR_EACH_IN (Gpu, gpu, vetter->gpus) {
        const Assay *original = g_hash_table_lookup(gpu->originals, kernel);
        if (original)
            most = MIN(most, occupancy_register_limit(kernel, gpu->sm, original->resources,
                                                      occupancy_shows));
    }
    return most;
}

// Orders

static Gpu *gpu_of(const Vetter *vetter, const AssayOrder *order) {
    Gpu **gpu = (Gpu **)vetter->gpus->pdata;
    while ((*gpu)->arch != order->arch)
        gpu++;
    return *gpu;
}

// An order whose answers are its own, for each of GPUs `from` up to `to` that can run the module.
static GPtrArray *blank_orders(const Vetter *vetter, unsigned from, unsigned to) {
    GPtrArray *orders = orders_new();
    for (unsigned i = from; i < to; i++) {
        const Gpu *gpu = vetter->gpus->pdata[i];
        g_autoptr(GHashTable) answers = assay_table_new();
        if (!gpu->rejects_module)
            orders_add(orders, gpu->arch, answers);
    }
    return orders;
}

// For orders of originals. A later GPU that cannot run them is of no concern.
static bool carry_out_originals(Vetter *vetter, const GPtrArray *orders, GError **error) {
    vetter->runs += orders_carry_out(orders, vetter->ptxas);
    FOR_EACH_IN (AssayOrder, order, orders) {
        Gpu *gpu = gpu_of(vetter, order);
        if (gpu != first_gpu(vetter) && order->answers == gpu->originals &&
            g_error_matches(order->error, PTXAS_ERROR, PTXAS_ERROR_REJECTED))
            gpu->rejects_module = true;
        if (order->error && !gpu->rejects_module) {
            g_propagate_error(error, g_steal_pointer(&order->error));
            return false;
        }
    }
    return true;
}

bool vetter_measure(Vetter *vetter, const GPtrArray *kernels, GError **error) {
    g_autoptr(GPtrArray) orders = orders_new();
    AssayOrder *order = orders_add(orders, first_gpu(vetter)->arch, first_gpu(vetter)->originals);
    FOR_EACH_IN (Function, kernel, kernels)
        order_version(order, kernel, kernel);
    return carry_out_originals(vetter, orders, error);
}

// Verdicts

static Reason check_price(const Outcome *outcome, unsigned sm, Resources before, Resources after) {
    if (after.spill_bytes > before.spill_bytes)
        return REASON_SPILLS;
    unsigned had = occupancy_warps(outcome->original, sm, before);
    unsigned has = occupancy_warps(outcome->original, sm, after);
    return has < had && !forecast_holds(&outcome->forecast, had, has) ? REASON_OCCUPANCY : LEGAL;
}

Reason vet_assay(const Outcome *outcome, unsigned sm, const Assay *before, const Assay *after,
                 bool priced) {
    if (after->floats ? !assay_keeps_floats(before, after) : outcome->fence.rests_on_model)
        return REASON_UNKNOWN_FUSION;
    Reason reason = occupancy_keeps_launches(outcome->original, sm, before->resources,
                                             after->resources, outcome->occupancy_shows);
    return reason || !priced ? reason
                             : check_price(outcome, sm, before->resources, after->resources);
}

static bool must_match_original(const Outcome *outcome) {
    return outcome->occupancy_shows || outcome->fence.rests_on_model;
}

// ptxas keeps to launch bounds and to .maxnreg on every GPU.
static bool holds_everywhere(const Outcome *outcome) {
    const Function *kernel = outcome->rewritten;
    unsigned cap = MAX(kernel->added_max_registers, kernel->bounds.max_registers);
    return !must_match_original(outcome) &&
           (cap ? occupancy_allows_any_launch(kernel, cap) : ir_max_threads(kernel) != 0);
}

// `after` may be NULL.
static bool needs_original(const Outcome *outcome, const Assay *after) {
    return !after || must_match_original(outcome) ||
           !occupancy_allows_any_launch(outcome->original, after->resources.registers);
}

// Gets what the rewrites of `rewrites`, an order for each GPU, are to be compared with.
static bool measure_baselines(Vetter *vetter, const GPtrArray *rewrites,
                              const GPtrArray *examinations, GError **error) {
    g_autoptr(GPtrArray) orders = orders_new();
    g_autoptr(GHashTable) fenced =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ir_function_free);
    FOR_EACH_IN (Examination, examination, examinations)
        if (examination->outcome->fence.hides_operands)
            g_hash_table_insert(fenced, examination,
                                optimise_fenced(examination->outcome->original));
    FOR_EACH_IN (AssayOrder, rewrite, rewrites) {
        const Gpu *gpu = gpu_of(vetter, rewrite);
        AssayOrder *originals = orders_add(orders, gpu->arch, gpu->originals);
        AssayOrder *probes = orders_add(orders, gpu->arch, gpu->fenced);
        FOR_EACH_IN (Examination, examination, examinations) {
            const Function *kernel = examination->outcome->original;
            if (needs_original(examination->outcome, g_hash_table_lookup(rewrite->answers, kernel)))
                order_version(originals, kernel, kernel);
            if (g_hash_table_contains(fenced, examination))
                order_version(probes, kernel, g_hash_table_lookup(fenced, examination));
        }
    }
    return carry_out_originals(vetter, orders, error);
}

// A failure shows again when the answer is needed.
void vetter_anticipate(Vetter *vetter, const Outcome *outcome) {
    if (!must_match_original(outcome))
        return;
    g_autoptr(GPtrArray) none = blank_orders(vetter, 0, vetter->gpus->len);
    g_autoptr(GPtrArray) examinations = g_ptr_array_new();
    Examination examination = {.outcome = outcome};
    g_ptr_array_add(examinations, &examination);
    measure_baselines(vetter, none, examinations, NULL);
}

static void judge(const Vetter *vetter, const AssayOrder *rewrite, Examination *examination) {
    const Outcome *outcome = examination->outcome;
    const Gpu *gpu = gpu_of(vetter, rewrite);
    const Assay *before = g_hash_table_lookup(gpu->originals, outcome->original),
                *fenced = g_hash_table_lookup(gpu->fenced, outcome->original);
    Assay *after = g_hash_table_lookup(rewrite->answers, outcome->original);
    bool is_first = gpu == first_gpu(vetter);
    if (before && after && !examination->reason)
        examination->reason =
            fenced && fenced->floats && assay_folds_in_part(before, fenced)
                ? REASON_UNKNOWN_FUSION
                : vet_assay(outcome, gpu->sm, before, after, examination->priced && is_first);
    if (is_first) {
        g_hash_table_steal(rewrite->answers, outcome->original);
        examination->assay = after;
    }
}

// On GPUs `from` up to `to`.
static bool examine_together(Vetter *vetter, const GPtrArray *examinations, unsigned from,
                             unsigned to, GError **error) {
    g_autoptr(GPtrArray) rewrites = blank_orders(vetter, from, to);
    FOR_EACH_IN (AssayOrder, order, rewrites)
        FOR_EACH_IN (Examination, examination, examinations)
            order_version(order, examination->outcome->original, examination->outcome->rewritten);
    vetter->runs += orders_carry_out(rewrites, vetter->ptxas);
    if (!measure_baselines(vetter, rewrites, examinations, error))
        return false;
    FOR_EACH_IN (AssayOrder, order, rewrites)
        if (order->error && !gpu_of(vetter, order)->rejects_module) {
            g_propagate_error(error, g_steal_pointer(&order->error));
            return false;
        }
    FOR_EACH_IN (AssayOrder, order, rewrites)
        FOR_EACH_IN (Examination, examination, examinations)
            judge(vetter, order, examination);
    return true;
}

// If ptxas rejects a batch, halves are tried until the culprits are found.
static void examine(Vetter *vetter, const GPtrArray *examinations, unsigned from, unsigned to) {
    g_autoptr(GError) error = NULL;
    if (!examinations->len || examine_together(vetter, examinations, from, to, &error))
        return;
    if (examinations->len == 1 || !g_error_matches(error, PTXAS_ERROR, PTXAS_ERROR_REJECTED)) {
        FOR_EACH_IN (Examination, examination, examinations) {
            examination->reason = REASON_NEEDS_PTXAS;
            examination->error = g_error_copy(error);
        }
        return;
    }
    for (unsigned side = 0; side < 2; side++) {
        g_autoptr(GPtrArray) half = g_ptr_array_new();
        for (unsigned i = side * examinations->len / 2; i < (side + 1) * examinations->len / 2; i++)
            g_ptr_array_add(half, examinations->pdata[i]);
        examine(vetter, half, from, to);
    }
}

void vetter_examine_first(Vetter *vetter, const GPtrArray *examinations) {
    examine(vetter, examinations, 0, 1);
}

void vetter_examine_later(Vetter *vetter, const GPtrArray *examinations) {
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    FOR_EACH_IN (Examination, examination, examinations)
        if (!examination->reason && !holds_everywhere(examination->outcome))
            g_ptr_array_add(open, examination);
    if (vetter->gpus->len > 1)
        examine(vetter, open, 1, vetter->gpus->len);
}

void vetter_examine_at_once(Vetter *vetter, const GPtrArray *examinations) {
    bool is_any_open = false;
    FOR_EACH_IN (Examination, examination, examinations)
        is_any_open |= !holds_everywhere(examination->outcome);
    examine(vetter, examinations, 0, is_any_open ? vetter->gpus->len : 1);
}

void examination_clear(Examination *examination) {
    g_clear_error(&examination->error);
    g_clear_pointer(&examination->assay, assay_free);
    examination->reason = LEGAL;
}
