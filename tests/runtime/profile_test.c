// The counting copy of a kernel, run in the interpreter, and profile files.
#include "engine/formats/stored.h"
#include "runtime/tune/instrument.h"
#include "tests/interpreter/interpreter.h"
#include "tests/runtime/scratch_file.h"
#include "tests/support/files.h"

// Four warps. Warp w enters at the first flag if bit 0 of w is set and at the second, whose branch
// has the other sense, if bit 1 is. Half of warp 0 enters at the third. The loop has 5 trips.
static const char flags[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                            ".entry k(.param .u64 counters) {\n"
                            ".reg .pred %p; .reg .b32 %t, %r, %i;\n"
                            "mov.u32 %t, %tid.x; mov.u32 %i, 0;\n"
                            "loop: and.b32 %r, %t, 32; setp.eq.u32 %p, %r, 0; @%p bra second;\n"
                            "add.u32 %r, %r, 1;\n"
                            "second: and.b32 %r, %t, 64; setp.ne.u32 %p, %r, 0; @%p bra work;\n"
                            "bra third;\n"
                            "work: add.u32 %r, %r, 1;\n"
                            "third: setp.lt.u32 %p, %t, 16; @!%p bra latch;\n"
                            "add.u32 %r, %r, 1;\n"
                            "latch: add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 5; @%p bra loop;\n"
                            "ret;\n}\n";

// The interpreter returns buffers only, and has no multiprocessors.
static KernelProfile *profile_of(const Function *kernel, unsigned blocks) {
    g_autoptr(GString) text = instrument_module(kernel, 0, NULL);
    g_autoptr(GRegex) address = g_regex_new("mov.u64\\s+(\\S+), " INSTRUMENT_VARIABLE, 0, 0, NULL);
    g_autoptr(GRegex) size = g_regex_new(INSTRUMENT_VARIABLE "\\[(\\d+)", 0, 0, NULL);
    g_string_replace(text, "%smid", "%ctaid.x", 0);
    g_autofree char *adapted =
        g_regex_replace(address, text->str, -1, 0, "ld.param.u64 \\1, [counters]", 0, NULL);
    g_auto(GStrv) parts = g_regex_split(size, adapted, 0);
    g_autoptr(Module) module = parse_valid("counting.ptx", adapted);
    g_autoptr(Trial) trial = trial_new(blocks, 128);
    trial_add_buffer(trial, 2 * g_ascii_strtoull(parts[1], NULL, 10));
    g_autoptr(GError) error = NULL;
    g_autoptr(Aftermath) aftermath = interpret(module->functions->pdata[0], trial, &error);
    assert_no_failure(error ? g_strdup(error->message) : NULL);
    return aftermath ? instrument_read(kernel, aftermath->buffers) : NULL;
}

static void assert_counts(const KernelProfile *profile) {
    const uint64_t trips = 3 * 5UL; // blocks times trips
    const uint64_t expected[][3] = {{2 * trips, 2 * trips, 0},
                                    {2 * trips, 2 * trips, 0},
                                    {3 * trips, 0, trips},
                                    {3 * 4UL, 4 * (trips - 3), 0}};
    assert_int_equal(profile->branches->len, G_N_ELEMENTS(expected));
    for (unsigned i = 0; i < G_N_ELEMENTS(expected); i++) {
        const BranchCount *branch = &g_array_index(profile->branches, BranchCount, i);
        assert_ptr_equal(branch_count_at(profile->branches, branch->site), branch);
        assert_int_equal(branch->skipped, expected[i][0]);
        assert_int_equal(branch->entered, expected[i][1]);
        assert_int_equal(branch->diverged, expected[i][2]);
    }
    assert_int_equal(kernel_profile_warps(profile, 1), 3 * 4);
    assert_int_equal(kernel_profile_warps(profile, 5), 2 * trips);

    assert_int_equal(profile->patterns->len, 1);
    const PatternCount *count = &g_array_index(profile->patterns, PatternCount, 0);
    const uint64_t patterns[] = {0, trips, trips, trips, trips, 0, 0, 0};
    assert_int_equal(count->flag_count, 3);
    assert_memory_equal(count->warps, patterns, sizeof patterns);
}

TEST(warps_are_counted_and_the_file_reads_back) {
    g_autoptr(Module) module = parse_valid("flags.ptx", flags);
    const Function *kernel = module->functions->pdata[0];
    g_autoptr(GPtrArray) profiles =
        g_ptr_array_new_with_free_func((GDestroyNotify)kernel_profile_free);
    g_ptr_array_add(profiles, profile_of(kernel, 3));
    assert_counts(profiles->pdata[0]);

    g_autoptr(json_t) document = profile_document();
    profile_add_to_document(document, profiles->pdata[0], kernel);
    g_autofree char *text = stored_text(document);
    assert_contains(text, "\"line\": 7");
    g_autoptr(ScratchFile) path = scratch_file(text);
    g_autoptr(GPtrArray) again = profile_read(path, NULL);
    assert_counts(profile_find(again, kernel));

    g_autoptr(GString) edited = g_string_new(flags);
    g_string_replace(edited, "%i, 5", "%i, 6", 0);
    g_autoptr(Module) other = parse_valid("flags.ptx", edited->str);
    assert_null(profile_find(again, other->functions->pdata[0]));
}

static void counting_copy_assembles(void **state) {
    const char *path = *(char **)*state;
    g_autoptr(Ptxas) ptxas = ptxas_find(NULL, NULL);
    if (!ptxas)
        skip();
    g_autofree char *source = read_text(path, NULL);
    g_autoptr(Module) module = parse_valid(path, source);
    FOR_EACH_IN (Function, kernel, module->functions) {
        g_autoptr(GString) text = kernel->is_kernel ? instrument_module(kernel, 168, NULL) : NULL;
        g_autoptr(GError) error = NULL;
        if (text)
            assembly_free(ptxas_finish(
                ptxas_start(ptxas, module->target, text->str, text->len, NULL), &error));
        assert_no_failure(error ? g_strdup(error->message) : NULL);
    }
}

#define KERNEL_OF(lists)                                                                           \
    "{'format': 'ptxopt-profile', 'version': 1, 'kernels': [{'name': 'k', 'code': '0', "           \
    "'launches': 1, 'blocks': [], " lists "}]}"

TEST(a_file_keeps_what_it_knows_of_other_code) {
    g_autoptr(Module) module = parse_valid("a.ptx", flags);
    g_autoptr(GPtrArray) fresh =
        g_ptr_array_new_with_free_func((GDestroyNotify)kernel_profile_free);
    KernelProfile *profile = kernel_profile_new(module->functions->pdata[0]);
    g_ptr_array_add(fresh, profile);
    g_autofree char *text = g_strdup(KERNEL_OF("'branches': [], 'patterns': []"));
    for (profile->launches = 2; profile->launches <= 3; profile->launches++) {
        g_autoptr(ScratchFile) path = scratch_file(text);
        g_autoptr(json_t) document = profile_document();
        profile_add_to_document(document, profile, module->functions->pdata[0]);
        assert_true(profile_keep_others(document, path, NULL));
        g_free(text);
        text = stored_text(document);
    }
    g_autoptr(ScratchFile) path = scratch_file(text);
    g_autoptr(GPtrArray) all = profile_read(path, NULL);
    assert_int_equal(all->len, 2);
    assert_int_equal(profile_find(all, module->functions->pdata[0])->launches, 3);
}

static const Damage damages[] = {
    {"\"warps\" must be an object",
     KERNEL_OF("'branches': [], 'patterns': [{'sites': [1], 'wraps': {}}]")},
    {"\"branches\" must be an array", KERNEL_OF("'patterns': []")},
    {"missing or out of range", KERNEL_OF("'branches': [{'site': 1, 'skipped': -1}]")},
    {"1 to 8 sites", KERNEL_OF("'branches': [], 'patterns': [{'sites': [1,2,3,4,5,6,7,8,9]}]")},
    {"no pattern of 1",
     KERNEL_OF("'branches': [], 'patterns': [{'sites': [1], 'warps': {'11': 1}}]")},
};

static void damage_is_named(void **state) {
    const Damage *damage = *state;
    g_autoptr(ScratchFile) path = scratch_file(damage->text);
    g_autoptr(GError) error = NULL;
    assert_null(profile_read(path, &error));
    assert_names_damage(error, path, damage);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(warps_are_counted_and_the_file_reads_back),
                                       cmocka_unit_test(a_file_keeps_what_it_knows_of_other_code)};
    g_autoptr(GPtrArray) paths = ptx_files("tests/ptx/generated");
    g_ptr_array_extend_and_steal(paths, ptx_files("tests/ptx/syntax"));
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_TABLE(damage_is_named, damages) +
           RUN_ON_FILES(counting_copy_assembles, paths);
}
