// cache-hints: a load that misses L2 brings in more than its own sector.
//
//     ld.global.f32 x, [a];    =>    ld.global.L2::256B.f32 x, [a];
//
// It pays where the neighbouring data is wanted soon, and wastes bandwidth where it is not. No
// estimate tells which, so only plans ask for it.
#include "ir/features.h"
#include "passes/cost/cost.h"
#include "passes/framework/pass.h"

enum { BYTES };
enum { NARROW = 128, WIDE = 256 };

typedef struct {
    GPtrArray *loads;
    int bytes;
} Hints;

static void rewrite(Function *function, void *data) {
    const Hints *hints = data;
    FOR_EACH_IN (Instr, load, hints->loads) {
        const Mnemonic *plain = load->mnemonic;
        g_autoptr(GString) text = g_string_new("ld.global");
        g_string_append_printf(text, "%s.L2::%dB", plain->modifiers & MOD_NC ? ".nc" : "",
                               hints->bytes);
        if (plain->vector > 1)
            g_string_append_printf(text, ".v%u", plain->vector);
        g_string_append_printf(text, ".%s", type_name(plain->type));
        load->mnemonic = ir_mnemonic(function->module, text->str);
    }
}

// A gather has no neighbours to speak of, but a row that is found through an index has.
static bool reads_a_row(const PassContext *context, const Instr *load) {
    return pass_cue(context, load)->streams || value_depends_on_lane(ir_address(load));
}

static void run(PassContext *context) {
    Instr site;
    if (pass_wants_only_gains(context) || !pass_whole_function(context, &site))
        return;
    analyses_values(&context->analyses);
    Hints hints = {.loads = g_ptr_array_new()};
    pass_own(context, hints.loads, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH_BLOCK (block, context->function)
        FOR_EACH_INSTR (instr, block)
            if (cost_takes_cache_hint(instr) && reads_a_row(context, instr))
                g_ptr_array_add(hints.loads, instr);
    if (!hints.loads->len)
        return;
    const Module *module = context->function->module;
    Candidate candidate = pass_candidate(
        context, &site, feature_is_available(module, FEATURE_LOAD_256B) ? WIDE : NARROW, 0);
    hints.bytes = candidate.arguments[BYTES];
    if (!feature_is_available(module, hints.bytes == WIDE ? FEATURE_LOAD_256B : FEATURE_LOAD_128B))
        candidate.legality = REASON_OLD_PTX;
    if (pass_decide(context, &candidate, "loads that miss L2 do not fetch the data next to theirs"))
        pass_schedule(context, rewrite, &hints, sizeof hints);
}

const Pass pass_cache_hints = {
    .name = "cache-hints",
    .summary = "has a load that misses L2 fetch the data next to it too",
    .parameters = {{"bytes", CHOICES(NARROW, WIDE)}},
    .run = run,
    .spans_versions = true,
    .follows = true,
};
