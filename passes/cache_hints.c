// cache-hints: a load that misses L2 brings in more than its own sector.
//
//     ld.global.f32 x, [a];    =>    ld.global.L2::256B.f32 x, [a];
//
// It pays where the neighbouring data is wanted soon, and wastes bandwidth where it is not. That is
// certain only for the rows of a tile, which the next block continues; with `tiles` it keeps to
// those, and so does the default.
#include "ir/analysis/patterns.h"
#include "ir/features.h"
#include "passes/cost/cost.h"
#include "passes/framework/pass.h"

enum { BYTES, TILES };
enum { NARROW = 128, WIDE = 256 };
enum { WIDEST_ELEMENT = 16 }; // eight of them fill a line, and few tiles are narrower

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

// Lanes lie side by side, blocks do too, and a warp may span several rows, each part of a line.
static bool reads_a_tile(const PassContext *context, const Pattern *patterns, const Instr *load) {
    const Operand *address = ir_address(load);
    Pattern pattern = pattern_of(patterns, address);
    return pattern.kind == PATTERN_STEPPED && pattern.number == access_bytes(load) &&
           access_bytes(load) < WIDEST_ELEMENT && pass_cue(context, load)->sweeps &&
           value_depends_on_name(address->value, "%ctaid.x") &&
           value_depends_on_name(address->value, "%tid.y");
}

static void find_loads(PassContext *context, bool only_tiles, GPtrArray *loads) {
    g_autofree Pattern *patterns =
        only_tiles ? patterns_find(&context->analyses, (KnownLaunch){0}) : NULL;
    analyses_values(&context->analyses);
    FOR_EACH_BLOCK (block, context->function)
        FOR_EACH_INSTR (instr, block)
            if (cost_takes_cache_hint(instr) &&
                (only_tiles ? reads_a_tile(context, patterns, instr) : reads_a_row(context, instr)))
                g_ptr_array_add(loads, instr);
}

// Without ptxas, any change brings a register cap with it.
static bool has_tiles(PassContext *context) {
    if (!context->census.has_rows || context->options->unvetted)
        return false;
    g_autoptr(GPtrArray) loads = g_ptr_array_new();
    find_loads(context, true, loads);
    return loads->len;
}

static void run(PassContext *context) {
    Instr site;
    bool is_promising = context->advice && has_tiles(context);
    if ((!is_promising && pass_wants_only_gains(context)) || !pass_whole_function(context, &site))
        return;
    const Module *module = context->function->module;
    bool is_wide = !is_promising && feature_is_available(module, FEATURE_LOAD_256B);
    Candidate candidate = pass_candidate(context, &site, is_wide ? WIDE : NARROW, is_promising);
    Hints hints = {g_ptr_array_new(), candidate.arguments[BYTES]};
    pass_own(context, hints.loads, (GDestroyNotify)g_ptr_array_unref);
    find_loads(context, candidate.arguments[TILES], hints.loads);
    if (!hints.loads->len)
        return;
    candidate.is_promising = is_promising;
    if (!feature_is_available(module, hints.bytes == WIDE ? FEATURE_LOAD_256B : FEATURE_LOAD_128B))
        candidate.legality = REASON_OLD_PTX;
    if (pass_decide(context, &candidate, "loads that miss L2 do not fetch the data next to theirs"))
        pass_schedule(context, rewrite, &hints, sizeof hints);
}

const Pass pass_cache_hints = {
    .name = "cache-hints",
    .summary = "has a load that misses L2 fetch the data next to it too",
    .parameters = {{"bytes", CHOICES(NARROW, WIDE)}, {"tiles", OPTIONS(0, 1)}},
    .run = run,
    .spans_versions = true,
    .follows = true,
    .is_light = true,
};
