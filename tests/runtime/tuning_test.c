// Tuning files and their keys.
#include "engine/formats/tuning.h"

#include "engine/fingerprint.h"
#include "tests/runtime/scratch_file.h"
#include "tests/support/files.h"

#define HEAD ".version 8.0\n.target sm_90a\n.address_size 64\n"
#define KERNEL(name, label, step)                                                                  \
    ".entry " name "(.param .u64 " name "_param_0) {\n.reg .pred %p; .reg .b32 %r;\n"              \
    "mov.u32 %r, %tid.x;\n" label ":\nadd.u32 %r, %r, " step ";\nsetp.lt.u32 %p, %r, 9;\n"         \
    "@%p bra " label ";\nret;\n}\n"
#define ANONYMOUS(hash) "_ZN3ns130_GLOBAL__N__" hash "_5_an_cu_c1kEPi"
#define FILE_OF(entries) "{'format': 'ptxopt-tuning', 'version': 1, 'kernels': [" entries "]}"
#define ENTRY_OF(plan) FILE_OF("{'name': 'k', 'arch': 'sm_90', 'code': 'CODE', 'plan': " plan "}")

static const char usual[] = HEAD KERNEL("k", "$L__BB0_1", "1");

static char *fingerprint_of(const char *text) {
    g_autoptr(Module) module = parse_valid("a.ptx", text);
    return fingerprint_function(module->functions->pdata[module->functions->len - 1]);
}

static bool is_same_code(const char *a, const char *b) {
    g_autofree char *first = fingerprint_of(a);
    g_autofree char *second = fingerprint_of(b);
    return strcmp(first, second) == 0;
}

TEST(only_the_code_is_in_the_key) {
    assert_true(is_same_code(usual, HEAD KERNEL("j", "$a", "2") KERNEL("k", "$L__BB1_1", "1")));
    assert_true(is_same_code(usual, HEAD ".file 1 \"/a/b.cu\"\n.entry k(\r\n// out\r\n"
                                         "\t.param .u64 k_param_0 /* , */\r\n)\r\n{\n.reg .pred %p;"
                                         ".reg .b32 %r;\n.loc 1 7 2\nmov.u32 %r, %tid.x; $L__BB0_1:"
                                         "add.u32 %r,%r,1; setp.lt.u32 %p,%r,9; @%p bra $L__BB0_1;"
                                         "ret; }"));
    assert_true(is_same_code(HEAD KERNEL(ANONYMOUS("af18acda"), "$a", "1"),
                             HEAD KERNEL(ANONYMOUS("00c0ffee"), "$a", "1")));
    assert_false(is_same_code(usual, HEAD KERNEL("k", "$L__BB0_1", "2")));
}

