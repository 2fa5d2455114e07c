// The comparison of machine code sees each way in which floats can change, on every GPU that
// ptxas knows. Each case edits one instruction of a kernel, as a faulty pass might.
#include <string.h>

#include "engine/assay.h"
#include "engine/listing.h"
#include "engine/rewrite.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): in the order of reading
    const char *name;
    unsigned sm;      // the first that has these instructions
    const char *code; // from %a, %b and %c to %y, in the width of `bits`
    const char *bits;
    // The edit: the first instruction with the mnemonic `from` gets `to`, or else is removed.
    const char *from, *to;
    bool is_harmless;
} Case;

#define PRODUCT(type, sm, bits)                                                                    \
    {type " fused no more",                                                                        \
     sm,                                                                                           \
     "mul." type " %t, %a, %b; add." type " %y, %t, %c;",                                          \
     bits,                                                                                         \
     "mul." type,                                                                                  \
     "mul.rn." type,                                                                               \
     false},                                                                                       \
    {                                                                                              \
        type " newly fused", sm,                                                                   \
            "mul." type " %t, %a, %b; sub." type " %y, %t, %c; st.volatile.global." bits           \
            " [%p+64], %t;",                                                                       \
            bits, "st.volatile.global." bits, NULL, false                                          \
    }

static const Case cases[] = {
    PRODUCT("f32", 75, "b32"),
    PRODUCT("f64", 75, "b64"),
    PRODUCT("f16", 75, "b16"),
    PRODUCT("f16x2", 75, "b32"),
    PRODUCT("bf16", 90, "b16"),
    PRODUCT("bf16x2", 90, "b32"),
    {"rounded packed floats", 100,
     "mul.rn.f32x2 %t, %a, %b; add.rn.f32x2 %y, %t, %c; st.volatile.global.b64 [%p+64], %t;", "b64",
     "st.volatile.global.b64", NULL, false},
    {"a hidden product", 75, "div.approx.ftz.f32 %t, %a, %b; add.ftz.f32 %y, %t, %c;", "b32",
     "add.ftz.f32", "add.rn.ftz.f32", false},
    {"the other of two products", 75, "mul.f32 %t, %a, %b; mul.f32 %y, %b, %c; add.f32 %y, %t, %y;",
     "b32", "mul.f32", "mul.rn.f32", false},
    {"an argument becomes a constant", 75,
     "mov.b32 %t, 0x3f333333; @%q or.b32 %t, %a, 1; lg2.approx.f32 %y, %t;", "b32", "or.b32", NULL,
     false},
    {"a divisor becomes a constant", 75,
     "mov.b32 %t, 0x3f333333; @%q or.b32 %t, %a, 1; div.full.f32 %y, %b, %t;", "b32", "or.b32",
     NULL, false},
    {"renumbered lines", 75, "\n#line 900\nmul.f32 %t, %a, %b;\n# 7 \"a.cu\"\nadd.f32 %y, %t, %c;",
     "b32", "mul.f32", "mul.rn.f32", false},
    {"a pin that says what ptxas does", 75,
     "mul.f32 %t, %a, %b; add.f32 %y, %t, %c; st.global.b32 [%p+64], %t;", "b32", "mul.f32",
     "mul.rn.f32", true},
    {"a pin on halves", 75,
     "mul.f16x2 %t, %a, %b; add.f16x2 %y, %t, %c; st.global.b32 [%p+64], %t;", "b32", "add.f16x2",
     "add.rn.f16x2", true},
    {"a doubling", 75, "mul.f32 %y, %a, 0f40000000;", "b32", "mul.f32", "mul.rn.f32", true},
};

static Ptxas *ptxas;
static GArray *gpus;

