// The judge must itself be right: it must give a GPU's results and catch what it claims to.
#include <string.h>

#include "tests/support/files.h"
#include "tests/support/judge.h"
#include "tests/support/unit.h"

// %t is the thread's number, %odd its parity and %at its word of `out`, which receives %v.
static Aftermath *run(const char *body, Convergence convergence, GError **error) {
    g_autofree char *text = g_strconcat(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".func (.param .b32 y) twice(.param .b32 x) {\n"
        ".reg .b32 %a; ld.param.b32 %a, [x]; add.s32 %a, %a, %a; st.param.b32 [y], %a; ret; }\n"
        ".entry k(.param .u64 out) {\n"
        ".reg .pred %odd, %p, %q; .reg .b16 %h; .reg .b32 %t, %v, %a, %b, %unset;\n"
        ".reg .b64 %at, %d; .shared .align 16 .b8 tile[256]; .shared .b32 next;\n"
        "mov.u32 %t, %tid.x; and.b32 %a, %t, 1; setp.ne.u32 %odd, %a, 0; mov.u32 %v, 0;\n"
        "ld.param.u64 %at, [out]; mad.wide.u32 %at, %t, 4, %at;\n",
        body, "\nst.global.u32 [%at], %v; ret; }\n", NULL);
    g_autoptr(Module) module = parse_valid("test.ptx", text);
    g_autoptr(Trial) trial = trial_new(1, 64);
    trial->convergence = convergence;
    trial->max_steps = 200000;
    trial_add_buffer(trial, 64);
    return interpret(ir_find_function(module, "k"), trial, error);
}

typedef struct {
    const char *body;
    uint32_t result; // in thread 37
} Computation;

#define ONE_PLUS "0f3F800800" // its square is inexact
#define SQUARE "mul.f32 %a, " ONE_PLUS ", " ONE_PLUS "; "
#define PAIR_SQUARE "mov.b32 %a, 0x3c123c12; mov.b32 %b, 0xbc00bc00; mul.f16x2 %a, %a, %a; "
#define THREE "sub.s32 %b, %t, 34; cvt.rn.f32.s32 %b, %b; " // but not a constant
enum { FUSED = 0x3a000400, APART = 0x3a000000, THIRD = 0x3eaaaaab };