TEST(names_lose_their_paths) {
    static const char *const names[][2] = {
        {ANONYMOUS("af18acda"), "_ZN3ns17private1kEPi"},
        {"_ZN28_INTERNAL_af18acda_5_an_cu_c1gE", "_ZN7private1gE"},
        {"__nv_static_19__af18acda_5_an_cu_c__ZN1n1sEPi", "__nv_static_7private__ZN1n1sEPi"},
        {"_ZN99_GLOBAL__N__af18acda_5_cut", "_ZN99_GLOBAL__N__af18acda_5_cut"},
        {"conv_128__x", "conv_128__x"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *stable = fingerprint_name(names[i][0]);
        assert_string_equal(stable, names[i][1]);
    }
}

// The plan that the files give the kernel of `text`, in words, or else the notice, or "none".
static char *look_up(const char *const *files, const char *text, const char *arch) {
    g_autoptr(Tuning) tuning = tuning_new();
    g_autofree char *code = fingerprint_of(usual);
    for (; *files; files++) {
        g_autoptr(GString) contents = g_string_new(*files);
        g_string_replace(contents, "CODE", code, 0);
        g_autoptr(ScratchFile) path = scratch_file(contents->str);
        assert_true(tuning_read(tuning, path, NULL));
    }
    g_autoptr(Module) module = parse_valid("a.ptx", text);
    char *notice = NULL;
    const Plan *plan = tuning_plan_for(tuning, module->functions->pdata[0], arch, &notice);
    assert_false(plan && notice);
    return plan ? plan_describe(plan) : notice ? notice : g_strdup("none");
}

#define assert_gives(expected, text, arch, ...)                                                    \
    do {                                                                                           \
        g_autofree char *found = look_up((const char *const[]){__VA_ARGS__, NULL}, text, arch);    \
        assert_contains(found, expected);                                                          \
    } while (0)

#define BUDGET ENTRY_OF("[{'pass': 'registers', 'site': 0, 'limit': 64}]")

TEST(an_entry_applies_to_its_code_and_architecture) {
    assert_gives("registers@0(limit=64)", usual, NULL, BUDGET);
    assert_gives("registers@0(limit=64)", usual, "sm_90", "\xef\xbb\xbf" BUDGET "\r\n");
    assert_gives("is for sm_90, not sm_120", usual, "sm_120", BUDGET);
    assert_gives("is stale", HEAD KERNEL("k", "$a", "2"), NULL, BUDGET);
    assert_gives("none", HEAD KERNEL("j", "$a", "1"), NULL, BUDGET);
}

TEST(the_later_file_wins) {
    assert_gives("the original", usual, NULL, BUDGET, ENTRY_OF("[]"));
    assert_gives("limit=64", usual, NULL, ENTRY_OF("[]"), BUDGET, FILE_OF(""));
}

TEST(a_step_of_another_version_gives_a_notice) {
    assert_gives("does not know", usual, NULL, ENTRY_OF("[{'pass': 'tile'}]"));
    assert_gives("does not know", usual, NULL, ENTRY_OF("[{'pass': 'registers', 'limit': 1}]"));
    assert_gives("does not know", usual, NULL, ENTRY_OF("[{'pass': 'registers', 'limt': 64}]"));
}

TEST(what_is_recorded_reads_back) {
    g_autoptr(Module) old = parse_valid("a.ptx", HEAD KERNEL("k", "$a", "2"));
    g_autoptr(Module) module = parse_valid("a.ptx", usual);
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    g_autoptr(Tuning) tuning = tuning_new();
    tuning_record(tuning, old->functions->pdata[0], "sm_90", plan, "GPU", 1);
    tuning_record(tuning, module->functions->pdata[0], "sm_80", plan, "GPU", 1);
    plan_add(plan, (Step){pass_named("registers"), 3, false, {128}, 0});
    plan_add(plan, (Step){pass_named("registers"), 5, false, {128}, 0});
    plan_add(plan, (Step){pass_named("if-convert"), EVERY_SITE, true, {0}, 0});
    tuning_record(tuning, module->functions->pdata[0], "sm_90a", plan, "GPU", 1.5);

    g_autofree char *text = tuning_text(tuning);
    assert_gives("registers@3,5(limit=128) no-if-convert", usual, NULL, text);
    assert_gives("the original", usual, "sm_80", text);
    assert_gives("the original", old->text, NULL, text);
    assert_gives("is for sm_90, not sm_80", old->text, "sm_80", text);
    assert_gives("is stale", HEAD KERNEL("k", "$a", "3"), NULL, text);
}

#define VERSIONS_OF(versions) ENTRY_OF("[], 'versions': " versions)

TEST(facts_read_back) {
    static const char file[] =
        ENTRY_OF("[{'pass': 'if-convert', 'version': 2, 'site': 4}], 'versions': ["
                 "[{'block': 'y', 'equals': 8}, {'grid': 'x', 'between': [1, 99]},"
                 " {'parameter': 0, 'offset': 0, 'bytes': 8, 'multiple_of': 16}],"
                 "[{'parameter': 3, 'offset': 6, 'bytes': 2, 'equals': -1},"
                 " {'parameter': 1, 'bytes': 8, 'nonzero': true},"
                 " {'constant': 'dims', 'offset': 4, 'bytes': 4, 'power_of_two': true}]]");
    static const char words[] =
        "[block.y=8,1<=grid.x<=99,p0%16=0] [p3+6=-1,p1!=0,dims+4=2^k] if-convert#2@4";
    assert_gives(words, usual, NULL, file);

    g_autoptr(Module) module = parse_valid("a.ptx", usual);
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    LaunchVersion version = {
        1, {{{SOURCE_CONSTANT, 0, g_intern_string("c"), 8, 8}, RELATION_BETWEEN, INT64_MIN, 5}}};
    g_array_append_val(plan->versions, version);
    g_autoptr(Tuning) tuning = tuning_new();
    tuning_record(tuning, module->functions->pdata[0], NULL, plan, "GPU", 1.5);
    g_autofree char *text = tuning_text(tuning);
    assert_gives("[-9223372036854775808<=c+8<=5]", usual, NULL, text);
}

TEST(a_fact_that_cannot_be_followed_gives_a_notice) {
    static const char *const files[] = {
        VERSIONS_OF("[[{}]]"),
        VERSIONS_OF("[[{'block': 'w', 'equals': 1}]]"),
        VERSIONS_OF("[[{'block': 'x', 'grid': 'x', 'equals': 1}]]"),
        VERSIONS_OF("[[{'block': 'x', 'equals': 1, 'nonzero': true}]]"),
        VERSIONS_OF("[[{'block': 'x', 'nonzero': false}]]"),
        VERSIONS_OF("[[{'block': 'x', 'multiple_of': 12}]]"),
        VERSIONS_OF("[[{'block': 'x', 'between': [2, 1]}]]"),
        VERSIONS_OF("[[{'parameter': 0, 'equals': 1}]]"),
        VERSIONS_OF("[[{'parameter': -1, 'bytes': 4, 'equals': 1}]]"),
        VERSIONS_OF("[[{'parameter': 0, 'bytes': 3, 'equals': 1}]]"),
        VERSIONS_OF("[[{'parameter': 0, 'bytes': 1, 'equals': 128}]]"),
        VERSIONS_OF("[[{'constant': 7, 'bytes': 4, 'equals': 1}]]"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_gives("does not know", usual, NULL, files[i]);
}

TEST(updating_a_file_of_version_1_keeps_its_entries) {
    g_autofree char *code = fingerprint_of(usual);
    g_autoptr(GString) contents = g_string_new(BUDGET);
    g_string_replace(contents, "CODE", code, 0);
    g_autoptr(ScratchFile) path = scratch_file(contents->str);
    g_autoptr(Tuning) tuning = tuning_new();
    assert_true(tuning_read(tuning, path, NULL));
    g_autoptr(Module) module = parse_valid("a.ptx", usual);
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    tuning_record(tuning, module->functions->pdata[0], "sm_80", plan, "GPU", 1);
    g_autofree char *text = tuning_text(tuning);
    assert_contains(text, "\"version\": 2");
    assert_gives("registers@0(limit=64)", usual, "sm_90", text);
}

static const Damage damages[] = {
    {"\"versions\" must be an array of at most 8",
     VERSIONS_OF("[[], [], [], [], [], [], [], [], []]")},
    {"versions[0] must be an array", VERSIONS_OF("[{}]")},
    {"versions[1][0] must be an object", VERSIONS_OF("[[], [3]]")},
    {"a step is for version 1, which is not among",
     ENTRY_OF("[{'pass': 'if-convert', 'version': 1}]")},
    {":1:1: error: not a valid tuning file", ""},
    {":2:9: error: not a valid tuning file", "{\n'format':"},
    {"UTF-16", "\xff\xfe{"},
    {"not a tuning file", "[]"},
    {"\"format\" must be \"ptxopt-tuning\"", "{'format': 'ptxopt-launch', 'version': 1}"},
    {"\"version\" 1 to 2 only", "{'format': 'ptxopt-tuning', 'version': 3, 'kernels': []}"},
    {"\"kernels\" must be an array", "{'format': 'ptxopt-tuning', 'version': 1}"},
    {"kernels[0]: \"arch\" is missing", FILE_OF("{'name': 'k'}")},
    {"\"plan\" is missing; unknown key \"plna\"",
     FILE_OF("{'name': 'k', 'arch': 'sm_90', 'code': '0', 'plna': []}")},
    {"plan[0]: unknown key \"pas\"", ENTRY_OF("[{'pas': 'registers'}]")},
    {"unknown key \"kernals\"", "{'format': 'ptxopt-tuning', 'version': 1, 'kernals': []}"},
    {"kernels[0]: expected object", FILE_OF("7")},
    {"\"plan\" must be an array", ENTRY_OF("{}")},
    {"site -1 is out of range", ENTRY_OF("[{'pass': 'registers', 'site': -1}]")},
    {"expected integer", ENTRY_OF("[{'pass': 'registers', 'limit': '64'}]")},
};

static void damage_is_named(void **state) {
    const Damage *damage = *state;
    g_autoptr(ScratchFile) path = scratch_file(damage->text);
    g_autoptr(Tuning) tuning = tuning_new();
    g_autoptr(GError) error = NULL;
    assert_false(tuning_read(tuning, path, &error));
    assert_names_damage(error, path, damage);
}

TEST(an_endless_file_is_refused) {
    g_autoptr(Tuning) tuning = tuning_new();
    g_autoptr(GError) error = NULL;
    assert_false(tuning_read(tuning, "/dev/zero", &error));
    assert_contains(error->message, "at most 64 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_code_is_in_the_key),
        cmocka_unit_test(names_lose_their_paths),
        cmocka_unit_test(an_entry_applies_to_its_code_and_architecture),
        cmocka_unit_test(the_later_file_wins),
        cmocka_unit_test(a_step_of_another_version_gives_a_notice),
        cmocka_unit_test(what_is_recorded_reads_back),
        cmocka_unit_test(facts_read_back),
        cmocka_unit_test(a_fact_that_cannot_be_followed_gives_a_notice),
        cmocka_unit_test(updating_a_file_of_version_1_keeps_its_entries),
        cmocka_unit_test(an_endless_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_TABLE(damage_is_named, damages);
}
