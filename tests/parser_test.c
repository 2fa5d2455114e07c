// Bad input gets one clear message, input as people save it is ordinary, and size is no danger.
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "engine/rewrite.h"
#include "parser/parse.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"

#define HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"
#define OPENING HEADER ".entry k(.param .u64 at) {\n"
#define PROLOGUE                                                                                   \
    OPENING ".reg .pred %p; .reg .b32 %v; .reg .b64 %at;\n"                                        \
            "ld.param.u64 %at, [at]; ld.global.u32 %v, [%at]; setp.lt.s32 %p, %v, 0;\n"
#define EPILOGUE "st.global.u32 [%at], %v;\nret;\n}\n"
#define KERNEL PROLOGUE "@%p bra A;\nadd.s32 %v, %v, 1;\nA:\n" EPILOGUE

typedef struct {
    const char *cause; // in the message
    const char *place; // how the message starts
    const char *text;
    size_t length;
} BadInput;

#define BYTES(text) text, sizeof(text) - 1

static const BadInput bad_inputs[] = {
    {"empty", "in.ptx: error: ", BYTES("")},
    {"cubin", "in.ptx: error: ", BYTES("\177ELF\2\1\1\0\0\0")},
    {"fatbin", "in.ptx: error: ", BYTES("\x50\xED\x55\xBA\1\0\x10\0")},
    {"UTF-16", "in.ptx: error: ", BYTES("\xFF\xFE.\0v\0e\0")},
    {"UTF-16", "in.ptx: error: ", BYTES("\xFE\xFF\0.\0v\0e")},
    {"UTF-16", "in.ptx: error: ", BYTES(".\0v\0e\0r\0s")},
    {"CUDA source", "in.ptx:1:1: error: ", BYTES("#include <cuda.h>\n")},
    {"CUDA source", "in.ptx:2:1: error: ", BYTES("// k\n__global__ void k() {}\n")},
    {"truncated", "in.ptx:1:", BYTES(".version 8.0\n")},
    {"truncated", "in.ptx:5:", BYTES(OPENING "add.s32 %r1, %r2")},
    {"never closed", "in.ptx:4:1: error: ", BYTES(HEADER "/* and so on\n")},
    {"never closed", "in.ptx:4:9: error: ", BYTES(HEADER ".file 1 \"a.cu\n")},
    {"'NOWHERE' is not defined", "in.ptx:5:1: error: ", BYTES(OPENING "bra NOWHERE;\n}\n")},
    {"'INNER' is not defined", "in.ptx:6:1: ", BYTES(OPENING "{ INNER: ret; }\nbra INNER;\n}\n")},
    {"'A' is defined twice", "in.ptx:6:1: error: ", BYTES(OPENING "A: ret;\nA: ret;\n}\n")},
    {"needs a label", "in.ptx:5:", BYTES(OPENING "bra 7;\n}\n")},
    {".branchtargets", "in.ptx:5:", BYTES(OPENING "A: brx.idx 0, A;\n}\n")},
    {"more labels", "in.ptx:5:", BYTES(OPENING "T: .branchtargets L<2000000000>;\n}\n")},
    {"64-bit", "in.ptx:5:13: error: ", BYTES(OPENING "mov.u64 %d, 0x10000000000000000;\n}\n")},
    {"character", "in.ptx:5:5: error: ", BYTES(OPENING "ret \xC3\xA9;\n}\n")},
    {"unexpected '}'", "in.ptx:6:1: error: ", BYTES(OPENING "ret\n}\n")},
};

static char *refusal(const char *text, size_t length) {
    g_autoptr(GError) error = NULL;
    assert_null(parse_text("in.ptx", text, length, &error));
    return g_strdup(error->message);
}

static void is_refused(void **state) {
    const BadInput *input = *state;
    g_autofree char *message = refusal(input->text, input->length);
    assert_contains(message, input->cause);
    assert_contains(message, input->place);
}

static char *rewritten(const char *text, size_t length, PassSet passes) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = parse_text("in.ptx", text, length, &error);
    assert_string_equal(error ? error->message : "", "");
    RewriteOptions options = REWRITE_DEFAULTS;
    options.passes = passes;
    options.force = options.no_ptxas = true;
    g_autoptr(Rewrite) rewrite = rewrite_module(module, &options);
    assert_int_equal(rewrite->warnings->len, 0);
    return g_strdup(rewrite->text->str);
}

TEST(the_message_points_at_the_place) {
    g_autofree char *message = refusal(BYTES(OPENING "  bra NOWHERE;\n}\n"));
    assert_contains(message, "\n  bra NOWHERE;\n  ^");
}

TEST(a_bom_and_a_final_nul_are_dropped) {
    g_autofree char *output = rewritten(BYTES("\xEF\xBB\xBF" KERNEL "\0"), 0);
    assert_string_equal(output, KERNEL);
}

TEST(comments_may_hold_any_text) {
    const char text[] = "// caf\xC3\xA9 \xFF\n" KERNEL "/* \xE2\x82\xAC */";
    g_autofree char *output = rewritten(BYTES(text), 0);
    assert_string_equal(output, text);
}

TEST(crlf_changes_no_rewrite) {
    g_autoptr(GString) text = g_string_new(KERNEL);
    g_string_replace(text, "\n", "\r\n", 0);
    g_autofree char *expected = rewritten(BYTES(KERNEL), ALL_PASSES);
    g_autofree char *output = rewritten(text->str, text->len, ALL_PASSES);
    assert_string_not_equal(expected, KERNEL);
    g_string_assign(text, output);
    g_string_replace(text, "\r", "", 0);
    assert_string_equal(text->str, expected);
}

