// The analyses, each asked about the last instruction of a small kernel.
#include <string.h>

#include "ir/analysis/analyses.h"
#include "ir/analysis/condition.h"
#include "ir/analysis/dominators.h"
#include "ir/analysis/foldable.h"
#include "ir/analysis/liveness.h"
#include "ir/build.h"
#include "ir/verify.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"

typedef struct {
    Module *module;
    Analyses analyses;
    Instr *last; // before the ret
} Fixture;

// %t is %tid.x, %n a parameter, %x a thread's own word and %p a test of it.
static Fixture fixture_new(const char *header, const char *body) {
    g_autofree char *text = g_strconcat(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".extern .shared .b8 dynamic[]; .extern .shared .b8 also_dynamic[];\n"
        ".entry k(.param .u64 at, .param .u32 n) ",
        header,
        " {\n.reg .pred %p, %q; .reg .b32 %t, %n, %x, %a, %b, %v; .reg .b64 %at, %d;\n"
        ".shared .align 4 .b8 tile[1024]; .shared .align 4 .b8 other[64]; .local .b32 own;\n"
        "mov.u32 %t, %tid.x; ld.param.u32 %n, [n]; ld.param.u64 %at, [at];\n"
        "atom.global.add.u32 %x, [%at], 1; setp.lt.s32 %p, %x, 0;\n",
        body, "\nst.global.u32 [%at], %v; ret; }\n", NULL);
    Module *module = parse_valid("test.ptx", text);
    Function *kernel = ir_find_function(module, "k");
    return (Fixture){module, {.function = kernel}, kernel->last->last->previous};
}

static void fixture_clear(Fixture *fixture) {
    analyses_drop(&fixture->analyses);
    ir_module_free(fixture->module);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, fixture_clear)

static const Operand *stored(Fixture *fixture) {
    analyses_values(&fixture->analyses);
    return &fixture->last->operands[1];
}

static const Node *node_labelled(Fixture *fixture, const char *label) {
    FOR_EACH_BLOCK (block, fixture->analyses.function)
        if (g_strcmp0(block->label, label) == 0)
            return cfg_node(analyses_cfg(&fixture->analyses), block);
    g_error("there is no label %s", label);
}

typedef enum { VARIES, SAME_IN_WARP, SAME_IN_BLOCK } Sameness;

typedef struct {
    const char *body;
    Sameness sameness;
    const char *header;
} UniformityCase;