static const Computation computations[] = {
    {"shr.s32 %v, 0x80000000, 40;", UINT32_MAX},
    {"shl.b32 %v, 1, 32;", 0},
    {"mul.hi.s32 %v, -2, 0x7fffffff;", UINT32_MAX},
    {"mul.hi.u32 %v, -2, 0x7fffffff;", 0x7ffffffe},
    {"rem.s32 %v, -7, 3;", UINT32_MAX},
    {"bfe.s32 %v, 0x0f00, 8, 4;", UINT32_MAX},
    {"prmt.b32 %v, 0x33221100, 0x87665544, 0xf531;", 0xff553311},
    {"add.cc.u32 %a, -1, %t; addc.u32 %v, 5, 0;", 6},
    {"sub.cc.u32 %a, 1, %t; subc.u32 %v, 5, 0;", 4},
    {"sub.cc.u32 %a, 1, %t; addc.u32 %v, 5, 0;", 5},
    {"sub.cc.u32 %a, %t, 0; addc.u32 %v, 5, 0;", 6},
    {"sub.cc.s64 %d, -1, 2; madc.lo.u32 %v, 5, 1, 0;", 6},
    {"add.cc.u32 %a, -1, %t; subc.u32 %v, 5, 0;", 5},
    {"add.cc.u64 %d, 1, 2; subc.u64 %d, 5, 0; cvt.u32.u64 %v, %d;", 4},
    {"mad.lo.cc.u32 %a, %t, 1, 2; subc.u32 %v, 5, 0;", 4},
    {"add.cc.u32 %a, -1, %t; subc.cc.u32 %b, 0, 0; addc.u32 %v, 5, 0;", 6},
    {"{ .reg .b16 h<4>; mov.b64 {h0, h1, h2, h3}, 0x4444333322221111;"
     "mov.v4.u16 {h0, h1, h2, h3}, {h3, h2, h1, h0}; mov.b32 %v, {h0, h3}; }",
     0x11114444},
    {"mov.u32 %b, 0x70000; mov.v2.u32 {%b, %v}, {%t, %b}; add.s32 %v, %v, %b;", 0x70025},
    {"mov.u32 %a, %nsmid; mov.u32 %b, %nctaid.z; add.s32 %v, %a, %b;", 133},
    {"mov.u32 %v, %dynamic_smem_size;", 0},
    {"cvt.rzi.s32.f32 %v, 0fCF800000;", 0x80000000},
    {"cvt.rn.f16.f32 %h, 0f3F803000; cvt.u32.u16 %v, %h;", 0x3c02},
    {"mov.b16 %h, 0x8001; cvt.f32.f16 %v, %h;", 0xb3800000},
    {"add.rp.f32 %v, 0f3F800000, 0f00000001;", 0x3f800001},
    {"add.ftz.f32 %v, 0f00000001, 0f00000001;", 0},
    {"setp.neu.f32 %p, 0f7FC00000, 0f7FC00000; selp.u32 %v, 1, 2, %p;", 1},
    {"setp.lt.and.s32 %p|%q, 1, 0, %odd; selp.u32 %v, 1, 2, %q;", 1},
    {"shfl.sync.bfly.b32 %v, %t, 3, 31, -1;", 38},
    {"shfl.sync.up.b32 %v, %t, 6, 0, -1;", 37},
    {"vote.sync.ballot.b32 %v, !%odd, -1;", 0x55555555},
    {"bar.red.popc.u32 %v, 0, %odd;", 32},
    {"@%odd bra A; bra B; B: activemask.b32 %v; bra C; A: bra B; C:", UINT32_MAX},
    {"{ .param .b32 x; .param .b32 y; st.param.b32 [x], %t; call (y), twice, (x);"
     "ld.param.b32 %v, [y]; }",
     74},
    {"L: .branchtargets A, B; brx.idx %a, L; A: add.s32 %v, %v, 1; B: add.s32 %v, %v, 2;", 2},
    {"selp.b32 %v, 9, %unset, 1;", 9},
    {"setp.eq.u32 %p, %unset, 0; setp.lt.u32 %q, %t, 0; and.pred %p, %p, %q; @%p mov.u32 %v, 1;",
     0},
    {"@%p bra A; add.s32 %v, %v, 3; bra B; A: mov.u32 %v, 3; B:", 3},
    {"div.u32 %b, 6, %a; @%odd mov.u32 %v, %b;", 6},
    {SQUARE "sub.f32 %v, %a, 0f3F800000;", FUSED},
    {SQUARE "neg.f32 %b, %a; @%odd sub.f32 %v, 0fBF800000, %b;", FUSED},
    {SQUARE "sub.rn.f32 %v, %a, 0f3F800000;", APART},
    {SQUARE "@!%odd bra A; sub.f32 %v, %a, 0f3F800000; A:", APART},
    {SQUARE "@%odd st.shared.u32 [next], 0; sub.f32 %v, %a, 0f3F800000;", APART},
    {SQUARE "sub.f32 %v, %a, 0f3F800000; st.shared.u32 [next], %a;", APART},
    {SQUARE "mov.b32 %b, 0f3F800000; mul.rn.f32 %a, %a, %b; sub.f32 %v, %a, 0f3F800000;", FUSED},
    {SQUARE "selp.b32 %b, 0f3F800000, %t, %odd; mul.rn.f32 %a, %a, %b; sub.f32 %v, %a, 0f3F800000;",
     APART},
    {SQUARE "setp.eq.u32 %p, 1, 0; sub.f32 %v, %a, 0f3F800000; @%p st.shared.u32 [next], %a;",
     FUSED},
    {SQUARE "setp.eq.u32 %p, 1, 0; selp.b32 %a, %t, %a, %p; sub.f32 %v, %a, 0f3F800000;", FUSED},
    {"cvt.rn.f16x2.f32 %v, 0f3F800000, 0fC0000000;", 0x3c00c000},
    {"cvt.rn.bf16x2.f32 %a, 0f3FC00000, 0fC0000000; mul.rn.bf16x2 %v, %a, %a;", 0x40104080},
    {PAIR_SQUARE "add.f16x2 %v, %a, %b;", 0x288a288a},
    {PAIR_SQUARE "add.f16x2 %v, %a, %b; st.shared.u32 [next], %a;", 0x28802880},
    {THREE "div.approx.f32 %a, 0f40400000, %b; sub.f32 %v, %a, 0f3F800000;", 0x33000000},
    {THREE "div.approx.f32 %a, 0f40400000, %b; sub.rn.f32 %v, %a, 0f3F800000;", 0},
    {"tanh.approx.f32 %v, 0f3F800000;", 0x3f42f7d6},
    {THREE "rcp.approx.f32 %v, %b;", THIRD},
    {"mov.b32 %b, 0f40400000; @!%odd mov.b32 %b, %t; rcp.approx.f32 %v, %b;", THIRD},
    {"mov.u32 %a, 3; cvt.rn.f32.u32 %b, %a; rcp.approx.f32 %v, %b;", THIRD ^ 1},
    {"mov.b32 %b, 0f40400000; setp.eq.u32 %p, 1, 1; @%p bra A; mov.b32 %b, %t;"
     "A: rcp.approx.f32 %v, %b;",
     THIRD ^ 1},
};