TEST(a_function_cut_anywhere_is_refused) {
    for (size_t length = strlen(OPENING); length < strlen(KERNEL) - 1; length++) {
        g_autofree char *message = refusal(KERNEL, length);
        assert_true(g_regex_match_simple("^in.ptx:\\d+:\\d+: error: ", message, 0, 0));
    }
}

// Its length alone refuses it, so the text need not exist.
TEST(more_than_a_gibibyte_is_refused_unread) {
    g_autofree char *message = refusal(KERNEL, PARSE_MAX_BYTES + 1);
    assert_contains(message, "1 GiB");
}

// Each part is repeated, with "#" standing for its number and "+" for the next.
static GString *repeated(const char *opening, const char *closing, unsigned count) {
    GString *text = g_string_new(PROLOGUE);
    for (unsigned i = 0; i < 2 * count; i++) {
        unsigned number = i < count ? i : 2 * count - 1 - i;
        for (const char *at = i < count ? opening : closing; *at; at++)
            if (*at == '#' || *at == '+')
                g_string_append_printf(text, "%u", number + (*at == '+'));
            else
                g_string_append_c(text, *at);
    }
    g_string_append_printf(text, "L%u:\n%s", count, EPILOGUE);
    return text;
}

TEST(nesting_has_a_limit) {
    g_autoptr(GString) deep = repeated("{", "}", PARSE_MAX_NESTING - 1);
    g_autofree char *output = rewritten(deep->str, deep->len, 0);
    assert_string_equal(output, deep->str);

    const char *const brackets[][2] = {{"{", "}"}, {"(", ")"}, {"-", ""}, {"1?1:", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(brackets); i++) {
        g_autoptr(GString) text = repeated(brackets[i][0], brackets[i][1], 100000);
        g_string_insert(text, strlen(PROLOGUE), i ? "mov.u32 %v, " : "");
        g_autofree char *message = refusal(text->str, text->len);
        assert_contains(message, "nested");
    }
}

TEST(a_huge_range_of_registers_costs_nothing) {
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    g_autofree char *output =
        rewritten(BYTES(PROLOGUE ".reg .b32 %r<2000000000>;\nmov.u32 %r1999999999, 1;\n"
                                 "@%p bra A;\nadd.s32 %v, %v, %r1999999999;\nA:\n" EPILOGUE),
                  ALL_PASSES);
    getrusage(RUSAGE_SELF, &after);
    assert_contains(output, "%r<2000000000>");
    assert_in_range(after.ru_maxrss - before.ru_maxrss, 0, 16 * 1024);
}

typedef struct {
    const char *name, *opening, *closing;
} Shape;

static const Shape large_shapes[] = {
    {"a chain of values", "mad.lo.s32 %v, %v, %v, #;\n", ""},
    {"a chain of copies", "mov.u32 %v, %v; not.pred %p, %p;\n", ""},
    {"a chain of jumps", "L#: bra L+;\n", ""},
    {"a run of triangles", "L#: setp.lt.u32 %p, %v, #; @%p bra L+; ld.global.nc.u32 %v, [%at];\n",
     ""},
    {"nested triangles", "setp.lt.u32 %p, %v, #; @%p bra L#; add.s32 %v, %v, 1;\n",
     "L#: xor.b32 %v, %v, #;\n"},
    {"nested loops", "L#: add.s32 %v, %v, 1;\n", "setp.lt.u32 %p, %v, #; @%p bra L#;\n"},
};

static void *rewrite_text(void *data) {
    const GString *text = data;
    g_autoptr(Module) module = parse_valid("in.ptx", text->str);
    RewriteOptions options = REWRITE_DEFAULTS;
    options.force = options.reprint = options.no_ptxas = true;
    g_autoptr(Rewrite) rewrite = rewrite_module(module, &options);
    ir_module_free(parse_valid("out.ptx", rewrite->text->str));
    return GUINT_TO_POINTER(rewrite->warnings->len);
}

// Recursion on the size of the function would overflow this stack.
static void needs_little_stack(void **state) {
    enum { STACK_BYTES = 192 * 1024, REPEATS = 4000 };
    const Shape *shape = *state;
    g_autoptr(GString) text = repeated(shape->opening, shape->closing, REPEATS);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    void *warnings = NULL;
    assert_int_equal(pthread_create(&thread, &attributes, rewrite_text, text), 0);
    pthread_join(thread, &warnings);
    pthread_attr_destroy(&attributes);
    assert_null(warnings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_huge_range_of_registers_costs_nothing),
        cmocka_unit_test(the_message_points_at_the_place),
        cmocka_unit_test(a_bom_and_a_final_nul_are_dropped),
        cmocka_unit_test(comments_may_hold_any_text),
        cmocka_unit_test(crlf_changes_no_rewrite),
        cmocka_unit_test(a_function_cut_anywhere_is_refused),
        cmocka_unit_test(more_than_a_gibibyte_is_refused_unread),
        cmocka_unit_test(nesting_has_a_limit),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    failures += RUN_TABLE(is_refused, bad_inputs);
    return failures + RUN_TABLE(needs_little_stack, large_shapes) != 0;
}
