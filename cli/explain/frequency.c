#include "cli/explain/frequency.h"

#include <math.h>
#include <string.h>

#include "ir/analysis/floats.h"
#include "ir/analysis/traits.h"
#include "passes/cost/scenario.h"

enum { OUTER_TRIPS = 4, RETRIES = 2, NEAR_AN_EDGE = 64, LEAST_ARM_SLOTS = 8 };
// Floats beyond this are for the slow paths of the maths library.
#define HUGE_FLOAT 1e5
#define MOST_RUNS 1e30

typedef struct {
    Analyses *analyses;
    const Script *script;
    const KernelProfile *profile;
    Frequency *frequencies;
    double *diverged;     // by Node.index: the runs in which its branch parts the lanes
    double *slots_before; // by Node.enter
} Flow;

// Whether a predicate with this value says that a number is huge: a float, or the operands of a
// 64-bit division, which nvcc does in 32 bits where they fit.
static bool says_huge(const Operand *predicate, bool sense) {
    Comparison test;
    int64_t limit, mask;
    if (condition_comparison(predicate, sense, &test)) {
        const Instr *masking =
            test.left->kind == OPERAND_REGISTER ? value_made_by(test.left->value, OP_AND) : NULL;
        return test.compare == COMPARE_NE && value_constant(test.right, &limit) && !limit &&
               masking && value_constant(&masking->operands[2], &mask) &&
               mask == ~(int64_t)UINT32_MAX;
    }
    const Instr *setp = value_made_by(condition_root(predicate, &sense), OP_SETP);
    if (!setp || setp->operand_count != 3 || !type_is_float(setp->mnemonic->type) ||
        !(float_constant(&setp->operands[2]) >= HUGE_FLOAT))
        return false;
    static const char *const below[] = {"lt", "ltu", "le", "leu", "ne", "neu"};
    for (size_t i = 0; i < G_N_ELEMENTS(below); i++)
        if (mnemonic_has(setp->mnemonic, below[i]))
            return !sense;
    return sense;
}

// Whether it says that a number that runs over the whole grid is near a constant, as at an edge.
static bool says_edge(Analyses *analyses, const Operand *predicate, bool sense) {
    Comparison test;
    int64_t limit;
    if (!condition_comparison(predicate, sense, &test) || test.left->kind != OPERAND_REGISTER ||
        !value_constant(test.right, &limit) || limit < 0 || limit > NEAR_AN_EDGE)
        return false;
    Range range = range_of(analyses_ranges(analyses), test.left, type_bits(test.type));
    return (test.compare == COMPARE_LT || test.compare == COMPARE_LE ||
            test.compare == COMPARE_EQ) &&
           (!range.known || range.max / NEAR_AN_EDGE > NEAR_AN_EDGE) &&
           value_depends_on_name(test.left->value, "%ctaid") && !value_depends_on_load(test.left);
}

static bool is_rare_side(const Flow *flow, const Block *block, bool taken) {
    const Block *side = taken ? block->taken : block->fallthrough;
    if (cfg_node(flow->analyses->cfg, side)->predecessor_count == 1)
        FOR_EACH_INSTR (instr, side)
            if (side->rare || instr->opcode == OP_TRAP ||
                (instr->opcode == OP_CALL &&
                 traits_call_reports(flow->analyses->function->module, instr)))
                return true;
    return says_huge(&block->last->guard, taken);
}

static bool is_long_arm(const Flow *flow, const Block *side) {
    const Node *node = cfg_node(flow->analyses->cfg, side);
    return node->predecessor_count == 1 &&
           flow->slots_before[node->leave] - flow->slots_before[node->enter] >= LEAST_ARM_SLOTS;
}

// Without counts, only a choice between two pieces of work is taken to part lanes.
static bool seems_to_diverge(const Flow *flow, const Node *node) {
    const Block *block = node->block;
    if (!block->taken || !block->fallthrough)
        return false;
    const Cue *cue = script_cue(flow->script, block->last->ordinal);
    return (cue->kind == CUE_FLAG || cue->kind == CUE_FORK) &&
           (!cue->is_ordering || value_depends_on_load(&block->last->guard)) &&
           is_long_arm(flow, block->taken) && is_long_arm(flow, block->fallthrough) &&
           !is_rare_side(flow, block, true) && !is_rare_side(flow, block, false) &&
           !uniform_branch(analyses_uniformity(flow->analyses, ACROSS_USUAL_WARP), node);
}

static const ScriptLoop *loop_described(const Flow *flow, const Loop *loop) {
    return script_loop(flow->script, loop->header->block->trips[0].loop);
}

// A loop of one block round a compare-and-swap.
static bool retries(const Loop *loop) {
    if (loop->nodes->len == 1)
        FOR_EACH_INSTR (instr, loop->header->block)
            if (instr->opcode == OP_ATOM && mnemonic_has(instr->mnemonic, "cas"))
                return true;
    return false;
}

static double guess_trips(const Flow *flow, const Loop *loop) {
    const ScriptLoop *described = loop_described(flow, loop);
    unsigned usual = described->height ? OUTER_TRIPS : retries(loop) ? RETRIES : SCENARIO_LONG_LOOP;
    unsigned most = described->most_trips;
    return !most ? usual : described->trips_are_fixed ? most : MIN(most, usual);
}

