#include "passes/framework/pass.h"

#include <string.h>

static const Pass *const passes[] = {
#define PASS(name) &pass_##name,
#include "passes/passes.def"
};

_Static_assert(G_N_ELEMENTS(passes) <= MAX_PASSES, "a PassSet has a bit for each");

unsigned pass_count(void) {
    return G_N_ELEMENTS(passes);
}

const Pass *pass_at(unsigned index) {
    return passes[index];
}

unsigned pass_index(const Pass *pass) {
    unsigned index = 0;
    while (passes[index] != pass)
        index++;
    return index;
}

const Pass *pass_named(const char *name) {
    for (unsigned i = 0; i < pass_count(); i++)
        if (!strcmp(passes[i]->name, name))
            return passes[i];
    return NULL;
}

unsigned pass_parameter_count(const Pass *pass) {
    unsigned count = 0;
    while (count < MAX_PARAMETERS && pass->parameters[count].name)
        count++;
    return count;
}

PassSet pass_set_named(const char *name) {
    PassSet set = 0;
    for (unsigned i = 0; i < pass_count(); i++)
        if (!strcmp(passes[i]->name, name) || !g_strcmp0(passes[i]->part_of, name))
            set |= (PassSet)1 << i;
    return set;
}