static void computes(void **state) {
    const Computation *computation = *state;
    g_autoptr(GError) error = NULL;
    g_autoptr(Aftermath) aftermath = run(computation->body, LANES_CONVERGE, &error);
    assert_string_equal(error ? error->message : "", "");
    const uint32_t *out = g_bytes_get_data(aftermath->buffers->pdata[0], NULL);
    assert_int_equal(out[37], computation->result);
}

typedef struct {
    const char *body;
    Fault fault;
} Mistake;

#define LOAD_TILE "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%b}, [tile];"

static const Mistake mistakes[] = {
    {"ld.global.u32 %a, [%at+4];", FAULT_ADDRESS},
    {"ld.shared.u32 %a, [tile+256];", FAULT_ADDRESS},
    {"ld.shared.u32 %a, [tile+2];", FAULT_ADDRESS},
    {"ld.shared.u32 %a, [%at];", FAULT_ADDRESS},
    {"L: .branchtargets A; brx.idx %a, L; A:", FAULT_ADDRESS},
    {"@%odd bra.uni A; A:", FAULT_DIVERGENT},
    {"@%odd bar.sync 0;", FAULT_DIVERGENT},
    {"@%odd " LOAD_TILE, FAULT_DIVERGENT},
    {"@%odd bra A; " LOAD_TILE " A:", FAULT_DIVERGENT},
    {"setp.lt.u32 %p, %t, 32; @%p bra A; bar.sync 0; bra B; A: bar.sync 0; B:", FAULT_DIVERGENT},
    {"vote.sync.any.pred %p, %odd, 1;", FAULT_DIVERGENT},
    {"@%odd bra A; vote.sync.any.pred %p, %odd, -1; A: bar.warp.sync -1;", FAULT_DEADLOCK},
    {"add.s32 %v, %unset, 1;", FAULT_UNSET},
    {"@%odd mov.u32 %b, 1; mov.u32 %v, %b;", FAULT_UNSET},
    {"@%p bra A; mov.u32 %v, 1; A:", FAULT_UNSET},
    {"and.b32 %a, %unset, 4; mov.u32 %b, tile; add.s32 %a, %a, %b; st.shared.u32 [%a], 0;",
     FAULT_UNSET},
    {"@%p mov.u32 %v, 1;", FAULT_UNSET},
    {"ld.global.u32 %a, [%d];", FAULT_UNSET},
    {"ld.shared.u32 %v, [tile];", FAULT_UNSET},
    {"st.shared.u32 [next], %unset; ld.shared.u32 %v, [next];", FAULT_UNSET},
    {"div.u32 %v, 6, %a;", FAULT_UNSET},
    {"cp.async.ca.shared.global [next], [%at], 4; ld.shared.u32 %v, [next];", FAULT_UNSET},
    {"A: bra A;", FAULT_ENDLESS},
    {"@%odd trap;", FAULT_TRAP},
    {"{ .reg .v2 .b16 pair; mov.v2.b16 pair, {1, 2}; }", FAULT_UNSUPPORTED},
    {"add.unheard_of.s32 %v, 1, 2;", FAULT_UNSUPPORTED},
};

static void catches(void **state) {
    const Mistake *mistake = *state;
    g_autoptr(GError) error = NULL;
    assert_null(run(mistake->body, LANES_CONVERGE, &error));
    assert_int_equal(error->code, mistake->fault);
}

static void assert_differ(const char *first, Convergence convergence, const char *second) {
    g_autoptr(Aftermath) expected = run(first, LANES_CONVERGE, NULL);
    g_autoptr(Aftermath) actual = run(second, convergence, NULL);
    g_autofree char *difference = aftermath_difference(expected, actual);
    assert_non_null(difference);
}

TEST(lanes_can_stay_apart) {
    const char *body = "@%odd bra A; add.s32 %a, %a, 1; A: activemask.b32 %v;";
    assert_differ(body, LANES_STAY_APART, body);
}

TEST(an_extra_volatile_load_shows) {
    assert_differ("@%odd ld.volatile.global.u32 %a, [%at];", LANES_CONVERGE,
                  "ld.volatile.global.u32 %a, [%at];");
}

