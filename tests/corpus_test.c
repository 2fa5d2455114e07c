// Real and awkward PTX: copied exactly, printed faithfully, and still valid after any rewrite.
#include <string.h>

#include "engine/rewrite.h"
#include "ir/print.h"
#include "parser/parse.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"
#include "toolchain/cubin.h"

// Other projects' test files, which may not be copied into this one.
#define PUBLIC_CORPUS "../shared/ptx/public"

// ptxas 13 knows no older GPU, but assembles their PTX for this one.
enum { OLDEST_SM = 75 };

// Cases of refusal that no ptxas assembles.
static const char *const invalid_on_purpose[] = {"before_fma.ptx", "debug_build.ptx", NULL};

static GString *output_of(const Module *module, RewriteOptions options) {
    options.verify_each = true;
    g_autoptr(Rewrite) rewrite = rewrite_module(module, &options);
    if (rewrite->warnings->len)
        fail_msg("%s", (char *)rewrite->warnings->pdata[0]);
    if (rewrite->notices->len)
        fail_msg("%s", (char *)rewrite->notices->pdata[0]);
    return g_string_new_len(rewrite->text->str, (gssize)rewrite->text->len);
}

static Module *parse_or_fail(const char *path) {
    g_autoptr(GError) error = NULL;
    Module *module = parse_file(path, &error);
    assert_string_equal(error ? error->message : "", "");
    return module;
}

static void is_copied_exactly(void **state) {
    const char *path = *(char **)*state;
    g_autofree char *text = read_text(path, NULL);
    g_autoptr(Module) module = parse_or_fail(path);
    g_autoptr(GString) copy = output_of(module, (RewriteOptions){.bisect = -1});
    assert_true(g_str_equal(copy->str, text));

    RewriteOptions forced = REWRITE_DEFAULTS;
    forced.force = forced.reprint = forced.no_ptxas = true;
    g_autoptr(GString) rewritten = output_of(module, forced);
    g_autoptr(Module) again = parse_valid(path, rewritten->str);
    assert_int_equal(again->functions->len, module->functions->len);
}

// The flags with which ptxas accepts the file, as the manifest gives them; NULL if it does not.
static char **flags_for(const char *path, const Module *module) {
    const char *name = strstr(path, PUBLIC_CORPUS);
    g_autofree char *own =
        g_strdup_printf("-arch=%s", module->sm < OLDEST_SM ? "sm_75" : module->target);
    if (!name)
        return g_strsplit(own, " ", -1);
    g_autofree char *manifest_path = source_path(PUBLIC_CORPUS "/MANIFEST.tsv");
    g_autofree char *manifest = read_text(manifest_path, NULL);
    g_autofree char *start = g_strdup_printf("\n%s\t", name + strlen(PUBLIC_CORPUS "/"));
    assert_contains(manifest, start);
    enum { FLAGS_COLUMN = 6 };
    g_auto(GStrv) columns = g_strsplit(strstr(manifest, start), "\t", FLAGS_COLUMN + 2);
    return g_str_equal(columns[FLAGS_COLUMN], "-") ? NULL
                                                   : g_strsplit(columns[FLAGS_COLUMN], " ", -1);
}

static Assembly *assemble(const Ptxas *ptxas, const char *text, GError **error) {
    return ptxas_finish(ptxas_start(ptxas, NULL, text, strlen(text), NULL), error);
}

static Assembly *assemble_or_fail(const Ptxas *ptxas, const char *what, const char *text) {
    g_autoptr(GError) error = NULL;
    Assembly *assembly = assemble(ptxas, text, &error);
    if (!assembly)
        fail_msg("%s: %s", what, error->message);
    return assembly;
}

static void assert_same_code(GBytes *expected_cubin, GBytes *actual_cubin) {
    g_autoptr(GHashTable) expected = cubin_code_sections(expected_cubin);
    g_autoptr(GHashTable) actual = cubin_code_sections(actual_cubin);
    assert_int_equal(g_hash_table_size(actual), g_hash_table_size(expected));
    GHashTableIter sections;
    g_hash_table_iter_init(&sections, expected);
    for (void *name = NULL, *code = NULL; g_hash_table_iter_next(&sections, &name, &code);)
        if (!g_hash_table_contains(actual, name) ||
            !g_bytes_equal(code, g_hash_table_lookup(actual, name)))
            fail_msg("reprinting changes the machine code of %s", (char *)name);
}

