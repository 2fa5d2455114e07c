// Which versions the tuner is given to try.
#include "runtime/tune/versions.h"
#include "runtime/tune/weakening.h"

#include <string.h>

#include "tests/support/files.h"
#include "tests/support/unit.h"

enum { OUT, MASK, COUNT, STEP, SEED, SHAPE, PARAMETERS };

// `step` decides a branch, and `seed` a division, but only through a hash.
static const char text[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n.const .align 4 .u32 sizes[2];\n"
    ".entry k(.param .u64 out, .param .u64 mask, .param .u32 count, .param .u32 step,\n"
    "         .param .u32 seed, .param .align 4 .b8 shape[8]) {\n"
    ".reg .pred %p; .reg .b32 %i, %r<8>; .reg .b64 %d<3>;\n"
    "ld.param.u64 %d0, [out]; cvta.to.global.u64 %d0, %d0;\n"
    "ld.param.u64 %d1, [mask]; setp.eq.u64 %p, %d1, 0; @%p bra GO; ld.u32 %r0, [%d1];\n"
    "st.global.u32 [%d0], %r0;\nGO:\n"
    "ld.param.u32 %r1, [step]; setp.eq.u32 %p, %r1, 0; @%p bra DONE;\n"
    "ld.param.u32 %r2, [seed]; ld.param.u32 %r3, [count]; ld.param.u32 %r4, [shape+4];\n"
    "ld.const.u32 %r6, [sizes+4]; mov.u32 %i, %tid.x; mov.u32 %r7, %ntid.x;\nTOP:\n"
    "xor.b32 %r5, %r2, %i; rem.u32 %r5, %r5, %r4; mad.wide.u32 %d2, %i, %r6, %d0;\n"
    "st.global.u32 [%d2], %r5; add.u32 %i, %i, %r7; setp.lt.u32 %p, %i, %r3; @%p bra TOP;\n"
    "DONE:\nret;\n}\n";

#define ADDRESS 0x7f0000001000

static GPtrArray *arguments_of(const uint64_t *values) {
    GPtrArray *arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (unsigned i = 0; i < PARAMETERS; i++)
        g_ptr_array_add(arguments, g_byte_array_append(g_byte_array_new(),
                                                       (const guint8 *)&values[i], sizeof *values));
    return arguments;
}

static bool read_sizes(G_GNUC_UNUSED void *data, const char *variable, unsigned offset,
                       unsigned bytes, void *to) {
    memcpy(to, (const char *)(const uint32_t[]){5, 12} + offset, bytes);
    return g_str_equal(variable, "sizes");
}

static char *described(const GPtrArray *plans) {
    GString *all = g_string_new(NULL);
    FOR_EACH_IN (Plan, plan, plans) {
        g_autofree char *words = plan_describe(plan);
        g_string_append_printf(all, "%s\n", words);
    }
    return g_string_free(all, false);
}

static GPtrArray *proposed_for(const SeenLaunch *seen, unsigned count) {
    g_autoptr(Module) module = parse_valid("a.ptx", text);
    return versions_propose(module->functions->pdata[0], seen, count);
}

TEST(only_what_decides_something_and_stays_is_proposed) {
    g_autoptr(GPtrArray) arguments =
        arguments_of((uint64_t[]){ADDRESS, ADDRESS, 768, 17, 1234, (uint64_t)64 << 32 | 9});
    g_autoptr(GPtrArray) varying = arguments_of((uint64_t[PARAMETERS]){[OUT] = 0xff00, [STEP] = 1});
    SeenLaunch seen = {{40, 1, 1}, {256, 1, 1}, arguments, varying, read_sizes, NULL, 1};
    g_autoptr(GPtrArray) plans = proposed_for(&seen, 1);
    g_autofree char *found = described(plans);
    assert_string_equal(found, "[p0%16=0,p1!=0,p2=768,p5+4=64,sizes+4=12,block.x=256]\n"
                               "[p1!=0,p2=768,p5+4=64,sizes+4=12,block.x=256]\n"
                               "[p0%16=0,p1!=0,p2%16=0,p5+4=2^k,sizes+4%4=0,block.x=256]\n"
                               "[block.x=256]\n"
                               "[]\n");
}

TEST(each_heavy_shape_gets_a_version) {
    g_autoptr(GPtrArray) small = arguments_of((uint64_t[]){ADDRESS + 4, 0, 7, 1, 1, 0});
    g_autoptr(GPtrArray) large = arguments_of((uint64_t[]){ADDRESS + 8, 0, 9, 1, 2, 0});
    const SeenLaunch seen[] = {
        {{1, 1, 1}, {32, 1, 1}, small, .weight = 40},
        {{1, 1, 1}, {64, 1, 1}, large, .weight = 30},
        {{2, 1, 1}, {64, 1, 1}, large, .weight = 29},
        {{1, 1, 1}, {96, 1, 1}, large, .weight = 1},
    };
    g_autoptr(GPtrArray) plans = proposed_for(seen, G_N_ELEMENTS(seen));
    g_autofree char *found = plan_describe(plans->pdata[0]);
    assert_string_equal(found, "[p0%8=0,p1=0,p3=1,p2=9,p5+4=0,block.x=64] "
                               "[p1=0,p3=1,p2=7,p5+4=0,block.x=32]");
}

TEST(no_launch_gives_no_plan) {
    g_autoptr(GPtrArray) plans = proposed_for(NULL, 0);
    assert_int_equal(plans->len, 0);
}

static void add_version(Plan *plan, int64_t count) {
    LaunchVersion version = {2,
                             {{{SOURCE_PARAMETER, COUNT, .bytes = 4}, RELATION_EQUALS, count, 0},
                              {{SOURCE_PARAMETER, OUT, .bytes = 8}, RELATION_MULTIPLE, 16, 0}}};
    g_array_append_val(plan->versions, version);
}

TEST(versions_that_become_alike_are_joined) {
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    add_version(plan, 768);
    add_version(plan, 64);
    for (unsigned version = 1; version <= 2; version++)
        plan_add(plan, (Step){.pass = pass_named("if-convert"), .site = 7, .version = version});
    g_autoptr(GPtrArray) plans = versions_weaken(plan);
    g_autofree char *found = described(plans);
    assert_string_equal(
        found, "[p0%16=0] if-convert#1@7\n"
               "[p2=768] [p2=64] if-convert#1@7 if-convert#2@7\n"
               "[p2%16=0,p0%16=0] if-convert#1@7\n"
               "[p2=768,p0%8=0] [p2=64,p0%8=0] if-convert#1@7 if-convert#2@7\n"
               "[p2=768,p0%16=0] [p2=2^k,p0%16=0] if-convert#1@7 if-convert#2@7\n"
               "[1<=p2<=1024,p0%16=0] [1<=p2<=64,p0%16=0] if-convert#1@7 if-convert#2@7\n");
}

static unsigned check_weakenings(const Plan *plan, int64_t count) {
    FOR_EACH_LAUNCH_FACT (fact, plan_version(plan, 0))
        assert_true(launch_fact_holds(fact, fact->quantity.index == COUNT ? count : ADDRESS));
    unsigned deepest = 0;
    g_autoptr(GPtrArray) plans = versions_weaken(plan);
    FOR_EACH_IN (Plan, weaker, plans) {
        unsigned depth = 1 + check_weakenings(weaker, count);
        deepest = MAX(deepest, depth);
    }
    return deepest;
}

TEST(weakening_stays_true_and_ends) {
    const int64_t counts[] = {INT32_MIN, -8, 0, 1, 3, 4, 768, 1 << 30, INT32_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
        add_version(plan, counts[i]);
        assert_in_range(check_weakenings(plan, counts[i]), 2, 7);
    }
}

TEST(a_failing_plan_has_the_same_facts) {
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    add_version(plan, 3);
    g_autoptr(Plan) failing = versions_failing(plan);
    g_autofree char *found = plan_describe(failing);
    assert_string_equal(found, "failing [p2=3,p0%16=0]");
    assert_false(plan->versions_fail);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_decides_something_and_stays_is_proposed),
        cmocka_unit_test(each_heavy_shape_gets_a_version),
        cmocka_unit_test(no_launch_gives_no_plan),
        cmocka_unit_test(versions_that_become_alike_are_joined),
        cmocka_unit_test(weakening_stays_true_and_ends),
        cmocka_unit_test(a_failing_plan_has_the_same_facts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
