// The simplifier, on kernels that count as copies, judged by the interpreter.
#include <string.h>

#include "ir/transform/cleanup.h"
#include "ir/transform/rules.h"
#include "tests/support/files.h"
#include "tests/support/judge.h"
#include "tests/support/unit.h"

enum { THREADS = 256, MOST_RESULTS = 1024 };

// Each pair of these is some thread's %x and %y.
static const int64_t edges[] = {0,  1,         2,         7,         8,         -1,
                                -2, -8,        INT16_MAX, INT16_MIN, INT32_MAX, INT32_MAX - 3,
                                3,  INT32_MIN, INT64_MAX, INT64_MIN};

// %x and %y come in each width, with 1 for a predicate. %t and %u are scratch; %n is a parameter.
static Module *kernel_with(const char *body) {
    g_autofree char *text = g_strdup_printf(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".entry k(.param .u64 in, .param .u64 out, .param .u32 n) {\n"
        ".reg .pred %%x1, %%y1, %%t1, %%u1; .reg .b16 %%x16, %%y16, %%t16, %%u16;\n"
        ".reg .b32 %%x32, %%y32, %%t32, %%u32, %%v, %%n; .reg .f32 %%f;\n"
        ".reg .b64 %%x64, %%y64, %%t64, %%u64, %%in, %%out;\n"
        "ld.param.u64 %%in, [in]; ld.param.u64 %%out, [out]; ld.param.u32 %%n, [n];\n"
        "mov.u32 %%v, %%tid.x; mad.wide.u32 %%in, %%v, 16, %%in;\n"
        "mad.wide.u32 %%out, %%v, %d, %%out; ld.global.v2.u64 {%%x64, %%y64}, [%%in];\n"
        "cvt.u32.u64 %%x32, %%x64; cvt.u16.u64 %%x16, %%x64; setp.lt.s64 %%x1, %%x64, 0;\n"
        "cvt.u32.u64 %%y32, %%y64; cvt.u16.u64 %%y16, %%y64; setp.lt.s64 %%y1, %%y64, 0;\n"
        "%s\nret; }\n",
        8 * MOST_RESULTS, body);
    return parse_valid("test.ptx", text);
}

static Trial *trial_of_edges(void) {
    Trial *trial = trial_new(1, THREADS);
    uint32_t *in = trial_add_buffer(trial, (size_t)4 * THREADS);
    for (size_t thread = 0; thread < THREADS; thread++) {
        const int64_t pair[] = {edges[thread % G_N_ELEMENTS(edges)],
                                edges[thread / G_N_ELEMENTS(edges)]};
        memcpy(in + 4 * thread, pair, sizeof pair);
    }
    trial_add_buffer(trial, (size_t)2 * MOST_RESULTS * THREADS);
    trial_add_value(trial, 8);
    return trial;
}

static void assert_same_results(const Function *kernel, const Function *rewritten) {
    g_autoptr(Trial) trial = trial_of_edges();
    g_autoptr(GError) error = NULL;
    g_autoptr(Aftermath) expected = interpret(kernel, trial, &error);
    assert_string_equal(error ? error->message : "", "");
    g_autofree char *text = module_text_with(rewritten);
    g_autofree char *failure = judge_text(&(Subject){kernel, trial, expected, false}, text);
    if (failure)
        fail_msg("%s\n%s\nbecame\n%s", failure, kernel->module->text, text);
}

// The text of the result, which has been checked.
static char *simplified(const char *body, bool copied, void (*prepare)(Instr *instr)) {
    g_autoptr(Module) module = kernel_with(body);
    const Function *kernel = ir_find_function(module, "k");
    g_autoptr(Function) copy = ir_function_copy(kernel);
    FOR_EACH_BLOCK (block, copy) {
        block->copied = copied;
        for (Instr *instr = block->first; instr && prepare; instr = instr->next)
            prepare(instr);
    }
    g_auto(Analyses) analyses = {.function = copy};
    cleanup(&analyses);
    assert_same_results(kernel, copy);
    return module_text_with(copy);
}

// The rules, one row at a time

typedef struct {
    const char *stem;
    const char *types;
    // The widths of the result and the sources: w is the type's, d double, c a count, p a
    // predicate. n is a constant other than 0, of the type's width.
    const char *shape;
} Operation;