// Each of the four schedulers has 16,384 registers, and a thread gets them eight at a time.
static unsigned largest_block(const Function *kernel, const Assembly *assembly) {
    const KernelReport *report = g_hash_table_lookup(assembly->kernels, kernel->name);
    unsigned rounded = report ? MAX((report->registers + 7) / 8 * 8, 8) : 8;
    unsigned bound = ir_max_threads(kernel);
    return MIN(16384 / (rounded * 32) * 4 * 32, bound ? bound : 1024);
}

static void assert_launches_kept(const Module *module, const Assembly *before, Assembly *after) {
    FOR_EACH_IN (Function, function, module->functions)
        if (largest_block(function, after) < largest_block(function, before))
            fail_msg("%s no longer accepts its largest block", function->name);
    assembly_free(after);
}

// Most kernels have no rewrite that would bring the fence before ptxas.
static void assert_pins_assemble(const Ptxas *ptxas, const Module *module) {
    g_autoptr(GPtrArray) pinned = g_ptr_array_new_with_free_func((GDestroyNotify)ir_function_free);
    FOR_EACH_IN (Function, function, module->functions)
        if (function->is_kernel && !function->frozen && !module->debug)
            g_ptr_array_add(pinned, optimise_fenced(function));
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print_module(text, module, pinned);
    assembly_free(assemble_or_fail(ptxas, "pinned", text->str));
}

// The only excuse for rejecting an original, without which no output can be judged.
static bool is_too_new(const GError *rejection) {
    return strstr(rejection->message, "Unsupported .version") ||
           strstr(rejection->message, "is not defined for option 'gpu-name'");
}

static void still_assembles(void **state) {
    const char *path = *(char **)*state;
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(Module) module = parse_or_fail(path);
    g_autoptr(Ptxas) found = ptxas_find(NULL, NULL);
    g_auto(GStrv) flags = flags_for(path, module);
    if (!flags || g_strv_contains(invalid_on_purpose, name))
        return;
    // With -O0, ptxas gives even [a+0] and [a] different code.
    if (g_strcmp0(flags[1], "-O0") == 0)
        g_clear_pointer(&flags[1], g_free);
    const Ptxas ptxas = {
        .path = found->path, .arch = flags[0] + strlen("-arch="), .options = flags + 1};
    g_autoptr(GError) rejection = NULL;
    g_autoptr(Assembly) original = assemble(&ptxas, module->text, &rejection);
    if (!original) {
        if (!is_too_new(rejection))
            fail_msg("the original: %s", rejection->message);
        print_message("not judged: the file is too new for this ptxas\n");
        return;
    }
    assert_pins_assemble(&ptxas, module);
    g_autoptr(GString) reprinted =
        output_of(module, (RewriteOptions){.reprint = true, .bisect = -1});
    g_autoptr(Assembly) same = assemble_or_fail(&ptxas, "reprinted", reprinted->str);
    assert_same_code(original->cubin, same->cubin);

    // Without ptxas to ask, no rewrite is dropped before it can be judged here.
    const char *const modes[] = {"default", "forced", "forced without ptxas"};
    for (size_t mode = 0; mode < G_N_ELEMENTS(modes); mode++) {
        RewriteOptions options = REWRITE_DEFAULTS;
        options.force = mode > 0;
        options.reprint = mode == 2;
        options.ptxas = &ptxas;
        options.no_ptxas = mode == 2;
        options.no_jit = mode == 1;
        g_autoptr(GString) output = output_of(module, options);
        if (!g_str_equal(output->str, module->text))
            assert_launches_kept(module, original,
                                 assemble_or_fail(&ptxas, modes[mode], output->str));
    }
}

int main(void) {
    g_autoptr(GPtrArray) paths = ptx_files("tests/ptx");
    g_ptr_array_extend_and_steal(paths, ptx_files("tests/passes"));
    GPtrArray *public = ptx_files(PUBLIC_CORPUS);
    if (!public->len)
        print_message("skipped the public corpus: there is no %s\n", PUBLIC_CORPUS);
    g_ptr_array_extend_and_steal(paths, public);
    int failures = !paths->len + RUN_ON_FILES(is_copied_exactly, paths);
    g_autoptr(Ptxas) ptxas = ptxas_find(NULL, NULL);
    if (ptxas)
        failures += RUN_ON_FILES(still_assembles, paths);
    else
        print_message("skipped assembling: there is no ptxas\n");
    return failures != 0;
}