static Module *module_of(const char *code, const char *bits, unsigned sm) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, ".version %s\n.target sm_%u\n", sm >= 100 ? "8.6" : "7.8", sm);
    g_string_append(text,
                    ".address_size 64\n"
                    ".entry k(.param .u64 p) {\n"
                    ".reg .BITS %a, %b, %c, %t, %y; .reg .b64 %p; .reg .b32 %i; .reg .pred %q;\n"
                    "ld.param.u64 %p, [p]; ld.global.BITS %a, [%p]; ld.global.BITS %b, [%p+16];\n"
                    "ld.global.BITS %c, [%p+32]; setp.eq.BITS %q, %c, 0;\n"
                    "CODE\n"
                    "st.global.BITS [%p+48], %y; ret; }\n");
    g_string_replace(text, "BITS", bits, 0);
    g_string_replace(text, "CODE", code, 0);
    return parse_valid("case.ptx", text->str);
}

static Assay *assay_of(const Function *version, unsigned sm) {
    g_autofree char *arch = g_strdup_printf("sm_%u", sm);
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    g_ptr_array_add(versions, (void *)version);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) assays = assay_kernels(ptxas, arch, versions, &error);
    assert_string_equal(error ? error->message : "", "");
    return g_ptr_array_steal_index(assays, 0);
}

static void edit(Function *kernel, const Case *test) {
    FOR_EACH_BLOCK (block, kernel)
        FOR_EACH_INSTR (instr, block)
            if (strcmp(instr->mnemonic->text, test->from) == 0) {
                if (test->to)
                    instr->mnemonic = ir_mnemonic(kernel->module, test->to);
                else
                    ir_remove(instr);
                return;
            }
    fail_msg("there is no %s", test->from);
}

static void edit_is_seen(void **state) {
    const Case *test = *state;
    if (test->sm > g_array_index(gpus, unsigned, gpus->len - 1))
        skip();
    g_autoptr(Module) module = module_of(test->code, test->bits, test->sm);
    const Function *kernel = ir_find_function(module, "k");
    g_autoptr(Function) edited = ir_function_copy(kernel);
    edit(edited, test);
    for (unsigned i = 0; i < gpus->len; i++) {
        unsigned sm = g_array_index(gpus, unsigned, i);
        if (sm < test->sm)
            continue;
        g_autoptr(Assay) before = assay_of(kernel, sm);
        g_autoptr(Assay) after = assay_of(edited, sm);
        if (assay_keeps_floats(before, after) != test->is_harmless)
            fail_msg("on sm_%u it is %s", sm, test->is_harmless ? "rejected" : "missed");
    }
}

static bool folds_in_part(const char *trips) {
    g_autofree char *code =
        g_strconcat("mov.b32 %t, 0x3f333333; mov.u32 %i, 0; ld.global.u32 %b, [%p+8];\n"
                    "again: lg2.approx.ftz.f32 %y, %t; st.volatile.global.b32 [%p], %y;\n"
                    "ld.volatile.global.b32 %t, [%p]; add.u32 %i, %i, 1; setp.ne.u32 %q, %i, ",
                    trips, "; @%q bra again;", NULL);
    g_autoptr(Module) module = module_of(code, "b32", 75);
    const Function *kernel = ir_find_function(module, "k");
    g_autoptr(Function) fenced = optimise_fenced(kernel);
    g_autoptr(Assay) before = assay_of(kernel, 90);
    g_autoptr(Assay) after = assay_of(fenced, 90);
    assert_true(assay_keeps_floats(before, after));
    return assay_folds_in_part(before, after);
}

TEST(a_first_trip_that_ptxas_folds_is_seen) {
    assert_true(folds_in_part("3"));
    assert_false(folds_in_part("%b"));
}

TEST(the_fence_lets_ptxas_see_that_a_sum_is_not_tiny) {
    static const char *const makers[] = {"ex2.approx.f32", "abs.f32", "cvt.sat.f32.f32"};
    for (unsigned i = 0; i < G_N_ELEMENTS(makers); i++) {
        g_autofree char *code = g_strconcat(
            makers[i], " %t, %a; add.f32 %t, %t, 0f3F800000; lg2.approx.f32 %y, %t;", NULL);
        g_autoptr(Module) module = module_of(code, "b32", 75);
        const Function *kernel = ir_find_function(module, "k");
        g_autoptr(Function) fenced = optimise_fenced(kernel);
        g_autoptr(Assay) before = assay_of(kernel, 90);
        g_autoptr(Assay) after = assay_of(fenced, 90);
        assert_true(g_bytes_equal(before->code, after->code));
    }
}