#define CLEARED "st.shared.u32 [next], 0; st.shared.u32 [tile], 0; bar.sync 0; "
#define LOCK CLEARED "A: atom.shared.cas.b32 %a, [next], 0, 1; setp.ne.u32 %p, %a, 0; @%p bra A; "
#define COUNT "ld.shared.u32 %b, [tile]; add.s32 %b, %b, 1; st.shared.u32 [tile], %b; "
#define UNLOCK "atom.shared.exch.b32 %a, [next], 0; "
#define TOTAL "bar.sync 0; ld.shared.u32 %v, [tile];"
#define PASS_ON "add.s32 %a, %t, 1; st.volatile.shared.u32 [next], %a; "
#define AWAIT_TURN                                                                                 \
    CLEARED "A: ld.volatile.shared.u32 %a, [next]; setp.ne.u32 %p, %a, %t; @%p bra A; "

// Each lets all 64 threads count, one at a time.
static const char *const waits[] = {
    LOCK COUNT UNLOCK TOTAL,
    CLEARED "A: atom.shared.exch.b32 %a, [next], 1; setp.ne.u32 %p, %a, 0; @%p bra B; " COUNT UNLOCK
            "B: @%p bra A; " TOTAL,
    CLEARED
    "A: ld.volatile.shared.u32 %a, [next]; setp.ne.u32 %p, %a, 0; @%p bra A; "
    "atom.shared.cas.b32 %a, [next], 0, 1; setp.ne.u32 %p, %a, 0; @%p bra A; " COUNT UNLOCK TOTAL,
    AWAIT_TURN COUNT PASS_ON TOTAL,
};

static void ends_alike_in_any_schedule(void **state) {
    const char *body = *(const char **)*state;
    g_autoptr(Aftermath) together = run(body, LANES_CONVERGE, NULL);
    g_autoptr(Aftermath) apart = run(body, LANES_STAY_APART, NULL);
    assert_non_null(together);
    assert_non_null(apart);
    assert_no_failure(aftermath_difference(together, apart));
    const uint32_t *out = g_bytes_get_data(together->buffers->pdata[0], NULL);
    assert_int_equal(out[37], 64);
}

typedef struct {
    const char *body, *culprit;
} Deadlock;

static const Deadlock deadlocks[] = {
    {LOCK "vote.sync.all.pred %q, %odd, -1; " UNLOCK TOTAL, "vote"},
    {LOCK "bar.sync 1; " UNLOCK, "bar.sync"},
    {AWAIT_TURN "shfl.sync.idx.b32 %v, %t, 0, 31, -1; " PASS_ON, "shfl"},
    {CLEARED
     "A: atom.shared.cas.b32 %a, [next], 0, 1; add.s32 %v, %v, 1; setp.ne.u32 %p, %a, 0;"
     "setp.lt.and.u32 %p, %v, 20000, %p; @%p bra A; vote.sync.all.pred %q, %odd, -1; " UNLOCK,
     "vote"},
};

static void names_the_collective_that_deadlocks(void **state) {
    const Deadlock *deadlock = *state;
    for (Convergence convergence = LANES_CONVERGE; convergence <= LANES_STAY_APART; convergence++) {
        g_autoptr(GError) error = NULL;
        assert_null(run(deadlock->body, convergence, &error));
        assert_int_equal(error->code, FAULT_DEADLOCK);
        assert_contains(error->message, deadlock->culprit);
    }
}

TEST(a_repeated_load_of_an_unshared_word_shows) {
    assert_differ("ld.volatile.global.u32 %a, [%at];", LANES_CONVERGE,
                  "ld.volatile.global.u32 %a, [%at]; ld.volatile.global.u32 %a, [%at];");
}

TEST(a_dropped_wait_shows) {
#define POST CLEARED "st.volatile.shared.u32 [next], 1; st.volatile.shared.u32 [tile], 1; "
    assert_differ(POST "ld.volatile.shared.u32 %a, [next];", LANES_CONVERGE, POST);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_can_stay_apart),
        cmocka_unit_test(an_extra_volatile_load_shows),
        cmocka_unit_test(a_repeated_load_of_an_unshared_word_shows),
        cmocka_unit_test(a_dropped_wait_shows),
    };
    int failures = RUN_TABLE(computes, computations);
    failures += RUN_TABLE(catches, mistakes);
    failures += RUN_TABLE(ends_alike_in_any_schedule, waits);
    failures += RUN_TABLE(names_the_collective_that_deadlocks, deadlocks);
    return failures + cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
