#include "passes/framework/guess.h"

#include "ir/analysis/patterns.h"
#include "ir/transform/cleanup.h"
#include "passes/framework/pass.h"

enum { WIDEST_LOAD = 16, MOST_LANES = 4 };
// A kernel with so many loads is long enough not to feel the test.
enum { LEAST_SAVED_LOADS = 6 };
enum { LONGEST_RUN = 64, MERGE_STEPS = 1 << 18 };

// Loads that one vector could replace, if the first is aligned.
typedef struct {
    const Instr *first;
    unsigned lanes;
} Vector;

// ptxas merges words and double words, and merge-accesses bytes.
static bool is_scalar_load(const Instr *instr) {
    return instr->opcode == OP_LD && instr->mnemonic->space == SPACE_GLOBAL &&
           !(instr->mnemonic->modifiers & ~MOD_NC) && instr->mnemonic->vector == 1 &&
           access_bytes(instr) != 2 && access_bytes(instr) < WIDEST_LOAD && !ir_is_guarded(instr) &&
           ir_address(instr)->kind == OPERAND_REGISTER;
}

// Whether that lane is loaded on one side of `first`, with no store in between.
static bool finds_lane(const Instr *first, unsigned lane, bool looks_back) {
    const Operand *start = ir_address(first);
    const Instr *instr = first;
    for (unsigned step = 0; step < LONGEST_RUN; step++) {
        instr = looks_back ? instr->previous : instr->next;
        if (!instr ||
            ((instr->effects & (EFFECT_WRITES | EFFECT_ORDERS)) && !access_is_read_only(first)))
            return false;
        if (instr->mnemonic == first->mnemonic && is_scalar_load(instr) &&
            ir_address(instr)->reg == start->reg &&
            ir_address(instr)->number == start->number + (int64_t)lane * access_bytes(first))
            return true;
    }
    return false;
}

static GArray *find_vectors(const Function *kernel) {
    GArray *vectors = g_array_new(false, false, sizeof(Vector));
    FOR_EACH_BLOCK (block, kernel)
        FOR_EACH_INSTR (instr, block) {
            if (!is_scalar_load(instr))
                continue;
            Vector vector = {instr, MIN(MOST_LANES, WIDEST_LOAD / access_bytes(instr))};
            unsigned lane = 1;
            while (lane < vector.lanes &&
                   (finds_lane(instr, lane, false) || finds_lane(instr, lane, true)))
                lane++;
            if (lane == vector.lanes)
                g_array_append_val(vectors, vector);
        }
    return vectors;
}

// A warp that reads one address is served in one step, so there a vector saves next to nothing.
static void keep_scattered(GArray *vectors, Analyses *analyses) {
    analyses_values(analyses);
    for (unsigned i = vectors->len; i--;)
        if (!value_depends_on_lane(ir_address(g_array_index(vectors, Vector, i).first)))
            g_array_remove_index(vectors, i);
}

static unsigned count_saved(const GArray *vectors) {
    unsigned saved = 0;
    for (unsigned i = 0; i < vectors->len; i++)
        saved += g_array_index(vectors, Vector, i).lanes - 1;
    return saved;
}

// That the arguments are aligned through which the vectors are read.
static LaunchVersion alignment_of(const GArray *vectors, Analyses *analyses) {
    g_autofree Pattern *patterns = patterns_find(analyses, (KnownLaunch){0});
    LaunchVersion version = {0};
    for (unsigned i = 0; i < vectors->len; i++) {
        Pattern address = pattern_of(patterns, ir_address(g_array_index(vectors, Vector, i).first));
        bool is_new = address.base_kind == BASE_POINTER;
        FOR_EACH_LAUNCH_FACT (fact, &version)
            is_new &= !quantity_equal(&fact->quantity, &address.base);
        if (is_new)
            launch_version_add(&version,
                               (LaunchFact){address.base, RELATION_MULTIPLE, WIDEST_LOAD, 0});
    }
    return version;
}

// Keeps the vectors that are aligned if the facts hold.
static void keep_aligned(GArray *vectors, Analyses *analyses, const LaunchVersion *version) {
    analyses_drop(analyses);
    analyses->function->versions = version;
    FOR_EACH_BLOCK (block, analyses->function)
        FOR_EACH_INSTR (instr, block)
            instr->version = 1;
    const Ranges *ranges = analyses_ranges(analyses);
    for (unsigned i = vectors->len; i--;) {
        Vector vector = g_array_index(vectors, Vector, i);
        Range range = range_of_address(ranges, ir_address(vector.first));
        if (range.base ||
            range.zeros + 1 < g_bit_storage(vector.lanes * access_bytes(vector.first)))
            g_array_remove_index(vectors, i);
    }
}

Plan *guess_plan(const Function *kernel) {
    g_autoptr(GArray) likely = find_vectors(kernel);
    if (!kernel->is_kernel || kernel->frozen || count_saved(likely) < LEAST_SAVED_LOADS)
        return NULL;
    g_autoptr(Function) copy = ir_function_copy(kernel);
    g_auto(Analyses) analyses = {.function = copy};
    if (!values_fit(copy, analyses_cfg(&analyses), MERGE_STEPS))
        return NULL;
    cleanup(&analyses);
    g_autoptr(GArray) vectors = find_vectors(copy);
    keep_scattered(vectors, &analyses);
    LaunchVersion version = alignment_of(vectors, &analyses);
    keep_aligned(vectors, &analyses, &version);
    if (count_saved(vectors) < LEAST_SAVED_LOADS)
        return NULL;
    LaunchVersion needed = alignment_of(vectors, &analyses);
    if (!needed.count)
        return NULL;
    Plan *plan = plan_new(ELSEWHERE_IF_IT_PAYS);
    g_array_append_val(plan->versions, needed);
    g_array_append_vals(plan->versions, &(LaunchVersion){0}, 1);
    plan_add(plan, (Step){.pass = &pass_specialize_launch, .site = EVERY_SITE});
    return plan;
}
