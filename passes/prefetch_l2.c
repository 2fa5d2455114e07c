// prefetch-l2: a load that sweeps through an array asks L2 for what lies some way ahead.
//
//                                        @early prefetch.global.L2 [a + 2 MiB];
//     ld.global.f32 x, [a];      =>      ld.global.f32 x, [a];
//
// A later block finds its data there, so it needs no loop. A prefetch beyond the mapped memory does
// no harm but is very slow, so only those blocks make one that have enough threads after them to
// read that far. Only plans ask for it.
#include "ir/build.h"
#include "ir/features.h"
#include "passes/cost/cost.h"
#include "passes/cost/neighbours.h"
#include "passes/framework/pass.h"

enum { KIB_AHEAD };
enum { KIB = 1024, DEFAULT_KIB = 2048, MOST_KIB = 4096 };

typedef struct {
    GPtrArray *loads;
    int64_t distance;
} Prefetches;

// Modulo 2^32, which costs at most some prefetches.
static Operand build_later_threads(const Builder *builder) {
    static const char *const names[][3] = {{"%nctaid.z", "%ctaid.z", "%ntid.z"},
                                           {"%nctaid.y", "%ctaid.y", "%ntid.y"},
                                           {"%nctaid.x", "%ctaid.x", "%ntid.x"}};
    Operand blocks = operand_integer(0), threads = operand_integer(1);
    for (size_t axis = 0; axis < G_N_ELEMENTS(names); axis++) {
        Operand count = build_special(builder, names[axis][0]);
        Operand later = BUILD_RESULT(
            builder, TYPE_B32, "add.s32", count,
            BUILD_RESULT(builder, TYPE_B32, "not.b32", build_special(builder, names[axis][1])));
        blocks = BUILD_RESULT(builder, TYPE_B32, "mad.lo.s32", count, blocks, later);
        threads = BUILD_RESULT(builder, TYPE_B32, "mul.lo.s32",
                               build_special(builder, names[axis][2]), threads);
    }
    return BUILD_RESULT(builder, TYPE_B32, "mul.lo.s32", blocks, threads);
}

static void rewrite(Function *function, void *data) {
    const Prefetches *prefetches = data;
    Instr *first = function->first->first;
    Operand later = build_later_threads(&(Builder){function, function->first, first, first});
    FOR_EACH_IN (Instr, load, prefetches->loads) {
        Builder builder = build_before(function, load);
        int64_t bytes =
            (int64_t)load->mnemonic->vector * type_bits(load->mnemonic->type) / CHAR_BIT;
        Operand early = BUILD_RESULT(&builder, TYPE_PRED, "setp.ge.u32", later,
                                     operand_integer(prefetches->distance / bytes));
        Operand guard =
            ir_is_guarded(load) ? build_and(&builder, early, operand_plain(load->guard)) : early;
        BUILD(&builder, "prefetch.global.L2",
              operand_address(*ir_address(load), prefetches->distance))
            ->guard = guard;
    }
}

static bool can_reach_ahead(const Instr *load) {
    const Operand *address = ir_address(load);
    return address->kind == OPERAND_REGISTER && address->number <= INT32_MAX - MOST_KIB * KIB;
}

// An array that is indexed by the other axes alone is small, and soon read to its end.
static const char *slowest_axis(const Function *function) {
    const char *axis = "%ctaid.x";
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block) {
            if (ir_reads_name(instr, "%ctaid.z"))
                return "%ctaid.z";
            axis = ir_reads_name(instr, "%ctaid.y") ? "%ctaid.y" : axis;
        }
    return axis;
}

// One load for each sector.
static void find_sweeps(PassContext *context, GPtrArray *loads) {
    analyses_values(&context->analyses);
    const Cfg *cfg = analyses_cfg(&context->analyses);
    RecentAccesses served = {0};
    const char *axis = slowest_axis(context->function);
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++)
        FOR_EACH_INSTR (instr, node->block)
            if (cost_takes_cache_hint(instr) && pass_cue(context, instr)->sweeps &&
                can_reach_ahead(instr) && value_depends_on_name(ir_address(instr)->value, axis) &&
                neighbours_opens_sector(&context->analyses, &served, instr))
                g_ptr_array_add(loads, instr);
}

static void run(PassContext *context) {
    Instr site;
    if (pass_wants_only_gains(context) || !pass_whole_function(context, &site))
        return;
    Prefetches prefetches = {.loads = g_ptr_array_new()};
    pass_own(context, prefetches.loads, (GDestroyNotify)g_ptr_array_unref);
    find_sweeps(context, prefetches.loads);
    if (!prefetches.loads->len)
        return;
    Candidate candidate = pass_candidate(context, &site, DEFAULT_KIB, 0);
    prefetches.distance = (int64_t)candidate.arguments[KIB_AHEAD] * KIB;
    if (!feature_is_available(context->function->module, FEATURE_PREFETCH) ||
        !feature_is_available(context->function->module, FEATURE_GRID_DEPTH))
        candidate.legality = REASON_OLD_PTX;
    if (pass_decide(context, &candidate, "nothing fetches ahead of the loads that sweep an array"))
        pass_schedule(context, rewrite, &prefetches, sizeof prefetches);
}

const Pass pass_prefetch_l2 = {
    .name = "prefetch-l2",
    .part_of = "cache-hints",
    .summary = "fetches into L2 what later blocks will load",
    .parameters = {{"kib", CHOICES(512, DEFAULT_KIB, MOST_KIB)}},
    .run = run,
    .spans_versions = true,
    .follows = true,
};
