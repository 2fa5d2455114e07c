// Running ptxas: what is read from it, and how its failures are told apart.
#include "toolchain/ptxas.h"

#include <signal.h>

#include "tests/runtime/scratch_file.h"

#define HEAD ".version 7.8\n.target sm_80\n.address_size 64\n"
#define KERNEL(name)                                                                               \
    ".entry " name "(.param .u64 out) { .reg .b32 %r; .reg .b64 %a;\n"                             \
    ".shared .align 4 .b8 tile[4096]; ld.param.u64 %a, [out]; ld.global.u32 %r, [%a];\n"           \
    "st.shared.u32 [%r], %r; bar.sync 0; ld.shared.u32 %r, [tile]; st.global.u32 [%a], %r; }\n"

static const char two_kernels[] = HEAD KERNEL("first") KERNEL("second");

// The real ptxas, or a shell script that finds it in $real.
static Assembly *assemble(const char *script, const char *text, char **options, const char *kernel,
                          GError **error) {
    g_autoptr(Ptxas) real = ptxas_find(NULL, NULL);
    if (!real)
        skip();
    g_assert(real);
    g_autofree char *whole = g_strdup_printf("#!/bin/sh\nreal='%s'\n%s\n", real->path,
                                             script ? script : "exec '$real' '$@'");
    g_autoptr(ScratchFile) path = scratch_file(whole);
    g_chmod(path, 0700);
    const Ptxas ptxas = {.path = path, .options = options};
    return ptxas_finish(
        ptxas_start(&ptxas, "sm_80", text, strlen(text), (const char *[]){kernel, NULL}), error);
}

TEST(figures_are_read) {
    g_autoptr(Assembly) assembly = assemble(NULL, two_kernels, NULL, NULL, NULL);
    assert_int_equal(g_hash_table_size(assembly->kernels), 2);
    const KernelReport *report = g_hash_table_lookup(assembly->kernels, "second");
    assert_in_range(report->registers, 4, 16);
    assert_int_equal(report->shared_bytes, 4096);
    assert_int_equal(report->spill_bytes, 0);
    assert_true(g_bytes_get_size(report->code) > 0);
}

#define EDITED(program) "'$real' '$@' 2>&1 | sed -E '" program "'"

static const Damage breakages[] = {
    {"Used 12 uniform", EDITED("s/Used /Used 12 uniform registers, used /")},
    {"4,096 bytes smem", EDITED("s/4096/4,096/")},
    {"4 KiB smem", EDITED("s/4096 bytes/4 KiB/")},
    {"bytes shared", EDITED("s/smem/shared/")},
    {"1,000 bytes spill", EDITED("s/0 bytes spill stores/1,000 bytes spill stores/")},
    {"expected the registers", EDITED("/Used/d")},
    {"expected the stack", EDITED("/stack frame/d")},
    {"expected the stack", EDITED("/stack frame/{h;d};/Used/G")},
    {"expected a function's properties", EDITED("s/properties for .*/properties for other/")},
    {"expected a kernel's name", EDITED("/Compiling entry/d")},
    {"expected a kernel's name", EDITED("/Used/p")},
    {"leaves out first", EDITED("/Compiling.*first/,/Used/d")},
    {"report leaves out", EDITED("d")},
    {"wrote no cubin", "true"},
    {"killed by a signal", "kill -KILL $$"},
    {"killed by a signal",
     "echo 'ptxas error   : half a thought'; sh -c 'kill -SEGV \\$\\$'; exit"},
    {"failed with status 3", "exit 3"},
    {"not found", "/no/such/ptxas"},
    {"ran out of memory", "echo 'ptxas fatal   : Memory allocation failure'; exit 255"},
    {"Unknown option", "'$real' --no-such-option '$@'"},
};

static void breakage_is_named(void **state) {
    const Damage *breakage = *state;
    const char *const choices[] = {NULL, "first"};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(assemble(breakage->text, two_kernels, NULL, choices[i], &error));
        assert_true(g_error_matches(error, PTXAS_ERROR, PTXAS_ERROR_BROKEN));
        assert_contains(error->message, breakage->message);
    }
}

