// libptxopt, through its public header alone.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <ptxopt.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

enum { THREADS = 4, CALLS_PER_THREAD = 25 };

static const char counting[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                               ".entry count(.param .u64 out, .param .u32 limit) {\n"
                               ".reg .pred %p<3>; .reg .b32 %r<5>; .reg .b64 %a;\n"
                               "ld.param.u64 %a, [out]; ld.param.u32 %r1, [limit];\n"
                               "mov.u32 %r2, %tid.x; mov.u32 %r3, 0;\n"
                               "LOOP: setp.lt.u32 %p1, %r3, %r1;\n"
                               "selp.u32 %r4, 1, 0, %p1; add.s32 %r2, %r2, %r4;\n"
                               "add.s32 %r3, %r3, 1; setp.lt.u32 %p2, %r3, 999; @%p2 bra LOOP;\n"
                               "st.global.u32 [%a], %r2; ret; }\n";

// The text counts its NUL, as NVRTC's does.
static char *rewritten(const PtxoptOptions *options) {
    PtxoptResult *result = ptxopt_rewrite(counting, sizeof counting, NULL, options);
    char *text = g_strdup(ptxopt_result_ptx(result, NULL));
    ptxopt_result_free(result);
    return text;
}

static void rewrites_by_default(G_GNUC_UNUSED void **state) {
    PtxoptResult *result = ptxopt_rewrite(counting, sizeof counting, NULL, NULL);
    size_t length = 0;
    const char *text = ptxopt_result_ptx(result, &length);
    assert_int_equal(length, strlen(text));
    assert_null(strstr(text, "selp"));
    assert_string_equal(ptxopt_result_log(result), "");
    ptxopt_result_free(result);
}

static void obeys_options(G_GNUC_UNUSED void **state) {
    const char *const leave_alone[][2] = {
        {"disable", "selp-to-guard"}, {"passes", "strip-mma"}, {"kernel", "other"}};
    for (size_t i = 0; i < G_N_ELEMENTS(leave_alone); i++) {
        PtxoptOptions *options = ptxopt_options_new();
        assert_null(ptxopt_options_set(options, leave_alone[i][0], leave_alone[i][1]));
        g_autofree char *text = rewritten(options);
        assert_string_equal(text, counting);
        ptxopt_options_free(options);
    }
}

static void logs_remarks_on_request(G_GNUC_UNUSED void **state) {
    PtxoptOptions *options = ptxopt_options_new();
    assert_null(ptxopt_options_set(options, "remarks", NULL));
    PtxoptResult *result = ptxopt_rewrite(counting, strlen(counting), "k.ptx", options);
    assert_true(g_regex_match_simple("k.ptx:9:\\d+: remark: selp-to-guard applied",
                                     ptxopt_result_log(result), 0, 0));
    ptxopt_result_free(result);
    ptxopt_options_free(options);
}

static void explains_wrong_options(G_GNUC_UNUSED void **state) {
    const char *const wrong[][3] = {
        {"arch", "90", "such as sm_90"},    {"passes", "none", "no pass is named 'none'"},
        {"tuning", "/no/such", "/no/such"}, {"ptxas", "/no/such", "no such program"},
        {"force", "yes", "with a value"},   {"arch", NULL, "without a value"},
    };
    PtxoptOptions *options = ptxopt_options_new();
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_non_null(strstr(ptxopt_options_set(options, wrong[i][0], wrong[i][1]), wrong[i][2]));
    g_autofree char *text = rewritten(options);
    assert_null(strstr(text, "selp"));
    ptxopt_options_free(options);
}

static void returns_errors(G_GNUC_UNUSED void **state) {
    const size_t lengths[] = {0, sizeof counting / 2};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        PtxoptResult *result = ptxopt_rewrite(counting, lengths[i], "cut.ptx", NULL);
        assert_null(ptxopt_result_ptx(result, NULL));
        assert_true(g_regex_match_simple("^cut.ptx.*error: ", ptxopt_result_log(result), 0, 0));
        ptxopt_result_free(result);
    }
}

static void survives_a_limit_on_file_size(G_GNUC_UNUSED void **state) {
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_DFL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof counting / 2, before.rlim_max});
    g_autofree char *text = rewritten(NULL);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_non_null(text);
    assert_true(signal(SIGXFSZ, SIG_DFL) == SIG_DFL);
}

static void *rewrite_often(void *options) {
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < CALLS_PER_THREAD; i++)
        g_ptr_array_add(texts, rewritten(options));
    return texts;
}

static void threads_share_options(G_GNUC_UNUSED void **state) {
    PtxoptOptions *options = ptxopt_options_new();
    g_autofree char *expected = rewritten(options);
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new(NULL, rewrite_often, options);
    for (int i = 0; i < THREADS; i++) {
        g_autoptr(GPtrArray) texts = g_thread_join(threads[i]);
        for (unsigned call = 0; call < texts->len; call++)
            assert_string_equal(texts->pdata[call], expected);
    }
    ptxopt_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewrites_by_default),
        cmocka_unit_test(obeys_options),
        cmocka_unit_test(logs_remarks_on_request),
        cmocka_unit_test(explains_wrong_options),
        cmocka_unit_test(returns_errors),
        cmocka_unit_test(threads_share_options),
        cmocka_unit_test(survives_a_limit_on_file_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
