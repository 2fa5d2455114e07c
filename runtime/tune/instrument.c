// The lowest active lane of a warp adds 1 to a counter at the start of each block, and at each
// conditional branch to one of three. Multiprocessors use different shards, so as not to queue.
#include "runtime/tune/instrument.h"

#include "ir/analysis/cfg.h"
#include "ir/build.h"
#include "ir/print.h"
#include "runtime/tune/runnable.h"

enum { SKIPPED, ENTERED, DIVERGED, BRANCH_COUNTERS };
enum { WORD = sizeof(uint64_t), LEAST_REGISTERS = 32, ACTIVEMASK_VERSION = 62 };

typedef struct {
    Block *block;
    unsigned counter;
    bool is_branch, enters_when_taken;
    int chain; // an index into Layout.chains, or negative
    unsigned flag;
} Probe;

typedef struct {
    PatternCount count;
    unsigned counter;
    RegId pattern;
} Chain;

// Which counter is whose. It depends on the code alone, so a copy has the original's.
typedef struct {
    GArray *probes, *chains;
    unsigned counter_count;
} Layout;

static void layout_clear(Layout *layout) {
    g_array_unref(layout->probes);
    g_array_unref(layout->chains);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

static bool ends_in_test(const Block *block) {
    return ir_terminator(block) && ir_is_guarded(block->last) && block->last->opcode != OP_BRX;
}

static bool leads_straight_to(const Block *block, const Node *join) {
    if (!block || !join)
        return false;
    bool only_jumps = block->first == block->last && block->taken && !ends_in_test(block);
    const Block *next = !block->first ? block->fallthrough : only_jumps ? block->taken : NULL;
    return block == join->block || next == join->block;
}

static bool enters_when_taken(const Cfg *cfg, const Node *node) {
    const Node *taken = cfg_node(cfg, node->block->taken);
    return taken && (cfg_dominates(taken, node) ||
                     leads_straight_to(node->block->fallthrough, node->post_dominator));
}

// Whether it is a branch round some work, after which both ways meet.
static bool is_flag(const Cfg *cfg, const Node *node) {
    const Node *join = node ? node->post_dominator : NULL;
    if (!join || join->dominator != node || join->loop != node->loop || !ends_in_test(node->block))
        return false;
    const Block *block = node->block;
    return leads_straight_to(enters_when_taken(cfg, node) ? block->fallthrough : block->taken,
                             join);
}

static void add_chain(Layout *layout, const Cfg *cfg, const Node *node, Probe *probes) {
    Chain chain = {.counter = layout->counter_count};
    for (; is_flag(cfg, node) && chain.count.flag_count < PROFILE_MAX_FLAGS;
         node = node->post_dominator) {
        probes[node->index].chain = (int)layout->chains->len;
        probes[node->index].flag = chain.count.flag_count;
        chain.count.sites[chain.count.flag_count++] = node->block->last->ordinal;
    }
    layout->counter_count += 1U << chain.count.flag_count;
    g_array_append_val(layout->chains, chain);
}

static int by_site(const void *left, const void *right) {
    const Instr *a = ((const Probe *)left)->block->first;
    const Instr *b = ((const Probe *)right)->block->first;
    return !a || !b ? !a - !b : (a->ordinal > b->ordinal) - (a->ordinal < b->ordinal);
}

static Layout lay_out(const Function *function) {
    g_autoptr(Cfg) cfg = cfg_new(function);
    Layout layout = {g_array_new(false, false, sizeof(Probe)),
                     g_array_new(false, false, sizeof(Chain)), 0};
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        bool is_branch = ends_in_test(node->block);
        Probe probe = {node->block, layout.counter_count,
                       is_branch,   is_branch && enters_when_taken(cfg, node),
                       -1,          0};
        layout.counter_count += is_branch ? 1 + BRANCH_COUNTERS : 1;
        g_array_append_val(layout.probes, probe);
    }
    Probe *probes = (Probe *)layout.probes->data;
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        if (probes[node->index].chain < 0 && is_flag(cfg, node) &&
            is_flag(cfg, node->post_dominator))
            add_chain(&layout, cfg, node, probes);
    }
    g_array_sort(layout.probes, by_site);
    return layout;
}

