#include "engine/orders.h"

#include "engine/parallel.h"

// A run of ptxas has to start, and may have to parse the whole module. So it gets at least so many
// bytes of kernels, and this part of the module.
enum { LEAST_BATCH_BYTES = 12 * 1024, MOST_BATCHES_OF_MODULE = 16 };

// One run of ptxas.
typedef struct {
    const Ptxas *ptxas;
    AssayOrder *order;
    unsigned first; // the place of its first version in the order
    GPtrArray *versions, *assays;
    GError *error;
} Batch;

GHashTable *assay_table_new(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)assay_free);
}

static void order_free(void *data) {
    AssayOrder *order = data;
    g_ptr_array_unref(order->kernels);
    g_ptr_array_unref(order->versions);
    g_hash_table_unref(order->answers);
    g_clear_error(&order->error);
    g_free(order);
}

GPtrArray *orders_new(void) {
    return g_ptr_array_new_with_free_func(order_free);
}

AssayOrder *orders_add(GPtrArray *orders, const char *arch, GHashTable *answers) {
    AssayOrder *order = g_new(AssayOrder, 1);
    *order =
        (AssayOrder){arch, g_ptr_array_new(), g_ptr_array_new(), g_hash_table_ref(answers), NULL};
    g_ptr_array_add(orders, order);
    return order;
}

void order_version(AssayOrder *order, const Function *kernel, const Function *version) {
    if (g_hash_table_contains(order->answers, kernel))
        return;
    g_ptr_array_add(order->kernels, (void *)kernel);
    g_ptr_array_add(order->versions, (void *)version);
}

static size_t bytes_a_batch(const GPtrArray *orders) {
    size_t total = 0, least = LEAST_BATCH_BYTES;
    FOR_EACH_IN (AssayOrder, order, orders)
        FOR_EACH_IN (Function, kernel, order->kernels) {
            total += ir_text_bytes(kernel);
            least = MAX(least, kernel->module->length / MOST_BATCHES_OF_MODULE);
        }
    return MAX(least, total / parallel_threads());
}

static void batch_free(void *data) {
    Batch *batch = data;
    g_ptr_array_unref(batch->versions);
    g_clear_pointer(&batch->assays, g_ptr_array_unref);
    g_clear_error(&batch->error);
    g_free(batch);
}

static void add_batches(GPtrArray *batches, AssayOrder *order, const Ptxas *ptxas, size_t quota) {
    for (unsigned next = 0; next < order->versions->len;) {
        Batch *batch = g_new(Batch, 1);
        *batch = (Batch){ptxas, order, next, .versions = g_ptr_array_new()};
        for (size_t bytes = 0; bytes < quota && next < order->versions->len; next++) {
            g_ptr_array_add(batch->versions, order->versions->pdata[next]);
            bytes += ir_text_bytes(order->kernels->pdata[next]);
        }
        g_ptr_array_add(batches, batch);
    }
}

static void run_batch(unsigned index, void *batches) {
    Batch *batch = ((GPtrArray *)batches)->pdata[index];
    batch->assays = assay_kernels(batch->ptxas, batch->order->arch, batch->versions, &batch->error);
}

unsigned orders_carry_out(const GPtrArray *orders, const Ptxas *ptxas) {
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func(batch_free);
    size_t quota = bytes_a_batch(orders);
    FOR_EACH_IN (AssayOrder, order, orders)
        add_batches(batches, order, ptxas, quota);
    parallel_for(batches->len, run_batch, batches);
    FOR_EACH_IN (Batch, batch, batches)
        if (!batch->order->error)
            batch->order->error = g_steal_pointer(&batch->error);
    FOR_EACH_IN (Batch, batch, batches)
        for (unsigned i = 0; !batch->order->error && i < batch->assays->len; i++)
            g_hash_table_insert(batch->order->answers,
                                batch->order->kernels->pdata[batch->first + i],
                                g_steal_pointer(&batch->assays->pdata[i]));
    return batches->len;
}
