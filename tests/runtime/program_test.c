// From a built program back to its kernels, and the copies that prove kernels with float atomics.
#include <glib/gstdio.h>

#include "engine/fingerprint.h"
#include "engine/originals.h"
#include "ir/print.h"
#include "runtime/tune/integer_sums.h"
#include "runtime/tune/runnable.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"
#include "toolchain/fatbin.h"
#include "toolchain/locate.h"
#include "toolchain/process.h"

#define HEAD ".version 8.3\n.target sm_90\n.address_size 64\n"

static Ptxas *ptxas_or_skip(void) {
    Ptxas *ptxas = ptxas_find(NULL, NULL);
    if (!ptxas)
        skip();
    else
        ptxas->arch = g_strdup("sm_90");
    return ptxas;
}

static Module *parse_original(const GString *text) {
    Module *module = originals_parse("built.ptx", text->str, text->len, NULL);
    assert_non_null(module);
    return module;
}

TEST(rewritten_text_gives_its_originals_back) {
    g_autoptr(Module) module =
        parse_valid("a.ptx", HEAD ".entry a() { pmevent 1; /* } */ }\n.entry b() { pmevent 2; }\n");
    g_autoptr(GString) text = g_string_new(module->text);
    originals_append(text, module);
    assert_string_equal(text->str, module->text);

    g_string_replace(text, "pmevent 1;", "pmevent 3; pmevent 4;", 1);
    originals_append(text, module);
    g_autoptr(Module) restored = parse_original(text);
    assert_string_equal(g_strchomp(restored->text), g_strchomp(module->text));
}

// nvcc's fatbin of the project's shared library, built through `ptxopt OPTION` for three GPUs.
static GBytes *fatbin_of(const char *option) {
    g_autofree char *nvcc = locate_tool("nvcc");
    if (!nvcc)
        skip();
    g_autofree char *source = source_path("tests/runtime/project/sums.cu");
    g_autofree char *path = g_strdup_printf("program_test.%s.fatbin", option);
    char *command[] = {"./ptxopt",
                       (char *)option,
                       nvcc,
                       "-fatbin",
                       "-maxrregcount=48",
                       source,
                       "-o",
                       path,
                       "-gencode=arch=compute_80,code=compute_80",
                       "-gencode=arch=compute_90,code=[sm_90,compute_90]",
                       "-gencode=arch=compute_75,code=sm_75",
                       NULL};
    int status = 0;
    assert_true(process_run(&(ProcessSetup){.command = command}, &status, NULL) && !status);
    g_autofree char *data = NULL;
    gsize bytes = 0;
    assert_true(g_file_get_contents(path, &data, &bytes, NULL));
    g_unlink(path);
    GBytes *image = image_at(data);
    assert_int_equal(g_bytes_get_size(image), bytes);
    return image;
}

static char *code_in(const char *cuobjdump, GBytes *fatbin, unsigned sm, unsigned wanted_sm,
                     bool *carries) {
    g_autoptr(GPtrArray) found = fatbin_unpack(cuobjdump, fatbin, sm, NULL);
    assert_int_equal(found->len, 1);
    const EmbeddedPtx *ptx = found->pdata[0];
    assert_true(g_strv_contains((const char *const *)ptx->ptxas_options, "-maxrregcount=48"));
    g_autoptr(GString) text =
        g_string_new_len(g_bytes_get_data(ptx->text, NULL), (gssize)g_bytes_get_size(ptx->text));
    g_autoptr(Module) module = parse_original(text);
    assert_int_equal(module->sm, wanted_sm);
    *carries = module->length < text->len;
    return fingerprint_function(module->functions->pdata[1]);
}

TEST(a_build_through_ptxopt_holds_the_plain_builds_kernels) {
    g_autofree char *cuobjdump = locate_tool("cuobjdump");
    if (!cuobjdump)
        skip();
    g_autoptr(GBytes) plain = fatbin_of("-O0");
    g_autoptr(GBytes) rewritten = fatbin_of("--force");
    assert_int_equal(image_kind(plain), IMAGE_FATBIN);
    static const unsigned gpus[][2] = {{86, 80}, {90, 90}, {120, 90}};
    for (size_t i = 0; i < G_N_ELEMENTS(gpus); i++) {
        bool plain_carries = true, carries = false;
        g_autofree char *before = code_in(cuobjdump, plain, gpus[i][0], gpus[i][1], &plain_carries);
        g_autofree char *after = code_in(cuobjdump, rewritten, gpus[i][0], gpus[i][1], &carries);
        assert_string_equal(before, after);
        assert_true(carries && !plain_carries);
    }
    g_autoptr(GPtrArray) none = fatbin_unpack(cuobjdump, plain, 75, NULL);
    assert_int_equal(none->len, 0);
}

typedef struct {
    const char *name, *instr;
    const char *sum; // that stands in its place
    unsigned count;
} Sum;

static const Sum sums[] = {
    {"f32", "atom.global.add.f32 %f, [%a+4], %f;", "atom.global.add.u32", 1},
    {"a constant", "@%p red.relaxed.sys.add.f32 [%a], 0f3F800000;", "@%p atom.relaxed.sys.add.u32",
     1},
    {"f64", "red.shared.add.f64 [s+8], %d;", "atom.shared.add.u64", 1},
    {"a pair of halves", "atom.add.noftz.bf16x2 %r, [%a], %r;", "atom.add.u32", 1},
    {"a half", "atom.add.noftz.f16 %h, [%a+2], %h;", "atom.add.u32", 1},
    {"a half by a short address", "red.shared.add.noftz.bf16 [%r], %h;", "atom.shared.add.u32", 1},
    {"a half by name", "red.shared.add.noftz.f16 [s+2], %h;", "atom.shared.add.u32", 1},
    {"a vector", "red.global.add.v4.f32 [%a], {%f, %f, %f, %f};", "atom.global.add.u32", 4},
    {"a cache hint", "red.global.add.L2::cache_hint.f32 [%a], %f, %a;", "atom.global.add.u32", 1},
};

static void adds_integers(void **state) {
    const Sum *sum = *state;
    g_autofree char *source = g_strdup_printf(
        HEAD
        ".shared .align 8 .b8 s[16];\n.entry k() { .reg .pred %%p; .reg .b16 %%h; .reg .b32 %%r; "
        ".reg .f32 %%f; .reg .f64 %%d; .reg .b64 %%a;\n%s\n}\n",
        sum->instr);
    g_autoptr(Module) module = parse_valid("sum.ptx", source);
    const Function *kernel = module->functions->pdata[0];
    g_autoptr(Function) copy = ir_function_copy(kernel);
    assert_true(runnable_has(copy, is_float_sum));
    integer_sums_make(copy);
    assert_false(runnable_has(copy, is_float_sum));
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_function(text, copy, PRINT_ALL);
    assert_int_equal(g_string_replace(text, sum->sum, "", 0), sum->count);

    g_autoptr(Ptxas) ptxas = ptxas_or_skip();
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) cubin = runnable_build(ptxas, kernel, true, &error);
    assert_string_equal(cubin ? "" : error->message, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewritten_text_gives_its_originals_back),
        cmocka_unit_test(a_build_through_ptxopt_holds_the_plain_builds_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_TABLE(adds_integers, sums);
}