static const UniformityCase uniformity_cases[] = {
    {"mov.u32 %a, %ctaid.x; mad.lo.s32 %v, %a, 3, %n;", SAME_IN_BLOCK, ""},
    {"ld.global.nc.u32 %v, [%at];", SAME_IN_BLOCK, ""},
    {"bar.red.popc.u32 %v, 0, %p;", SAME_IN_BLOCK, ""},
    {"mov.u32 %v, 0; A: add.s32 %v, %v, 1; setp.lt.s32 %q, %v, %n; @%q bra A;", SAME_IN_BLOCK, ""},
    {"vote.sync.ballot.b32 %v, %p, -1;", SAME_IN_WARP, ""},
    {"shfl.sync.idx.b32 %v, %x, 0, 31, -1;", SAME_IN_WARP, ""},
    {"shfl.sync.idx.b32 %v|%q, %x, 0, 31, -1;", SAME_IN_WARP, ""},
    {"mov.u32 %a, 31; mov.u32 %b, -1; shfl.sync.idx.b32 %v|%q, %x, %n, %a, %b;", SAME_IN_WARP, ""},
    {"shfl.sync.idx.b32 %v, %x, 3, 7, 0xffffffff;", SAME_IN_WARP, ""},
    {"shfl.sync.idx.b32 %v, %x, 8, 7, -1;", VARIES, ""},
    {"shfl.sync.idx.b32 %v, %x, %n, 7, -1;", VARIES, ""},
    {"redux.sync.add.u32 %v, %x, -1;", SAME_IN_WARP, ""},
    {"match.all.sync.b32 %v|%q, %x, -1;", SAME_IN_WARP, ""},
    {"match.any.sync.b32 %v, %x, -1;", VARIES, ""},
    {"and.b32 %v, -32, %t;", SAME_IN_WARP, ".reqntid 128"},
    {"mov.u32 %a, %ctaid.x; mad.lo.s32 %a, 128, %a, %t; shr.u32 %v, %a, 5;", SAME_IN_WARP,
     ".reqntid 128"},
    {"mov.u32 %a, %ctaid.x; mad.lo.s32 %a, 48, %a, %t; shr.u32 %v, %a, 5;", VARIES, ".reqntid 48"},
    {"add.s32 %a, %t, -64; div.s32 %v, %a, 32;", VARIES, ".reqntid 128"},
    {"shr.u32 %v, %t, 5;", SAME_IN_WARP, ".reqntid 128"},
    {"mov.u32 %v, %tid.y;", SAME_IN_WARP, ".reqntid 32, 4"},
    {"shr.u32 %v, %t, 5;", VARIES, ".reqntid 48, 2"},
    {"shr.u32 %v, %t, 5;", VARIES, ".maxntid 128"},
    {"shr.u32 %v, %t, 4;", VARIES, ".reqntid 128"},
    {"add.s32 %a, %t, %n; shr.u32 %v, %a, 5;", VARIES, ".reqntid 128"},
    {"shfl.sync.idx.b32 %v, %x, 0, 0x101f, -1;", VARIES, ""},
    {"shfl.sync.idx.b32 %v, %x, %t, 31, -1;", VARIES, ""},
    {"vote.sync.ballot.b32 %v, %p, %x;", VARIES, ""},
    {"ld.local.u32 %v, [own];", VARIES, ""},
    {"mov.u32 %v, %clock;", VARIES, ""},
    {"mov.u32 %v, 0; @%p mov.u32 %v, 1;", VARIES, ""},
    {"mov.u32 %v, 0; @%p bra A; mov.u32 %v, 1; A:", VARIES, ""},
    {"mov.u32 %v, 0; A: add.s32 %v, %v, 1; setp.lt.s32 %q, %v, %t; @%q bra A;", VARIES, ""},
};

static void finds_uniformity(void **state) {
    const UniformityCase *test = *state;
    g_auto(Fixture) fixture = fixture_new(test->header, test->body);
    const Operand *value = stored(&fixture);
    assert_int_equal(uniform_operand(analyses_uniformity(&fixture.analyses, ACROSS_WARP), value),
                     test->sameness >= SAME_IN_WARP);
    assert_int_equal(uniform_operand(analyses_uniformity(&fixture.analyses, ACROSS_BLOCK), value),
                     test->sameness == SAME_IN_BLOCK);
}

typedef struct {
    const char *body; // leaves an offset into `tile` in %a
    bool in_bounds;
} BoundsCase;

#define COUNT_TO(limit) "add.s32 %b, %b, 4; setp.lt.s32 %q, %b, " #limit "; @%q bra A;"

static const BoundsCase bounds_cases[] = {
    {"and.b32 %a, %x, 1020;", true},
    {"shl.b32 %a, %t, 2;", true},
    {"shr.u32 %b, %x, 24; mul.lo.s32 %a, %b, 4;", true},
    {"rem.u32 %b, %x, 256; shl.b32 %a, %b, 2;", true},
    {"selp.b32 %a, 0, 1020, %p;", true},
    {"mov.u32 %b, 0; A: mov.u32 %a, %b;" COUNT_TO(1024), true},
    {"mov.u32 %b, 0; A: mov.u32 %a, %b;" COUNT_TO(1025), false},
    {"mov.u32 %b, 0; A: mov.u32 %a, %b; sub.s32 %b, %b, -4; mov.u32 %v, 1024;"
     "setp.gt.s32 %q, %v, %b; @%q bra A;",
     true},
    {"and.b32 %b, -256, %x; sub.s32 %b, %x, %b; shl.b32 %a, %b, 2;", true},
    {"and.b32 %b, -256, %n; sub.s32 %b, %x, %b; shl.b32 %a, %b, 2;", false},
    {"and.b32 %a, %x, 1022;", false},
    {"and.b32 %a, %x, 1024;", false},
    {"shl.b32 %b, %t, 2; add.s32 %a, %b, 4;", false},
    {"shl.b32 %b, %t, 2; add.s32 %a, %b, -4;", false},
    {"shr.s32 %b, %x, 24; mul.lo.s32 %a, %b, 4;", false},
    {"rem.s32 %b, %x, 256; shl.b32 %a, %b, 2;", false},
    {"min.s32 %b, %x, 255; shl.b32 %a, %b, 2;", false},
    {"mov.u32 %a, 2000; @%p mov.u32 %a, 0;", false},
};