#define NUMBERS "s16 u16 s32 u32 s64 u64"
#define BITS "b16 b32 b64"

static const Operation operations[] = {
    {"add", NUMBERS, "www"},      {"sub", NUMBERS, "www"},
    {"mul.lo", NUMBERS, "www"},   {"mul.wide", "s16 u16 s32 u32", "dww"},
    {"mad.lo", NUMBERS, "wwww"},  {"mad.wide", "s16 u16 s32 u32", "dwwd"},
    {"div", NUMBERS, "wwn"},      {"rem", NUMBERS, "wwn"},
    {"min", NUMBERS, "www"},      {"max", NUMBERS, "www"},
    {"and", BITS " pred", "www"}, {"or", BITS " pred", "www"},
    {"xor", BITS " pred", "www"}, {"not", BITS " pred", "ww"},
    {"mov", "pred", "ww"},        {"neg", "s16 s32 s64", "ww"},
    {"shl", BITS, "wwc"},         {"shr", NUMBERS " b32", "wwc"},
    {"selp", BITS, "wwwp"},       {"cvt.s32", NUMBERS, "cw"},
    {"setp.eq", NUMBERS, "pww"},  {"setp.ne", BITS, "pww"},
    {"setp.lt", NUMBERS, "pww"},  {"setp.le", NUMBERS, "pww"},
    {"setp.gt", NUMBERS, "pww"},  {"setp.ge", NUMBERS, "pww"},
    {"setp.hs", "u32", "pww"},
};

static unsigned width_of(char letter, unsigned bits) {
    return letter == 'w' || letter == 'n' ? bits
           : letter == 'd'                ? 2 * bits
           : letter == 'c'                ? 32
                                          : 1;
}

enum { SOURCE_CHOICES = 9, FIRST_NONZERO = 3 };

static void append_source(GString *out, unsigned choice, unsigned bits) {
    const int64_t constants[] = {0, 1, -1, 8, -5, 67, (int64_t)((uint64_t)1 << (bits - 1))};
    if (choice < 2 || (bits == 1 && choice > 4))
        g_string_append_printf(out, ", %s%%%c%u", choice > 4 ? "!" : "", "xy"[choice % 2], bits);
    else
        g_string_append_printf(out, ", %" G_GINT64_FORMAT, constants[choice - 2]);
}

// The operation on every combination of sources, with each result stored.
static char *all_forms(const Operation *operation, const char *type) {
    unsigned bits = type_bits(type_named(type, strlen(type))), forms = 1;
    unsigned result = width_of(operation->shape[0], bits);
    for (const char *source = operation->shape + 1; *source; source++)
        forms *= SOURCE_CHOICES;
    GString *body = g_string_new(NULL);
    for (unsigned form = 0; form < forms; form++) {
        g_string_append_printf(body, "%s.%s %%t%u", operation->stem, type, result);
        unsigned rest = form;
        for (const char *source = operation->shape + 1; *source; source++, rest /= SOURCE_CHOICES)
            append_source(body, MAX(rest % SOURCE_CHOICES, *source == 'n' ? FIRST_NONZERO : 0),
                          width_of(*source, bits));
        unsigned stored = result == 1 ? 32 : result;
        g_string_append_printf(body, "; %s st.global.u%u [%%out+%u], %%t%u;\n",
                               result == 1 ? "selp.u32 %t32, %x32, 77, %t1;" : "", stored, 8 * form,
                               stored);
    }
    return g_string_free(body, FALSE);
}

static void check_rules_on(const char *body, bool *fired) {
    g_autoptr(Module) module = kernel_with(body);
    const Function *kernel = ir_find_function(module, "k");
    g_autoptr(Function) copy = ir_function_copy(kernel);
    FOR_EACH_INSTR (instr, copy->first)
        for (int row;
             rules_cover(copy, instr) && (row = rules_apply(copy, instr, true)) != NO_RULE;)
            fired[row] = true;
    assert_same_results(kernel, copy);
}

