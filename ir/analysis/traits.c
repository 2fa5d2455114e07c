#include "ir/analysis/traits.h"

#include "ir/fusion/latitude.h"

#include <string.h>

enum {
    TRAITS_OF_GLOBAL_POLL = TRAIT_POLLS | TRAIT_POLLS_GLOBAL,
    TRAITS_OF_POINTER = TRAIT_IS_ANONYMOUS | TRAIT_POLLS | TRAIT_MINDS_CALLER | TRAIT_IS_LINKED,
    ALL_TRAITS = 2 * TRAIT_IS_ANONYMOUS - 1
};

// The key under which the traits of all device functions are kept together.
static const char any_function[] = "";

static bool starts_with_any(const char *text, const char *const *stems) {
    while (*stems && !g_str_has_prefix(text, *stems))
        stems++;
    return *stems;
}

static bool polls(const Instr *instr) {
    static const char *const opaque_polls[] = {
        "ld.", "atom.", "suld.", "multimem.ld", "mbarrier.test_wait", "mbarrier.try_wait", NULL};
    if (instr->opcode == OP_OPAQUE)
        return instr->mnemonic->space != SPACE_PARAM &&
               starts_with_any(instr->mnemonic->text, opaque_polls);
    // Loads that skip L1 see other blocks' writes with no fence.
    return instr->opcode == OP_ATOM ||
           (instr->opcode == OP_LD &&
            ((instr->effects & EFFECT_STAYS) ||
             ((instr->mnemonic->modifiers & MOD_OTHER) && mnemonic_has(instr->mnemonic, "cg"))));
}

static bool rounds(const Mnemonic *mnemonic) {
    switch (mnemonic->opcode) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MAD:
    case OP_FMA:
    case OP_DIV:
    case OP_MMA:
    case OP_WMMA_MMA:
    case OP_ATOM:
    case OP_RED:
        return type_is_float(mnemonic->type);
    default:
        return false;
    }
}

static unsigned own_traits(const Instr *instr) {
    unsigned traits = rounds(instr->mnemonic) ? TRAIT_ROUNDS : 0;
    // The blocks that share a barrier object or shared memory are resident together.
    if (instr->effects && polls(instr))
        traits |= strstr(instr->mnemonic->text, ".shared") ||
                          g_str_has_prefix(instr->mnemonic->text, "mbarrier")
                      ? TRAIT_POLLS
                      : TRAITS_OF_GLOBAL_POLL;
    if (instr->opcode == OP_MEMBAR || instr->opcode == OP_FENCE)
        traits |= TRAIT_FENCES;
    for (unsigned i = 0; i < instr->operand_count; i++) {
        const Operand *operand = &instr->operands[i];
        if ((operand->kind == OPERAND_NAME || operand->kind == OPERAND_TEXT) &&
            (strstr(operand->text, "%nctaid") || strstr(operand->text, "%nclusterid")))
            traits |= TRAIT_READS_GRID;
    }
    return traits;
}

bool traits_passes_parameters(const Instr *instr) {
    static const char *const directives[] = {"{", "}", ".param", NULL};
    const Mnemonic *mnemonic = instr->mnemonic;
    if (instr->opcode == OP_DIRECTIVE)
        return starts_with_any(mnemonic->text, directives);
    return mnemonic->space == SPACE_PARAM &&
           (mnemonic->opcode == OP_LD || mnemonic->opcode == OP_ST);
}

// Lanes may part between two copies, and ptxas may inline one with other constants than the next.
static bool minds_caller(const Instr *instr) {
    Latitude latitude = latitude_of(instr);
    return (latitude != LATITUDE_NONE && latitude != LATITUDE_ROUNDED_SUM) ||
           ((instr->effects & (EFFECT_WARP | EFFECT_OPAQUE)) && !traits_passes_parameters(instr));
}

const char *traits_callee_name(const Instr *call) {
    for (const Operand *operand = call->operands; operand < call->operands + call->operand_count;
         operand++)
        if (operand->form == FORM_PLAIN)
            return operand->kind == OPERAND_SYMBOL ? operand->symbol->name : NULL;
    return NULL;
}