static void proves_bounds(void **state) {
    const BoundsCase *test = *state;
    g_autofree char *body = g_strconcat(
        test->body, "mov.u32 %v, tile; add.s32 %v, %v, %a; ld.shared.u32 %v, [%v];", NULL);
    g_auto(Fixture) fixture = fixture_new(".maxntid 256", body);
    assert_int_equal(
        ranges_prove_in_bounds(analyses_ranges(&fixture.analyses), fixture.last->previous),
        test->in_bounds);
}

enum { NO_DISTANCE = INT32_MIN };

typedef struct {
    const char *body; // ends with two loads
    int distance;     // of the second from the first
} DistanceCase;

#define LOAD_BOTH "ld.shared.u32 %v, [%a]; ld.shared.u32 %v, [%b];"
#define LOAD_WIDE(widen)                                                                           \
    "mad.wide." widen " %d, %a, 4, %at; mad.wide." widen " %at, 4, %b, %at;"                       \
    "ld.global.u32 %v, [%d]; ld.global.u32 %v, [%at];"

static const DistanceCase distance_cases[] = {
    {"shl.b32 %a, %x, 2; add.s32 %b, 3, %x; mul.lo.s32 %b, 4, %b;" LOAD_BOTH, 12},
    {"sub.s32 %a, %n, %x; neg.s32 %b, %x; add.s32 %b, %b, %n; sub.s32 %b, %b, 8;" LOAD_BOTH, -8},
    {"mov.u32 %v, 6; mad.lo.s32 %a, %x, %v, %n; mad.lo.s32 %b, 6, %x, %n;" LOAD_BOTH, 0},
    {"neg.s32 %a, %x; not.b32 %b, %x;" LOAD_BOTH, -1},
    {"shl.b32 %a, %x, 4; or.b32 %b, %a, 12;" LOAD_BOTH, 12},
    {"shl.b32 %a, %x, 3; or.b32 %b, %a, 12;" LOAD_BOTH, NO_DISTANCE},
    {"shl.b32 %a, %x, 8; and.b32 %b, %x, 0xffffff; shl.b32 %b, %b, 8;" LOAD_BOTH, 0},
    {"shl.b32 %a, %x, 8; and.b32 %b, %x, 0x7fffff; shl.b32 %b, %b, 8;" LOAD_BOTH, NO_DISTANCE},
    {"mov.u32 %a, %x; add.s32 %x, %n, 1; add.s32 %b, %x, 4;" LOAD_BOTH, NO_DISTANCE},
    {"mov.u32 %a, %x; mov.u32 %b, %x; @%p add.s32 %b, %x, 4;" LOAD_BOTH, NO_DISTANCE},
    {"mov.u32 %b, tile; ld.shared.u32 %v, [tile+4]; ld.shared.u32 %v, [%b+24];", 20},
    {"ld.shared.u32 %v, [tile]; ld.shared.u32 %v, [other];", NO_DISTANCE},
    {"mov.u32 %a, %t; add.s32 %b, %t, 2;" LOAD_WIDE("u32"), 8},
    {"mov.u32 %a, %t; add.s32 %b, %t, -2;" LOAD_WIDE("s32"), -8},
    {"mov.u32 %a, %t; add.s32 %b, %t, -2;" LOAD_WIDE("u32"), NO_DISTANCE},
    {"mov.u32 %a, %x; add.s32 %b, %x, 2;" LOAD_WIDE("s32"), NO_DISTANCE},
    {"mov.u32 %a, %x; mov.u32 %b, %x;" LOAD_WIDE("s32"), 0},
};