static Operand named(const char *text) {
    return (Operand){.kind = OPERAND_NAME, .text = text};
}

static Operand build_active_lanes(const Builder *builder) {
    return build_result(builder, TYPE_B32, "activemask.b32", NULL, 0);
}

// Counts the warp in counter `first` + `index`.
static void build_count(const Builder *builder, Operand shard, unsigned first, Operand index) {
    Operand lower = BUILD_RESULT(builder, TYPE_B32, "mov.u32", named("%lanemask_lt"));
    Operand before = BUILD_RESULT(builder, TYPE_B32, "and.b32", lower, build_active_lanes(builder));
    Operand leads = BUILD_RESULT(builder, TYPE_PRED, "setp.eq.u32", before, operand_integer(0));
    Operand address =
        BUILD_RESULT(builder, TYPE_B64, "mad.wide.u32", index, operand_integer(WORD), shard);
    BUILD(builder, "red.global.add.u64", operand_address(address, (int64_t)first * WORD),
          operand_integer(1))
        ->guard = leads;
}

static void build_flag(const Builder *builder, Operand shard, Chain *chain, unsigned flag,
                       Operand entered) {
    Operand bit =
        build_select(builder, TYPE_B32, entered, operand_integer(1 << flag), operand_integer(0));
    Operand pattern = operand_register(chain->pattern);
    BUILD(builder, "or.b32", pattern, flag ? pattern : operand_integer(0), bit);
    if (flag + 1 == chain->count.flag_count)
        build_count(builder, shard, chain->counter, pattern);
}

static void build_branch_probe(Function *function, Operand shard, const Layout *layout,
                               const Probe *probe) {
    Builder builder = build_before(function, probe->block->last);
    Operand guard = operand_plain(probe->block->last->guard);
    Operand active = build_active_lanes(&builder);
    Operand lanes = BUILD_RESULT(&builder, TYPE_B32, "vote.sync.ballot.b32",
                                 probe->enters_when_taken ? guard : operand_not(guard), active);
    Operand any = BUILD_RESULT(&builder, TYPE_PRED, "setp.ne.u32", lanes, operand_integer(0));
    Operand all = BUILD_RESULT(&builder, TYPE_PRED, "setp.eq.u32", lanes, active);
    Operand some =
        build_select(&builder, TYPE_B32, all, operand_integer(ENTERED), operand_integer(DIVERGED));
    build_count(&builder, shard, probe->counter + 1,
                build_select(&builder, TYPE_B32, any, some, operand_integer(SKIPPED)));
    if (probe->chain >= 0)
        build_flag(&builder, shard, &g_array_index(layout->chains, Chain, probe->chain),
                   probe->flag, any);
}

static Operand build_shard(const Builder *builder, const Layout *layout) {
    Operand base = BUILD_RESULT(builder, TYPE_B64, "mov.u64", named(INSTRUMENT_VARIABLE));
    Operand id = BUILD_RESULT(builder, TYPE_B32, "mov.u32", named("%smid"));
    Operand index =
        BUILD_RESULT(builder, TYPE_B32, "and.b32", id, operand_integer(INSTRUMENT_SHARDS - 1));
    return BUILD_RESULT(builder, TYPE_B64, "mad.wide.u32", index,
                        operand_integer((int64_t)layout->counter_count * WORD), base);
}

static void add_probes(Function *function, const Layout *layout) {
    for (unsigned i = 0; i < layout->chains->len; i++)
        g_array_index(layout->chains, Chain, i).pattern = ir_register_new(function, TYPE_B32);
    Instr *start = function->first->first;
    Operand shard = build_shard(&(Builder){function, function->first, start, start}, layout);
    for (unsigned i = 0; i < layout->probes->len; i++) {
        const Probe *probe = &g_array_index(layout->probes, Probe, i);
        Instr *first = probe->block == function->first ? start : probe->block->first;
        if (!first)
            continue;
        Builder builder = build_before(function, first);
        build_count(&builder, shard, probe->counter, operand_integer(0));
        if (probe->is_branch)
            build_branch_probe(function, shard, layout, probe);
    }
}

