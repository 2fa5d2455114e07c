#include "runtime/capture/variables.h"

#include "toolchain/cubin.h"

struct Variables {
    GMutex lock;
    GHashTable *by_kernel;    // kernel name -> GPtrArray of names
    GHashTable *initialisers; // a set of keys
};

Variables *variables_new(void) {
    Variables *all = g_new0(Variables, 1);
    all->by_kernel =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    all->initialisers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return all;
}

static GPtrArray *union_of(const GPtrArray *first, const GPtrArray *second) {
    GPtrArray *both = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < first->len + second->len; i++) {
        char *name = i < first->len ? first->pdata[i] : second->pdata[i - first->len];
        if (g_hash_table_add(seen, name))
            g_ptr_array_add(both, g_strdup(name));
    }
    return both;
}

static char *initialiser_key(const char *variable, GBytes *contents) {
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, contents);
    return g_strconcat(digest, variable, NULL);
}

void variables_see_cubin(Variables *all, GBytes *cubin) {
    g_autoptr(GPtrArray) variables = cubin_symbols(cubin, CUBIN_VARIABLES);
    if (!variables->len)
        return;
    g_autoptr(GPtrArray) kernels = cubin_symbols(cubin, CUBIN_KERNELS);
    g_autoptr(GHashTable) initialisers = cubin_initialisers(cubin);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    for (unsigned i = 0; i < kernels->len; i++) {
        GPtrArray *known = g_hash_table_lookup(all->by_kernel, kernels->pdata[i]);
        g_hash_table_insert(all->by_kernel, g_strdup(kernels->pdata[i]),
                            known ? union_of(known, variables) : g_ptr_array_ref(variables));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, initialisers);
    for (void *name, *contents; g_hash_table_iter_next(&each, &name, &contents);)
        g_hash_table_add(all->initialisers, initialiser_key(name, contents));
}

GPtrArray *variables_beside(Variables *all, const char *kernel) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    GPtrArray *variables = g_hash_table_lookup(all->by_kernel, kernel);
    return variables ? g_ptr_array_ref(variables) : NULL;
}

bool variables_is_initial(Variables *all, const char *variable, GBytes *contents) {
    g_autofree char *key = initialiser_key(variable, contents);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    return g_hash_table_contains(all->initialisers, key);
}