TEST(every_rule_fires_and_keeps_results) {
    g_autofree bool *fired = g_new0(bool, (size_t)rules_count());
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        g_auto(GStrv) types = g_strsplit(operations[i].types, " ", -1);
        for (char **type = types; *type; type++) {
            g_autofree char *body = all_forms(&operations[i], *type);
            check_rules_on(body, fired);
        }
    }
    for (int row = 0; row < rules_count(); row++)
        if (!fired[row])
            fail_msg("row %d of rules.def never fires", row);
}

// Implications, where sums wrap round

// Sets %t1 by a comparison of few enough forms that one often decides another.
static void append_comparison(GString *out, GRand *random, unsigned bits, char sign) {
    static const char *const compares[] = {"eq", "ne", "lt", "le", "gt", "ge"};
    for (const char *side = "tu"; *side; side++) {
        int offset = g_rand_int_range(random, -2, 4), form = g_rand_int_range(random, 0, 8);
        if (form == 0)
            g_string_append_printf(out, "mov.b%u %%%c%u, %d;", bits, *side, bits, offset);
        else if (form == 1)
            g_string_append_printf(out, "sub.s%u %%%c%u, %%y%u, %%x%u;", bits, *side, bits, bits,
                                   bits);
        else
            g_string_append_printf(out, "add.s%u %%%c%u, %%%c%u, %d;", bits, *side, bits,
                                   *side == 't' || form < 4 ? 'x' : 'y', bits, offset);
    }
    g_string_append_printf(out, "setp.%s.%c%u %%t1, %%t%u, %%u%u;\n",
                           compares[g_rand_int_range(random, 0, G_N_ELEMENTS(compares))],
                           g_rand_int_range(random, 0, 8) ? sign : 'u', bits, bits, bits);
}