static void measures_distances(void **state) {
    const DistanceCase *test = *state;
    g_auto(Fixture) fixture = fixture_new("", test->body);
    AffineScope scope = analyses_affine(&fixture.analyses);
    const Instr *second = fixture.last->previous;
    int64_t distance;
    if (!affine_address_distance(&scope, ir_address(second), ir_address(second->previous),
                                 &distance))
        distance = NO_DISTANCE;
    assert_int_equal(distance, test->distance);
}

typedef struct {
    const char *body; // steps %v
    int terms;        // negative: it is no recurrence
    int constant;
} RecurrenceCase;

static const RecurrenceCase recurrence_cases[] = {
    {"add.s32 %a, 5, %v; sub.s32 %v, %a, 2;", 0, 3},
    {"mad.lo.s32 %v, %n, 2, %v; add.s32 %v, %v, 1;", 1, 1},
    {"shl.b32 %v, %v, 1;", -1, 0},
    {"ld.global.u32 %a, [%at]; add.s32 %v, %v, %a;", -1, 0},
    {"@%p add.s32 %v, %v, 1;", -1, 0},
};

static void finds_recurrences(void **state) {
    const RecurrenceCase *test = *state;
    g_autofree char *body = g_strconcat("mov.u32 %v, %t; A: mov.u32 %b, %v;", test->body,
                                        "setp.lt.s32 %q, %v, %x; @%q bra A;", NULL);
    g_auto(Fixture) fixture = fixture_new("", body);
    AffineScope scope = analyses_affine(&fixture.analyses);
    const Value *merge = node_labelled(&fixture, "A")->block->first->operands[1].value;
    Recurrence recurrence;
    assert_int_equal(affine_recurrence(&scope, merge, &recurrence), test->terms >= 0);
    if (test->terms < 0)
        return;
    assert_int_equal(recurrence.start->instr->opcode, OP_MOV);
    assert_int_equal(recurrence.step.count, test->terms);
    assert_int_equal(recurrence.step.constant, test->constant);
}

typedef struct {
    const char *body; // ends with a writer and a load
    bool may_write;
} AliasCase;

#define INTO(array) "mov.u32 %a, " #array "; add.s32 %a, %a, %x; "

static const AliasCase alias_cases[] = {
    {"st.global.u32 [%at], 0; ld.shared.u32 %v, [%x];", false},
    {"st.global.u32 [%at], 0; ld.global.nc.u32 %v, [%at];", false},
    {INTO(other) "st.shared.u32 [%a], 0; ld.shared.u32 %v, [tile];", false},
    {"cvta.shared.u64 %d, other; st.u32 [%d], 0; ld.global.u32 %v, [%at];", false},
    {"st.global.u32 [%at], 0; ld.global.u32 %v, [%at];", true},
    {"st.u32 [%at], 0; ld.shared.u32 %v, [tile];", true},
    {"st.local.u32 [own], 0; ld.u32 %v, [%at];", true},
    {INTO(tile) "red.shared.add.u32 [%a], 1; ld.shared.u32 %v, [tile+8];", true},
    {INTO(other) "@%p mov.u32 %a, tile; st.shared.u32 [%a], 0; ld.shared.u32 %v, [tile];", true},
    {"st.shared.u32 [%x], 0; ld.shared.u32 %v, [tile];", true},
    {"st.shared.u32 [dynamic], 0; ld.shared.u32 %v, [also_dynamic];", true},
    {"unheard.of %a; ld.shared.u32 %v, [tile];", true},
};

static void tells_aliases(void **state) {
    const AliasCase *test = *state;
    g_auto(Fixture) fixture = fixture_new("", test->body);
    const Instr *load = fixture.last->previous;
    assert_int_equal(aliases_may_write(analyses_aliases(&fixture.analyses), load->previous, load),
                     test->may_write);
}

enum { VERTICES = 12 };