TEST(other_kernels_keep_their_bodies_only_where_those_may_matter) {
    g_autoptr(Module) module =
        parse_valid("five.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"a.cu\"\n"
                                ".extern .global .u32 far;\n.func near() { ret; }\n"
                                ".entry idle() { pmevent 1; }\n"
                                ".entry calls() { pmevent 2; call near; }\n"
                                ".entry wanted() { pmevent 3; }\n"
                                ".entry links() { pmevent 4; st.global.u32 [far], 0; }\n"
                                ".entry placed() {\n.loc 1 1 1\npmevent 5; }\n");
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    g_ptr_array_add(versions, ir_find_function(module, "wanted"));
    Listing listing = listing_new(versions);
    assert_contains(listing.text->str, ".entry idle()");
    for (unsigned event = 1; event <= 5; event++) {
        g_autofree char *instr = g_strdup_printf("pmevent %u", event);
        assert_int_equal(strstr(listing.text->str, instr) != NULL, event != 1);
    }
    listing_clear(&listing);
}

TEST(the_fallback_does_not_hide_what_a_version_folds) {
    g_autoptr(Module) module =
        module_of("mov.u32 %i, %ntid.x; cvt.rn.f32.u32 %t, %i; lg2.approx.f32 %y, %t;", "b32", 75);
    const Function *kernel = ir_find_function(module, "k");
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    LaunchVersion version = {1, {{quantity_of_axis(SOURCE_BLOCK, 0), RELATION_EQUALS, 96, 0}}};
    g_array_append_val(plan->versions, version);
    g_autoptr(Outcome) outcome =
        optimise_function(kernel, plan, &(OptimiseOptions){.passes = ALL_PASSES});
    g_autoptr(Assay) before = assay_of(kernel, 90);
    g_autoptr(Assay) veiled = assay_of(outcome->rewritten, 90);
    assert_true(assay_keeps_floats(before, veiled));

    FOR_EACH_BLOCK (block, outcome->rewritten)
        FOR_EACH_INSTR (instr, block)
            if (instr->version && instr->opcode == OP_XOR)
                instr->operands[2].kind = OPERAND_INTEGER;
    g_autoptr(Assay) bare = assay_of(outcome->rewritten, 90);
    assert_false(assay_keeps_floats(before, bare));
}

TEST(with_no_ptxas_to_ask_nothing_is_rewritten) {
    g_autofree char *path = source_path("examples/count.ptx");
    g_autofree char *text = read_text(path, NULL);
    g_autoptr(Module) module = parse_valid("count.ptx", text);
    RewriteOptions options = REWRITE_DEFAULTS;
    g_autoptr(Rewrite) refused = rewrite_module(module, &options);
    assert_string_equal(refused->text->str, text);
    assert_int_equal(refused->warnings->len, 1);
    assert_contains((char *)refused->warnings->pdata[0], "there is no ptxas");
    options.no_ptxas = true;
    g_autoptr(Rewrite) allowed = rewrite_module(module, &options);
    assert_string_not_equal(allowed->text->str, text);
}

int main(void) {
    ptxas = ptxas_find(NULL, NULL);
    if (!ptxas) {
        print_message("skipped: there is no ptxas\n");
        return EXIT_SKIPPED;
    }
    gpus = ptxas_known_gpus(ptxas, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_trip_that_ptxas_folds_is_seen),
        cmocka_unit_test(the_fence_lets_ptxas_see_that_a_sum_is_not_tiny),
        cmocka_unit_test(other_kernels_keep_their_bodies_only_where_those_may_matter),
        cmocka_unit_test(the_fallback_does_not_hide_what_a_version_folds),
        cmocka_unit_test(with_no_ptxas_to_ask_nothing_is_rewritten)};
    int failures = RUN_TABLE(edit_is_seen, cases) + cmocka_run_group_tests(tests, NULL, NULL);
    g_array_unref(gpus);
    ptxas_free(ptxas);
    return failures != 0;
}