// The share of a block's runs that go on to `next`.
static double guess_odds(const Flow *flow, const Node *node, const Node *next) {
    const Block *block = node->block;
    if (block->table)
        return 1.0 / block->table_size;
    if (!block->taken || !block->fallthrough)
        return 1;
    const Cue *cue = script_cue(flow->script, block->last->ordinal);
    bool taken = next->block == block->taken, enters = taken == cue->enters_taken;
    if (cue->kind == CUE_END)
        return enters ? 1 : 1 / guess_trips(flow, node->loop);
    if (cue->kind == CUE_EARLY_EXIT)
        return enters;
    if (is_rare_side(flow, block, taken) != is_rare_side(flow, block, !taken))
        return is_rare_side(flow, block, !taken);
    // The script takes any loop to be the kernel's work, but this one may be for its last elements.
    if (cue->kind == CUE_PASSAGE && is_long_arm(flow, block->taken) &&
        is_long_arm(flow, block->fallthrough) &&
        says_edge(flow->analyses, &block->last->guard, cue->enters_taken))
        return !enters;
    if (cue->kind == CUE_BOUNDS || cue->kind == CUE_PASSAGE)
        return enters;
    // Half of the warps then run both sides.
    return flow->diverged[node->index] > 0 ? 0.75 : 0.5;
}

// The nearest dominator that is in no loop but those round `node`.
static const Node *outer_dominator(const Node *node) {
    const Node *above = node->dominator;
    while (above && above->loop && !cfg_loop_holds(above->loop, node))
        above = above->loop->header->dominator;
    return above;
}

static bool is_header(const Node *node) {
    return node->loop && node->loop->header == node;
}

static double guess_runs(const Flow *flow, const Node *node) {
    const Node *above = outer_dominator(node);
    if (!above)
        return 1;
    double runs = 0;
    for (unsigned p = 0; p < node->predecessor_count; p++) {
        const Node *from = node->predecessors[p];
        if (from < node)
            runs += flow->frequencies[from->index].runs * guess_odds(flow, from, node);
    }
    // Lanes that have parted meet again.
    runs = MIN(runs, flow->frequencies[above->index].runs);
    return is_header(node) ? MIN(runs * guess_trips(flow, node->loop), MOST_RUNS) : runs;
}

static double per_warp(const Flow *flow, uint64_t count) {
    return (double)count / (double)kernel_profile_warps(flow->profile, 0);
}

static double counted_divergence(const Flow *flow, uint32_t site) {
    const BranchCount *count = branch_count_at(flow->profile->branches, site);
    return count ? per_warp(flow, count->diverged) : 0;
}

static void note_split(Frequency *frequency, const Instr *branch, double diverged) {
    double partial = frequency->runs > 0 ? MIN(diverged / frequency->runs, 1) : 0;
    if (partial > frequency->partial) {
        frequency->partial = partial;
        frequency->splitter = branch;
    }
}

static void find_splits(const Flow *flow, const Node *node) {
    Frequency *frequency = &flow->frequencies[node->index];
    const Node *above = outer_dominator(node);
    if (!above)
        return;
    frequency->partial = flow->frequencies[above->index].partial;
    frequency->splitter = flow->frequencies[above->index].splitter;
    if (node->predecessor_count == 1 && node->predecessors[0] == above)
        note_split(frequency, above->block->last, flow->diverged[above->index]);
    if (!is_header(node) || !flow->profile)
        return;
    // Each exit that only some lanes take is followed by a trip without them.
    FOR_EACH_IN (Node, member, node->loop->nodes) {
        const Instr *branch = member->block->taken ? member->block->last : NULL;
        CueKind kind = branch ? script_cue(flow->script, branch->ordinal)->kind : CUE_NONE;
        if (kind == CUE_END || kind == CUE_EARLY_EXIT)
            note_split(frequency, branch, counted_divergence(flow, branch->ordinal));
    }
}

static double *sum_slots(const Sketch *sketch) {
    double *before = g_new0(double, sketch->cfg->count + 1);
    for (unsigned i = 0; i < sketch->cfg->count; i++) {
        Piece piece = sketch->pieces[sketch->cfg->preorder[i]->index];
        before[i + 1] = before[i];
        for (unsigned task = piece.first; task < piece.first + piece.count; task++)
            before[i + 1] += sketch_task(sketch, task)->work.slots;
    }
    return before;
}

Frequency *frequencies_find(Analyses *analyses, const Script *script, const Sketch *sketch,
                            const KernelProfile *profile) {
    const Cfg *cfg = sketch->cfg;
    g_autofree double *diverged = g_new0(double, cfg->count);
    g_autofree double *slots_before = sum_slots(sketch);
    const Flow flow = {analyses, script,      profile, g_new0(Frequency, cfg->count),
                       diverged, slots_before};
    for (const Node *node = cfg->nodes; node < cfg->nodes + cfg->count; node++) {
        const Block *block = node->block;
        double runs = profile && block->first
                          ? per_warp(&flow, kernel_profile_warps(profile, block->first->ordinal))
                          : guess_runs(&flow, node);
        flow.frequencies[node->index].runs = runs;
        if (profile && block->taken)
            diverged[node->index] = counted_divergence(&flow, block->last->ordinal);
        else if (!profile && seems_to_diverge(&flow, node))
            diverged[node->index] = runs / 2;
        find_splits(&flow, node);
    }
    return flow.frequencies;
}
