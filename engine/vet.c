#include "engine/vet.h"

#include "ir/print.h"

#include <stdlib.h>
#include <string.h>

// With this many warps resident, more loads in flight are worth more than more warps.
enum { ENOUGH_WARPS = 32 };

PtxasRun *vet_start(const Ptxas *ptxas, const Module *module, const GPtrArray *replacements,
                    const GPtrArray *kernels) {
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_module(text, module, replacements);
    g_autofree const char **names = g_new0(const char *, kernels->len + 1);
    for (unsigned i = 0; i < kernels->len; i++)
        names[i] = ((Function *)kernels->pdata[i])->name;
    return ptxas_start(ptxas, module->target, text->str, text->len, names);
}

static const KernelReport *report_of(const Assembly *assembly, const Function *kernel) {
    return assembly ? g_hash_table_lookup(assembly->kernels, kernel->name) : NULL;
}

Resources vet_read(const Assembly *assembly, const Function *kernel) {
    const KernelReport *report = report_of(assembly, kernel);
    return report ? (Resources){report->registers, report->spill_bytes, report->shared_bytes}
                  : (Resources){0};
}

// Pinning can shift ptxas's choice of registers, so equal code is too much to ask. A pair that we
// fuse and ptxas does not, or the reverse, shows in how many of each float instruction there are.
static bool same_float_instructions(GBytes *a, GBytes *b, unsigned sm) {
    // The low nine bits of each 16-byte instruction, from Volta to Hopper.
    enum { FIRST_SM = 70, LAST_SM = 90, INSTRUCTION_BYTES = 16, OPCODES = 512 };
    enum { FMUL = 0x20, FADD = 0x21, FFMA = 0x23, DMUL = 0x28, DADD = 0x29, DFMA = 0x2b };
    if (sm < FIRST_SM || sm > LAST_SM)
        return g_bytes_equal(a, b);
    long surplus[OPCODES] = {0};
    for (int side = 0; side < 2; side++) {
        gsize size;
        const guint8 *code = g_bytes_get_data(side ? b : a, &size);
        for (gsize at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES)
            surplus[(code[at] | code[at + 1] << 8) % OPCODES] += side ? -1 : 1;
    }
    return !(surplus[FMUL] || surplus[FADD] || surplus[FFMA] || surplus[DMUL] || surplus[DADD] ||
             surplus[DFMA]);
}

bool vet_originals(const Ptxas *ptxas, Baseline *baselines, unsigned count, unsigned *runs,
                   GError **error) {
    const Module *module = baselines[0].kernel->module;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    g_autoptr(GPtrArray) pinned = g_ptr_array_new_with_free_func((GDestroyNotify)ir_function_free);
    for (unsigned i = 0; i < count; i++) {
        g_ptr_array_add(kernels, (void *)baselines[i].kernel);
        if (baselines[i].try_pinning)
            g_ptr_array_add(pinned, optimise_pinned(baselines[i].kernel));
    }
    PtxasRun *original_run = vet_start(ptxas, module, NULL, kernels);
    g_autoptr(Assembly) with_pins =
        pinned->len ? ptxas_finish(vet_start(ptxas, module, pinned, pinned), NULL) : NULL;
    g_autoptr(Assembly) original = ptxas_finish(original_run, error);
    *runs += 1 + (pinned->len != 0);
    for (Baseline *baseline = baselines; original && baseline < baselines + count; baseline++) {
        const KernelReport *before = report_of(original, baseline->kernel),
                           *after = report_of(with_pins, baseline->kernel);
        baseline->resources = vet_read(original, baseline->kernel);
        baseline->pinning_is_exact =
            before && after && before->code && after->code &&
            same_float_instructions(before->code, after->code, vet_sm(ptxas->arch, module));
    }
    return original;
}

bool vet_limits_registers(const Ptxas *ptxas) {
    for (char **option = ptxas ? ptxas->options : NULL; option && *option; option++)
        if (strstr(*option, "-maxrregcount"))
            return true;
    return false;
}

unsigned vet_sm(const char *arch, const Module *module) {
    const char *number = arch ? strchr(arch, '_') : NULL;
    return number ? (unsigned)strtoul(number + 1, NULL, 10) : module->sm;
}

Reason vet_resources(const Outcome *outcome, unsigned sm, Resources before, Resources after,
                     bool priced) {
    const Function *kernel = outcome->original;
    Reason reason = occupancy_keeps_launches(kernel, before, after);
    if (reason || !priced)
        return reason;
    if (after.spill_bytes > before.spill_bytes)
        return REASON_SPILLS;
    unsigned wanted = occupancy_warps(kernel, sm, before);
    if (outcome->occupancy == OCCUPANCY_EARNED)
        wanted = MIN(wanted, ENOUGH_WARPS);
    if (occupancy_warps(kernel, sm, after) < wanted)
        return REASON_OCCUPANCY;
    return LEGAL;
}