static unsigned reachable_without(const GArray *edges, unsigned removed) {
    unsigned reached = removed != 0;
    for (unsigned round = 0; round < VERTICES; round++)
        for (unsigned i = 0; i < edges->len; i++) {
            GraphEdge edge = g_array_index(edges, GraphEdge, i);
            if ((reached >> edge.from & 1) && edge.to != removed)
                reached |= 1U << edge.to;
        }
    return reached;
}

TEST(dominators_match_their_definition) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned graph = 0; graph < 2000; graph++) {
        g_autoptr(GArray) edges = g_array_new(false, false, sizeof(GraphEdge));
        while (edges->len < 10 + graph % 20) {
            GraphEdge edge = {.from = g_rand_int(random) % VERTICES};
            edge.to = g_rand_int(random) % VERTICES;
            g_array_append_val(edges, edge);
        }
        g_autofree unsigned *immediate = dominators_of(VERTICES, edges, 0);
        unsigned reachable = reachable_without(edges, VERTICES);
        for (unsigned a = 0; a < VERTICES; a++) {
            unsigned dominated = reachable & ~reachable_without(edges, a);
            for (unsigned b = 0; b < VERTICES; b++) {
                unsigned up = b;
                while (up != a && up != NO_DOMINATOR)
                    up = immediate[up];
                assert_int_equal(up == a && (reachable >> b & 1), dominated >> b & 1);
            }
        }
    }
}

TEST(loops_nest) {
    g_auto(Fixture) fixture =
        fixture_new("", "A: add.s32 %v, %x, 1; B: @%p bra B; C: @%p bra A; D: add.s32 %v, %v, 1;");
    const Loop *outer = node_labelled(&fixture, "A")->loop;
    const Loop *inner = node_labelled(&fixture, "B")->loop;
    assert_ptr_equal(inner->parent, outer);
    assert_true(inner->innermost && !outer->innermost);
    assert_int_equal(inner->depth, 2);
    assert_null(cfg_node(analyses_cfg(&fixture.analyses), fixture.last->block)->loop);
}

TEST(a_cycle_with_two_entries_is_no_loop) {
    g_auto(Fixture) fixture = fixture_new(
        "", "O: @%p bra B; A: add.s32 %v, %x, 1; B: @%p bra A; @%p bra O; add.s32 %v, %v, 1;");
    assert_int_equal(analyses_cfg(&fixture.analyses)->loops->len, 1);
    assert_false(node_labelled(&fixture, "O")->loop->innermost);
}

TEST(arms_meet_at_the_post_dominator) {
    g_auto(Fixture) fixture =
        fixture_new("", "bra A; A: @%p bra B; mov.u32 %v, 1; bra C; B: mov.u32 %v, 2; C:");
    assert_ptr_equal(node_labelled(&fixture, "A")->post_dominator, node_labelled(&fixture, "C"));
    assert_ptr_equal(node_labelled(&fixture, "C")->dominator, node_labelled(&fixture, "A"));
    assert_int_equal(stored(&fixture)->value->kind, VALUE_MERGE);
}

TEST(a_guarded_write_kills_nothing) {
    g_auto(Fixture) fixture = fixture_new("", "mov.u32 %v, 1; mov.u32 %v, 2; @%p mov.u32 %v, 3;");
    const Value *value = stored(&fixture)->value;
    int64_t number = 0;
    assert_false(value_constant(stored(&fixture), &number));
    assert_true(liveness_needs(value->previous->instr));
    assert_false(liveness_needs(value->previous->instr->previous));
}

TEST(a_counter_that_only_feeds_itself_is_dead) {
    g_auto(Fixture) fixture =
        fixture_new("", "mov.u32 %a, 0; mov.u32 %v, 0; A: add.s32 %a, %a, 1; @%p bra A;");
    analyses_values(&fixture.analyses);
    assert_false(liveness_needs(node_labelled(&fixture, "A")->block->first));
}

