#include "engine/gpus.h"

#include <stdlib.h>
#include <string.h>

unsigned gpus_number(const char *arch) {
    return (unsigned)strtoul(arch + strcspn(arch, "0123456789"), NULL, 10);
}

// sm_90a is for that GPU alone, and sm_100f for its family.
static bool can_run(unsigned sm, const Module *module) {
    if (g_str_has_suffix(module->target, "a"))
        return sm == module->sm;
    return sm >= module->sm &&
           (!g_str_has_suffix(module->target, "f") || sm / 10 == module->sm / 10);
}

GPtrArray *gpus_to_vet(const Ptxas *ptxas, const Module *module, bool for_driver, GError **error) {
    g_autoptr(GArray) known = ptxas_known_gpus(ptxas, error);
    if (!known)
        return NULL;
    const char *wanted = ptxas->arch ? ptxas->arch : module->target;
    unsigned oldest = g_array_index(known, unsigned, 0);
    bool is_retired = gpus_number(wanted) < oldest;
    GPtrArray *gpus = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(gpus, is_retired ? g_strdup_printf("sm_%u", oldest) : g_strdup(wanted));
    for (unsigned i = 0; for_driver && i < known->len; i++) {
        unsigned sm = g_array_index(known, unsigned, i);
        if (sm != gpus_number(gpus->pdata[0]) && can_run(sm, module))
            g_ptr_array_add(gpus, g_strdup_printf("sm_%u", sm));
    }
    return gpus;
}
