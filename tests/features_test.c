// ptxas accepts each thing that ptxopt writes at the .version and .target that its row gives.
#include <string.h>

#include "ir/build.h"
#include "ir/features.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"
#include "toolchain/ptxas.h"

typedef struct {
    const char *stem;
    unsigned version, sm;
} Row;

static const Row rows[] = {
#define FEATURE(id, stem, version, sm) {stem, version, sm},
#include "ir/features.def"
};

static const char *const samples[] = {
    ".pragma \"nounroll\";",
    ".pragma \"frequency 1\";",
    ".maxnreg 32",
    "mov.u32 %r, %laneid;",
    "mov.u32 %r, %lanemask_eq;",
    "mov.u32 %r, %nctaid.z;",
    "activemask.b32 %r;",
    "vote.sync.all.pred %p, !%p, -1;",
    "shfl.sync.idx.b32 %r, %r, %r, 31, -1;",
    "cvta.const.u64 %d, %d;",
    "prefetch.global.L2 [%d+4096];",
    "ld.global.L2::128B.v2.u32 {%r, _}, [%d];",
    "ld.global.nc.L2::128B.u8 %h, [%d];",
    "ld.global.L2::256B.f64 %d, [%d];",
    "ld.global.nc.L2::256B.u32 %r, [%d];",
    "fma.rn.bf16x2 %r, %r, %r, %r;",
    "neg.bf16 %h, %h;",
    "neg.f16x2 %r, %r;",
    "fma.rn.f16 %h, %h, %h, %h;",
    "fma.rn.ftz.f16x2 %r, %r, %r, %r;",
    "fma.rn.sat.f16 %h, %h, %h, %h;",
    "fma.rn.ftz.sat.f16 %h, %h, %h, %h;",
    "fma.rn.f64 %d, %d, %d, %d;",
    "fma.rm.f64 %d, %d, %d, %d;",
    "fma.rn.ftz.sat.f32 %r, %r, %r, %r;",
    "min.NaN.f32 %r, %r, %r;",
    "rcp.approx.ftz.f32 %r, %r;",
    "rcp.approx.ftz.f64 %d, %d;",
    "cvt.rn.f64.s32 %d, %r;",
    "cvt.rzi.u64.f64 %d, %d;",
    "rsqrt.approx.ftz.f32 %r, %r;",
    "mul.rn.ftz.f32 %r, %r, %r;",
    "popc.b32 %r, %r;",
    "clz.b32 %r, %r;",
    "isspacep.shared %p, %d;",
    "abs.f32 %r, %r;",
    "add.s64 %d, %d, 1;",
    "and.pred %p, !%p, %p;",
    "bra.uni next; next:",
    "cvt.u32.u64 %r, %d;",
    "cvt.s64.s32 %d, %r;",
    "ld.const.s8 %r, [%r];",
    "ld.global.b16 %h, [%d];",
    "ld.param.s8 %r, [%r];",
    "mad.lo.s32 %r, %r, 3, %r;",
    "max.s32 %r, %r, 1;",
    "min.u32 %r, %r, 1;",
    "mov.b64 %d, {%r, %r};",
    "mul.rn.f32 %r, %r, %r;",
    "neg.f32 %r, %r;",
    "not.pred %p, %p;",
    "or.pred %p, %p, !%p;",
    "ret;",
    "selp.b64 %d, %d, %d, !%p;",
    "setp.ge.f32 %p, %r, %r;",
    "shl.b32 %r, %r, 1;",
    "shr.u32 %r, %r, 31;",
    "st.global.b64 [%d], %d;",
    "sub.u64 %d, %d, %d;",
    "xor.b16 %h, %h, %h;",
};
G_STATIC_ASSERT(G_N_ELEMENTS(samples) == FEATURE_COUNT);

// A .target has a first .version of its own.
static unsigned least_version(const Row *row) {
    return MAX(row->version, row->sm >= 20 ? 20U : row->sm > 10 ? 12U : 10U);
}

static void assembles(void **state) {
    const Row *row = *state;
    const char *sample = samples[row - rows];
    assert_int_equal(feature_of(*row->stem == '%' ? strrchr(sample, '%') : sample), row - rows);
    g_autoptr(Ptxas) ptxas = ptxas_find(NULL, NULL);
    if (!ptxas)
        skip();
    bool in_header = !strchr(sample, ';');
    unsigned version = least_version(row);
    g_autofree char *text = g_strdup_printf(
        ".version %u.%u\n.target sm_%u\n.entry k %s {\n"
        ".reg .pred %%p; .reg .b16 %%h; .reg .b32 %%r; .reg .b64 %%d;\n%s\nexit; }\n",
        version / 10, version % 10, row->sm, in_header ? sample : "", in_header ? "" : sample);
    g_autoptr(GError) error = NULL;
    g_autoptr(Assembly) assembly =
        ptxas_finish(ptxas_start(ptxas, "sm_80", text, strlen(text), NULL), &error);
    if (error && strstr(error->message, "Unsupported .version"))
        skip();
    assert_string_equal(error ? error->message : "", "");
    assert_non_null(assembly);
}

TEST(what_is_too_new_or_has_no_row_is_found) {
    g_autoptr(Module) module = parse_valid(
        "old.ptx", ".version 6.0\n.target sm_70\n.entry k() { .reg .b32 %r; brev.b32 %r, %r; }\n");
    g_autoptr(Function) kernel = ir_function_copy(module->functions->pdata[0]);
    Builder builder = build_at_end(kernel, kernel->last);
    Operand word = BUILD_RESULT(&builder, TYPE_B32, "popc.b32", operand_integer(1));
    assert_null(feature_find_unavailable(kernel));
    const char *const unavailable[] = {"activemask.b32", "brev.b32"};
    for (unsigned i = 0; i < G_N_ELEMENTS(unavailable); i++) {
        Instr *added = build_instr(&builder, unavailable[i], (Operand[]){word, word}, i + 1);
        assert_string_equal(feature_find_unavailable(kernel), unavailable[i]);
        ir_remove(added);
    }
    kernel->last->pragmas = "\t.pragma \"frequency 1\";\n";
    assert_non_null(feature_find_unavailable(kernel));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_too_new_or_has_no_row_is_found)};
    return RUN_TABLE(assembles, rows) + cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