GString *instrument_module(const Function *kernel, unsigned registers, GError **error) {
    if (kernel->module->version < ACTIVEMASK_VERSION) {
        stored_fail(error, "profiling needs PTX of .version 6.2 or later");
        return NULL;
    }
    g_autoptr(Function) copy = ir_function_copy(kernel);
    g_auto(Layout) layout = lay_out(copy);
    add_probes(copy, &layout);
    if (!copy->bounds.max_registers)
        copy->added_max_registers = MAX(registers, LEAST_REGISTERS);

    g_autoptr(GPtrArray) replacements = g_ptr_array_new();
    g_ptr_array_add(replacements, copy);
    GString *text = g_string_new(NULL);
    ir_print_module(text, kernel->module, replacements);
    g_autofree char *declaration =
        g_strdup_printf(".global .align 8 .u64 " INSTRUMENT_VARIABLE "[%zu];\n",
                        (size_t)layout.counter_count * INSTRUMENT_SHARDS);
    return g_string_insert(text, kernel->text.begin, declaration);
}

static uint64_t *add_up(const GPtrArray *launches, unsigned counter_count) {
    uint64_t *totals = g_new0(uint64_t, counter_count);
    FOR_EACH_IN (GBytes, bytes, launches) {
        const uint64_t *words = g_bytes_get_data(bytes, NULL);
        for (size_t shard = 0; shard < INSTRUMENT_SHARDS; shard++) {
            for (unsigned i = 0; i < counter_count; i++)
                totals[i] += words[shard * counter_count + i];
        }
    }
    return totals;
}

KernelProfile *instrument_read(const Function *kernel, const GPtrArray *launches) {
    g_auto(Layout) layout = lay_out(kernel);
    g_autofree uint64_t *totals = add_up(launches, layout.counter_count);
    KernelProfile *profile = kernel_profile_new(kernel);
    profile->launches = launches->len;
    for (unsigned i = 0; i < layout.probes->len; i++) {
        const Probe *probe = &g_array_index(layout.probes, Probe, i);
        const uint64_t *counts = totals + probe->counter;
        if (!probe->block->first)
            continue;
        BlockCount block = {probe->block->first->ordinal, counts[0]};
        g_array_append_val(profile->blocks, block);
        if (probe->is_branch) {
            BranchCount branch = {probe->block->last->ordinal, counts[1 + SKIPPED],
                                  counts[1 + ENTERED], counts[1 + DIVERGED]};
            g_array_append_val(profile->branches, branch);
        }
    }
    for (unsigned i = 0; i < layout.chains->len; i++) {
        Chain *chain = &g_array_index(layout.chains, Chain, i);
        for (unsigned pattern = 0; pattern < 1U << chain->count.flag_count; pattern++)
            chain->count.warps[pattern] = totals[chain->counter + pattern];
        g_array_append_val(profile->patterns, chain->count);
    }
    return profile;
}

GBytes *instrument_assemble(const Ptxas *ptxas, const Function *kernel, unsigned registers,
                            GError **error) {
    g_autoptr(GString) text = instrument_module(kernel, registers, error);
    return text ? runnable_assemble(ptxas, kernel, text, error) : NULL;
}

KernelProfile *instrument_run(Worker *worker, GBytes *cubin, const Function *kernel,
                              const GArray *launches, GError **error) {
    worker_set_original(worker, cubin);
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (unsigned i = 0; i < launches->len; i++) {
        GBytes *counters =
            worker_result(worker, g_array_index(launches, unsigned, i), INSTRUMENT_VARIABLE, error);
        if (!counters)
            return NULL;
        g_ptr_array_add(results, counters);
    }
    return instrument_read(kernel, results);
}