TEST(conditions_see_through_negation) {
    g_auto(Fixture) fixture =
        fixture_new("", "setp.gt.s32 %p, 7, %x; not.pred %q, %p; @%q mov.u32 %v, 1;");
    Comparison comparison;
    assert_true(condition_comparison(&stored(&fixture)->value->instr->guard, true, &comparison));
    assert_int_equal(comparison.compare, COMPARE_GE);
    assert_int_equal(comparison.right->number, 7);
}

static Folding folding(const char *body) {
    g_auto(Fixture) fixture = fixture_new("", body);
    g_autoptr(Foldable) foldable = foldable_new(analyses_values(&fixture.analyses));
    return foldable_operand(foldable, stored(&fixture));
}

TEST(only_a_whole_selp_folds_by_one_arm) {
    assert_int_equal(folding("selp.b32 %v, 3, %x, %p;"), FOLDS_ON_SOME_PATH);
    assert_int_equal(folding("selp.b32 %v, %x, 3, %p;"), FOLDS_ON_SOME_PATH);
    assert_int_equal(folding("selp.b32 %v, %x, %t, %p;"), FOLDS_NEVER);
    assert_int_equal(folding("selp.b32 %v, 3, %x;"), FOLDS_NEVER);
    assert_int_equal(folding("selp.b32 %v, %x;"), FOLDS_NEVER);
}

TEST(one_integer_factor_may_decide_a_product) {
    assert_int_equal(folding("mov.u32 %a, 3; mul.lo.u32 %v, %a, 5;"), FOLDS_ALWAYS);
    assert_int_equal(folding("mov.u32 %a, 3; mul.lo.u32 %v, %a, %x;"), FOLDS_NEVER);
    assert_int_equal(folding("selp.b32 %a, 0, %t, %p; mul.lo.u32 %v, %x, %a;"), FOLDS_ON_SOME_PATH);
    assert_int_equal(folding("selp.b32 %a, 0, %t, %p; mad.lo.u32 %v, %x, %a, %t;"), FOLDS_NEVER);
    assert_int_equal(folding("selp.b32 %a, 0, %t, %p; add.u32 %v, %x, %a;"), FOLDS_NEVER);
}

// Loops within loops, each with a counter of its own.
static Fixture counted_nests(unsigned nests, unsigned depth) {
    g_autoptr(GString) body = g_string_new(NULL);
    g_string_printf(body, ".reg .b32 %%i<%u>;\n", nests * depth);
    for (unsigned first = 0; first < nests * depth; first += depth) {
        for (unsigned i = first; i < first + depth; i++)
            g_string_append_printf(body, "mov.u32 %%i%u, 0; L%u:\n", i, i);
        for (unsigned i = first + depth; i-- > first;)
            g_string_append_printf(
                body, "add.s32 %%i%u, %%i%u, 1; setp.lt.s32 %%q, %%i%u, %%n; @%%q bra L%u;\n", i, i,
                i, i);
    }
    return fixture_new("", body->str);
}

static bool nests_fit(unsigned nests, unsigned depth, int64_t most_work) {
    g_auto(Fixture) fixture = counted_nests(nests, depth);
    return values_fit(fixture.analyses.function, analyses_cfg(&fixture.analyses), most_work);
}

// A counter has a merge at each loop round it: 200 * 200 / 2 in all, of two inputs each.
TEST(placing_merges_takes_a_few_steps_for_each) {
    enum { DEPTH = 200, MERGES = DEPTH * DEPTH / 2, NESTS = 10 };
    assert_false(nests_fit(1, DEPTH, (int64_t)2 * MERGES));
    assert_true(nests_fit(1, DEPTH, (int64_t)6 * MERGES));
    assert_true(nests_fit(NESTS, DEPTH, (int64_t)6 * MERGES * NESTS));
}

TEST(an_inner_write_reaches_every_header_round_it) {
    enum { DEPTH = 5 };
    g_auto(Fixture) fixture = counted_nests(1, DEPTH);
    const Values *values = analyses_values(&fixture.analyses);
    FOR_EACH_IN (Loop, loop, analyses_cfg(&fixture.analyses)->loops) {
        unsigned merges = 0;
        for (const Value *merge = values->merges[loop->header->index]; merge;
             merge = merge->next_merge)
            merges++;
        // Its own counter, those further in, and the predicate.
        assert_int_equal(merges, DEPTH - loop->depth + 2);
    }
}