TEST(a_missing_program_is_named) {
    const Ptxas ptxas = {.path = "/no/such/ptxas"};
    g_autoptr(GError) error = NULL;
    assert_null(ptxas_finish(ptxas_start(&ptxas, NULL, "", 0, NULL), &error));
    assert_true(g_error_matches(error, PTXAS_ERROR, PTXAS_ERROR_BROKEN));
    assert_contains(error->message, "cannot run /no/such/ptxas");
    g_clear_error(&error);
    assert_null(ptxas_known_gpus(&ptxas, &error));
    assert_true(g_error_matches(error, PTXAS_ERROR, PTXAS_ERROR_BROKEN));
}

TEST(output_is_kept_where_the_host_ignores_its_children) {
    int status = 1;
    signal(SIGCHLD, SIG_IGN);
    g_autofree char *text =
        process_output((char *[]){"echo", "kept", NULL}, NULL, true, &status, NULL);
    signal(SIGCHLD, SIG_DFL);
    assert_string_equal(text, "kept\n");
    assert_int_equal(status, 0);
}

TEST(wrong_ptx_is_rejected) {
    g_autoptr(GError) error = NULL;
    assert_null(assemble(NULL, HEAD ".entry k() { nonsense; }", NULL, NULL, &error));
    assert_true(g_error_matches(error, PTXAS_ERROR, PTXAS_ERROR_REJECTED));
    assert_contains(error->message, "line 4");
}

TEST(the_builds_options_do_not_derail_a_run) {
    g_autoptr(ScratchFile) file = scratch_file("-e absent -o /no/such/out -Werror -lineinfo -g");
    char *options[] = {"-optf", file, "-w", "--generate-line-info", NULL};
    g_autoptr(Assembly) assembly = assemble(NULL, two_kernels, options, "first", NULL);
    assert_non_null(assembly);
}

static bool limits(char *option, char *value) {
    return ptxas_limits_registers(&(Ptxas){.options = (char *[]){option, value, NULL}});
}

TEST(every_cap_on_registers_is_seen) {
    g_autoptr(ScratchFile) inner = scratch_file("-O3\r\n'--maxrreg'count\t32");
    g_autoptr(ScratchFile) harmless = scratch_file("-o -maxrregcount.cubin");
    g_autofree char *text = g_strdup_printf("--options-file=%s,%s", harmless, inner);
    g_autoptr(ScratchFile) outer = scratch_file(text);
    assert_true(limits("-maxrregcount=32", NULL));
    assert_true(limits("--maxntid", "256"));
    assert_true(limits("-minnctapersm=2", NULL));
    assert_true(limits("-optf", outer));
    assert_false(limits("-optf", harmless));
    assert_false(limits("-optf", NULL));
    assert_false(ptxas_limits_registers(NULL));
}

TEST(separate_compilation_is_seen) {
    assert_true(ptxas_sees_whole_program(&(Ptxas){.options = (char *[]){"-O3", NULL}}));
    assert_false(ptxas_sees_whole_program(&(Ptxas){.options = (char *[]){"-c", NULL}}));
    assert_false(ptxas_sees_whole_program(NULL));
}

TEST(known_gpus_are_plain_and_ascending) {
    g_autoptr(ScratchFile) path = scratch_file(
        "#!/bin/sh\nprintf 'sm_70 \\047%s\\047,' sm_100 sm_90a compute_86 sm_75 sm_90 sm_75 >&2\n");
    g_chmod(path, 0700);
    g_autoptr(GArray) gpus = ptxas_known_gpus(&(Ptxas){.path = path}, NULL);
    const unsigned expected[] = {75, 90, 100};
    assert_int_equal(gpus->len, G_N_ELEMENTS(expected));
    assert_memory_equal(gpus->data, expected, sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_read),
        cmocka_unit_test(a_missing_program_is_named),
        cmocka_unit_test(output_is_kept_where_the_host_ignores_its_children),
        cmocka_unit_test(wrong_ptx_is_rejected),
        cmocka_unit_test(the_builds_options_do_not_derail_a_run),
        cmocka_unit_test(every_cap_on_registers_is_seen),
        cmocka_unit_test(separate_compilation_is_seen),
        cmocka_unit_test(known_gpus_are_plain_and_ascending),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_TABLE(breakage_is_named, breakages);
}