static unsigned count_of(const char *text, const char *word) {
    unsigned count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

TEST(implied_comparisons_keep_results) {
    enum { KERNELS = 300, PREMISES = 3, QUESTIONS = 30 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned left = 0;
    for (unsigned kernel = 0; kernel < KERNELS; kernel++) {
        g_autoptr(GString) body = g_string_new(NULL);
        for (unsigned i = 0; i < PREMISES * QUESTIONS; i++) {
            append_comparison(body, random, 16U << kernel % 3, kernel % 2 ? 's' : 'u');
            g_string_append_printf(body, "@%%t1 st.global.u32 [%%out+%u], 1;\n", 8 * i);
            if (i % QUESTIONS == 0)
                g_string_append(body, g_rand_boolean(random) ? "@%t1 bra END;" : "@!%t1 bra END;");
        }
        g_string_append(body, "END:");
        g_autofree char *text = simplified(body->str, true, NULL);
        left += count_of(text, "setp");
    }
    assert_in_range(left, 1, KERNELS * PREMISES * QUESTIONS * 9 / 10);
}

// What must and must not happen

typedef struct {
    const char *body; // %v is stored after it
    bool copied;
    const char *has, *lacks; // patterns; may be NULL
} Case;

#define IF_N_IS_8 "setp.ne.s32 %t1, %n, 8; @%t1 bra END;"
#define BELOW_Y(offset) "add.s32 %t32, %x32, " #offset "; setp.lt.s32 %t1, %t32, %y32;"

static const Case cases[] = {
    {"mov.u32 %t32, 4; mul.lo.s32 %v, %t32, %x32;", false, "shl.b32\\s+%v, %x32, 2", NULL},
    {"mov.pred %t1, -1; xor.pred %u1, %x1, %t1; not.pred %t1, %u1; @!%t1 add.s32 %v, %v, 1;", false,
     "@!%x1 add", "\\.pred\\s+%[tu]1, %"},
    {"not.pred %t1, %x1; setp.lt.s32 %x1, %y32, 5; @%t1 add.s32 %v, %v, 1; @%x1 neg.s32 %v, %v;",
     false, "@%t1 add", NULL},
    {"mov.pred %t1, 0; @%t1 bra END;", false, NULL, "bra"},
    {IF_N_IS_8 "rem.u32 %v, %x32, %n;", false, "rem", NULL},
    {IF_N_IS_8 "rem.u32 %v, %x32, %n;", true, "and.b32\\s+%v, %x32, 7", NULL},
    {IF_N_IS_8 "add.s32 %v, %n, 1; cvt.rn.f32.s32 %f, %v; lg2.approx.f32 %f, %f;"
               "mov.b32 %v, %f;",
     true, "%v, %n, 1", NULL},
    {"@%x1 bra END; @%x1 add.s32 %v, %v, 5; @!%x1 add.s32 %v, %v, 6;", true,
     "\tadd.s32\\s+%v, %v, 6", "%v, 5"},
    {"and.pred %t1, %x1, %y1; vote.sync.all.pred %u1, %t1, -1; @!%u1 bra END;"
     "selp.b32 %v, %x32, %n, %y1;",
     true, NULL, "selp"},
    {"and.pred %t1, %x1, %y1; @%t1 bra END; selp.b32 %v, %x32, %n, %y1;", true, "selp", NULL},
    {"mov.u32 %v, 1; @%x1 bra JOIN; mov.u32 %v, 1; JOIN: add.s32 %v, %v, 2;", true, "%v, 3", NULL},
    {"mov.u32 %v, 1; @%x1 bra JOIN; mov.u32 %v, 2; JOIN: add.s32 %v, %v, 2;", true, "%v, %v, 2",
     NULL},
    {"mov.u32 %t32, %x32; add.s32 %v, %t32, %n;", true, "%v, %x32, %n", NULL},
    {"mov.u32 %t32, %x32; @%y1 neg.s32 %x32, %n; add.s32 %v, %t32, %x32;", true, "%v, %t32, %x32",
     NULL},
    {"mul.lo.s32 %t32, %x32, %n; mul.lo.s32 %u32, %x32, %n; sub.s32 %v, %t32, %u32;", true, NULL,
     "mul"},
    {"mul.lo.s32 %t32, %x32, %n; neg.s32 %x32, %x32; mul.lo.s32 %u32, %x32, %n;"
     "sub.s32 %v, %t32, %u32;",
     true, "sub", NULL},
    {BELOW_Y(7) "setp.le.s32 %u1, %x32, %t32; and.pred %t1, %t1, %u1; @!%t1 bra END;" BELOW_Y(
         3) "selp.b32 %v, 5, 6, %t1;",
     true, NULL, "selp"},
    {BELOW_Y(7) "@!%t1 bra END;" BELOW_Y(3) "selp.b32 %v, 5, 6, %t1;", true, "selp", NULL},
    {"sub.s32 %t32, %y32, %x32; setp.gt.u32 %t1, %t32, 8; @!%t1 bra END; add.s32 %t32, %x32, 4;"
     "setp.ne.s32 %t1, %t32, %y32; selp.b32 %v, 5, 6, %t1;",
     true, NULL, "selp"},
    {"TOP: mov.u32 %t32, 3; add.s32 %v, %v, %t32; setp.lt.u32 %t1, %v, 300; @%t1 bra TOP;", false,
     "TOP:\\s+mov.u32\\s+%t32, 3", NULL},
};

static void meets_its_patterns(void **state) {
    const Case *test = *state;
    g_autofree char *body = g_strconcat(test->body, " st.global.u32 [%out], %v; END:", NULL);
    g_autofree char *text = simplified(body, test->copied, NULL);
    if ((test->has && !g_regex_match_simple(test->has, text, 0, 0)) ||
        (test->lacks && g_regex_match_simple(test->lacks, text, 0, 0)))
        fail_msg("it became\n%s", text);
}

static void seal(Instr *instr) {
    instr->flags |= instr->opcode == OP_XOR   ? INSTR_ADDED
                    : instr->opcode == OP_SUB ? INSTR_FRAGILE
                    : instr->opcode == OP_MOV ? INSTR_UNIFORM
                                              : 0;
}

TEST(veils_and_marks_are_left_alone) {
    g_autofree char *text = simplified("mov.u32 %t32, 0; xor.b32 %v, %x32, 0; sub.s32 %v, %v, 1;"
                                       "or.b32 %v, %v, %t32; st.global.u32 [%out], %v;",
                                       true, seal);
    assert_contains(text, "xor.b32");
    assert_contains(text, "sub.s32");
    assert_contains(text, "%v, %v, %t32");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rule_fires_and_keeps_results),
        cmocka_unit_test(implied_comparisons_keep_results),
        cmocka_unit_test(veils_and_marks_are_left_alone),
    };
    return RUN_TABLE(meets_its_patterns, cases) + cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