typedef struct {
    const char *instruction;
    bool is_legal;
} CountCase;

static const CountCase count_cases[] = {
    {"add.s32 %v, %x, 1;", true},
    {"add.s32 %v, %x;", false},
    {"add.s32 %v, %x, 1, 2;", false},
    {"mov.u32 %v;", false},
    {"mov.b64 %d, {%x, %t};", true},
    {"mov.b64 %d, %x, %t;", false},
    {"setp.lt.s32 %p|%q, %x, 0;", true},
    {"setp.lt.s32 %p|%q, %x;", false},
    {"setp.lt.s32 %q, %x, 0, %p;", false},
    {"setp.lt.and.s32 %q, %x, 0, %p;", true},
    {"setp.lt.and.s32 %q, %x, 0;", false},
    {"st.global.u32 [%at];", false},
    {"ld.global.L2::cache_hint.u32 %v, [%at], %d;", true},
    {"ld.global.u32 %v, [%at], %d;", false},
    {"atom.global.cas.b32 %v, [%at], 0, 1;", true},
    {"atom.global.cas.b32 %v, [%at], 0;", false},
    {"vote.sync.any.pred %q, %p;", false},
    {"shfl.sync.idx.b32 %v, %x, 0, 31;", false},
    {"bar.sync 1, 64;", true},
    {"bar.sync;", false},
};

static void is_opaque_if_miscounted(void **state) {
    const CountCase *test = *state;
    g_auto(Fixture) fixture = fixture_new("", test->instruction);
    assert_int_equal(fixture.last->previous->opcode != OP_OPAQUE, test->is_legal);
    assert_no_failure(ir_verify(fixture.analyses.function));
}

TEST(a_miscounted_terminator_freezes_its_function) {
    g_auto(Fixture) fixture = fixture_new("", "@%p exit %x;");
    assert_true(fixture.analyses.function->frozen);
}

TEST(the_verifier_counts_what_a_pass_builds) {
    g_auto(Fixture) fixture = fixture_new("", "");
    g_autoptr(Function) copy = ir_function_copy(fixture.analyses.function);
    Builder builder = {.function = copy, .block = copy->last, .before = copy->last->last};
    BUILD_RESULT(&builder, TYPE_B32, "add.s32", operand_integer(1), operand_integer(2));
    assert_no_failure(ir_verify(copy));
    BUILD_RESULT(&builder, TYPE_B32, "add.s32", operand_integer(1));
    g_autofree char *problem = ir_verify(copy);
    assert_non_null(problem);
    assert_contains(problem, "number of operands");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dominators_match_their_definition),
        cmocka_unit_test(loops_nest),
        cmocka_unit_test(a_cycle_with_two_entries_is_no_loop),
        cmocka_unit_test(arms_meet_at_the_post_dominator),
        cmocka_unit_test(a_guarded_write_kills_nothing),
        cmocka_unit_test(a_counter_that_only_feeds_itself_is_dead),
        cmocka_unit_test(conditions_see_through_negation),
        cmocka_unit_test(only_a_whole_selp_folds_by_one_arm),
        cmocka_unit_test(one_integer_factor_may_decide_a_product),
        cmocka_unit_test(placing_merges_takes_a_few_steps_for_each),
        cmocka_unit_test(an_inner_write_reaches_every_header_round_it),
        cmocka_unit_test(a_miscounted_terminator_freezes_its_function),
        cmocka_unit_test(the_verifier_counts_what_a_pass_builds),
    };
    int failures = RUN_TABLE(finds_uniformity, uniformity_cases);
    failures += RUN_TABLE(proves_bounds, bounds_cases);
    failures += RUN_TABLE(measures_distances, distance_cases);
    failures += RUN_TABLE(finds_recurrences, recurrence_cases);
    failures += RUN_TABLE(tells_aliases, alias_cases);
    failures += RUN_TABLE(is_opaque_if_miscounted, count_cases);
    return failures + cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
