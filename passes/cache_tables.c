// cache-tables: a table in constant memory is read through L1 where each lane has its own index.
//
//     ld.const.u32 x, [table + i];     =>     g = cvta.const table; ld.u32 x, [g + i];
//
// The constant cache serves one address at a time, so such a load is replayed up to 32 times. L1
// serves a line at a time, about as soon.
#include "ir/features.h"
#include "passes/framework/pass.h"

// With fewer entries the replays cost no more than the wider address does.
enum { LEAST_ENTRIES = 8 };

typedef struct {
    Instr *load;
    const Symbol *table;
} Lookup;

static void reroute(Function *function, Lookup lookup) {
    Instr *load = lookup.load;
    Operand *address = (Operand *)ir_address(load);
    Builder builder = build_before(function, load);
    Operand table =
        build_copy(&builder, TYPE_B64, (Operand){.kind = OPERAND_SYMBOL, .symbol = lookup.table});
    // ptxas cancels the table's address, and is left with one multiply-add.
    Operand offset =
        BUILD_RESULT(&builder, TYPE_B64, "sub.s64", operand_register(address->reg), table);
    Operand start = BUILD_RESULT(&builder, TYPE_B64, "cvta.const.u64", table);
    address->reg = BUILD_RESULT(&builder, TYPE_B64, "add.s64", start, offset).reg;
    g_autoptr(GString) text = g_string_new(load->mnemonic->text);
    g_string_replace(text, ".const", "", 1);
    load->mnemonic = ir_mnemonic(function->module, text->str);
}

static void rewrite(Function *function, void *data) {
    const GArray *lookups = *(GArray **)data;
    for (unsigned i = 0; i < lookups->len; i++)
        reroute(function, g_array_index(lookups, Lookup, i));
}

// NULL unless the instruction reads one with an index that differs between lanes.
static const Symbol *table_of(Analyses *analyses, const Instr *instr) {
    if (instr->opcode != OP_LD || instr->mnemonic->space != SPACE_CONST || ir_is_fragile(instr))
        return NULL;
    const Operand *address = ir_address(instr);
    if (address->kind != OPERAND_REGISTER ||
        type_bits(ir_register(analyses->function, address->reg)->type) != 64 ||
        uniform_operand(analyses_uniformity(analyses, ACROSS_USUAL_WARP), address))
        return NULL;
    const Symbol *table = access_variable(analyses_aliases(analyses), instr);
    return table && table->space == SPACE_CONST ? table : NULL;
}

// An index that only a lane's own branches or loops make differ is mostly the same in all.
static bool scatters(Analyses *analyses, Lookup lookup) {
    const Operand *address = ir_address(lookup.load);
    Range range = range_of_address(analyses_ranges(analyses), address);
    uint64_t reach = range.known ? (uint64_t)(range.max - range.min) + access_bytes(lookup.load)
                                 : lookup.table->bytes;
    uint64_t pitch = MAX(access_bytes(lookup.load), 1ULL << MIN(range.zeros, 16));
    return reach >= LEAST_ENTRIES * pitch &&
           (value_depends_on_load(address) || value_depends_on_lane(address));
}

static void run(PassContext *context) {
    Instr site;
    if (!context->census.reads_constants || !pass_whole_function(context, &site))
        return;
    Analyses *analyses = &context->analyses;
    analyses_values(analyses);
    GArray *lookups = g_array_new(false, false, sizeof(Lookup));
    pass_own(context, lookups, (GDestroyNotify)g_array_unref);
    FOR_EACH_BLOCK (block, context->function)
        FOR_EACH_INSTR (instr, block) {
            Lookup lookup = {instr, instr->version || !context->function->versions
                                        ? table_of(analyses, instr)
                                        : NULL};
            if (lookup.table && scatters(analyses, lookup))
                g_array_append_val(lookups, lookup);
        }
    if (!lookups->len)
        return;
    Candidate candidate = pass_candidate(context, &site, 0, 0);
    candidate.is_promising = true;
    if (!feature_is_available(context->function->module, FEATURE_GENERIC_CONSTANT))
        candidate.legality = REASON_OLD_PTX;
    if (pass_decide(context, &candidate,
                    "%u load%s of constant memory may serve one lane at a time", lookups->len,
                    lookups->len == 1 ? "" : "s"))
        pass_schedule(context, rewrite, &lookups, sizeof lookups);
}

const Pass pass_cache_tables = {
    .name = "cache-tables",
    .summary = "reads constant tables through L1 where each lane has its own index",
    .run = run,
    .spans_versions = true,
    .follows = true,
    .is_light = true,
};