static bool is_reporter(const char *name) {
    return !strcmp(name, "vprintf") || !strcmp(name, "__assertfail");
}

static unsigned traits_named(GHashTable *known, const char *name) {
    void *traits = NULL;
    if (name && g_hash_table_lookup_extended(known, name, NULL, &traits))
        return GPOINTER_TO_UINT(traits);
    if (name && is_reporter(name))
        return 0;
    bool allocates = name && (!strcmp(name, "malloc") || !strcmp(name, "free"));
    return allocates ? TRAIT_IS_LINKED : ALL_TRAITS;
}

static void add_traits(GHashTable *known, GPtrArray *grown, const char *name, unsigned traits) {
    unsigned before = traits_named(known, name);
    if (traits & ~before) {
        g_hash_table_insert(known, (char *)name, GUINT_TO_POINTER(before | traits));
        g_ptr_array_add(grown, (char *)name);
    }
}

static void add_caller(GHashTable *callers, const char *callee, const char *caller) {
    if (!g_hash_table_contains(callers, callee))
        g_hash_table_insert(callers, (char *)callee, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(callers, callee), (char *)caller);
}

// Traits spread from each device function to its callers.
static GHashTable *summarise_callees(const Module *module) {
    GHashTable *known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) callers =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) grown = g_ptr_array_new();
    FOR_EACH_IN (Function, function, module->functions)
        if (!function->is_kernel)
            g_hash_table_insert(known, (char *)function->name, NULL);
    FOR_EACH_IN (Function, function, module->functions)
        if (!function->is_kernel && !g_str_has_prefix(module->text + function->text.begin, ".func"))
            add_traits(known, grown, function->name, TRAIT_IS_LINKED);
    FOR_EACH_IN (Function, function, module->functions)
        for (Block *block = function->is_kernel ? NULL : function->first; block;
             block = block->next)
            FOR_EACH_INSTR (instr, block) {
                const char *callee = instr->opcode == OP_CALL ? traits_callee_name(instr) : NULL;
                if (callee)
                    add_caller(callers, callee, function->name);
                add_traits(known, grown, function->name,
                           instr->opcode == OP_CALL
                               ? traits_named(known, callee)
                               : own_traits(instr) |
                                     (minds_caller(instr) ? TRAIT_MINDS_CALLER : 0));
            }
    FOR_EACH_IN (char, name, grown) {
        const GPtrArray *its_callers = g_hash_table_lookup(callers, name);
        for (unsigned i = 0; its_callers && i < its_callers->len; i++)
            add_traits(known, grown, its_callers->pdata[i], traits_named(known, name));
    }
    unsigned of_any = 0;
    FOR_EACH_IN (Function, function, module->functions)
        of_any |= function->is_kernel ? 0 : traits_named(known, function->name);
    // A file that has dealings with others is not the whole program, whatever the options say.
    of_any |= of_any & TRAIT_IS_LINKED ? ALL_TRAITS : TRAITS_OF_POINTER;
    g_hash_table_insert(known, (char *)any_function, GUINT_TO_POINTER(of_any));
    return known;
}

static GHashTable *known_callees(Module *module) {
    if (g_once_init_enter(&module->callee_traits))
        g_once_init_leave(&module->callee_traits, summarise_callees(module));
    return module->callee_traits;
}

unsigned traits_of_instr(Module *module, const Instr *instr) {
    if (instr->opcode != OP_CALL)
        return own_traits(instr);
    const char *name = traits_callee_name(instr);
    return traits_named(known_callees(module), name ? name : any_function);
}

bool traits_is_plain_call(Module *module, const Instr *instr) {
    return instr->opcode == OP_CALL ? !(traits_of_instr(module, instr) & TRAIT_MINDS_CALLER)
                                    : traits_passes_parameters(instr);
}

bool traits_call_reports(Module *module, const Instr *call) {
    const char *name = traits_callee_name(call);
    return name && is_reporter(name) && !g_hash_table_contains(known_callees(module), name);
}

unsigned traits_of_function(const Function *function) {
    unsigned traits = 0;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block)
            traits |= traits_of_instr(function->module, instr);
    return traits;
}
