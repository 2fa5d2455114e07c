// Another spelling of a kernel gets the same default plan. Each respelling keeps the ordinals, so
// that sites can be compared too.
#include "ir/analysis/analyses.h"
#include "ir/analysis/condition.h"
#include "ir/build.h"
#include "passes/framework/optimise.h"
#include "tests/generator/generator.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"

enum { GENERATED_KERNELS = 300 };

static bool is_exact(const Function *function, const Instr *instr) {
    return value_is_integer_op(function, instr) ||
           (instr->mnemonic->type == TYPE_PRED && !instr->effects);
}

static void rename_as(Function *function, Instr *instr, const char *stem, Type type) {
    instr->mnemonic =
        ir_mnemonic(function->module, build_typed(&(Builder){.function = function}, stem, type));
    instr->opcode = (uint8_t)instr->mnemonic->opcode;
}

static void swap_sources(Instr *instr) {
    Operand first = instr->operands[1];
    instr->operands[1] = instr->operands[2];
    instr->operands[2] = first;
    instr->operands[1].slot = 1;
    instr->operands[2].slot = 2;
}

static void commute(Function *function, Instr *instr) {
    static const bool commutes[OP_COUNT] = {
        [OP_ADD] = true, [OP_MUL] = true, [OP_MAD] = true, [OP_AND] = true,
        [OP_OR] = true,  [OP_XOR] = true, [OP_MIN] = true, [OP_MAX] = true,
    };
    if (commutes[instr->opcode] && is_exact(function, instr))
        swap_sources(instr);
}

static void compare_as(Function *function, Instr *setp, Compare compare) {
    static const char *const stems[] = {
        [COMPARE_EQ] = "setp.eq", [COMPARE_NE] = "setp.ne", [COMPARE_LT] = "setp.lt",
        [COMPARE_LE] = "setp.le", [COMPARE_GT] = "setp.gt", [COMPARE_GE] = "setp.ge",
    };
    rename_as(function, setp, stems[compare], setp->mnemonic->type);
}

static void mirror(Function *function, Instr *instr) {
    const Mnemonic *mnemonic = instr->mnemonic;
    if (instr->opcode != OP_SETP || instr->operand_count != 3 || !type_is_integer(mnemonic->type))
        return;
    compare_as(function, instr,
               condition_swapped((Comparison){.compare = mnemonic->compare}).compare);
    swap_sources(instr);
}

static bool has_constant(const Function *function, const Instr *instr, Opcode opcode) {
    return instr->opcode == opcode && value_is_integer_op(function, instr) &&
           instr->operands[2].kind == OPERAND_INTEGER;
}

static void multiply_for_shift(Function *function, Instr *instr) {
    unsigned bits = type_bits(instr->mnemonic->type);
    if (!has_constant(function, instr, OP_SHL) || (uint64_t)instr->operands[2].number >= bits)
        return;
    instr->operands[2].number = (int64_t)((uint64_t)1 << instr->operands[2].number);
    rename_as(function, instr, "mul.lo", signed_type(bits));
}

static void subtract_for_add(Function *function, Instr *instr) {
    if (!has_constant(function, instr, OP_ADD))
        return;
    instr->operands[2].number = (int64_t) - (uint64_t)instr->operands[2].number;
    rename_as(function, instr, "sub", instr->mnemonic->type);
}

static bool is_two_way(const Instr *instr) {
    return instr->opcode == OP_BRA && ir_is_guarded(instr) && instr->block->fallthrough;
}

static void invert_branch(Function *function G_GNUC_UNUSED, Instr *instr) {
    if (!is_two_way(instr))
        return;
    Block *block = instr->block, *taken = block->taken;
    block->taken = block->fallthrough;
    block->fallthrough = taken;
    instr->guard = operand_not(instr->guard);
}

// The comparison just before a branch is negated, if nothing else reads it.
static void negate_comparison(Function *function, Instr *instr) {
    Instr *setp = instr->previous;
    Comparison opposite;
    if (!is_two_way(instr) || !setp || value_made_by(instr->guard.value, OP_SETP) != setp ||
        instr->guard.value->uses->next || !condition_of_setp(setp, false, &opposite))
        return;
    compare_as(
        function, setp,
        (opposite.left == &setp->operands[1] ? opposite : condition_swapped(opposite)).compare);
    instr->guard = operand_not(instr->guard);
}

// Each arm that a branch fell into is moved to the end, and branched to.
static void swap_layout(Function *function) {
    g_autoptr(GPtrArray) arms = g_ptr_array_new();
    FOR_EACH_BLOCK (block, function)
        if (block->last && is_two_way(block->last) && block->fallthrough->fallthrough) {
            g_ptr_array_add(arms, block->fallthrough);
            invert_branch(function, block->last);
        }
    FOR_EACH_IN (Block, arm, arms) {
        ir_block_remove(function, arm);
        arm->previous = function->last;
        arm->next = NULL;
        function->last = function->last->next = arm;
    }
}

// Registers are numbered backwards, and lose their names, as labels do.
static void rename_all(Function *function) {
    RegId count = function->registers->len;
    g_autoptr(GArray) old = g_array_copy(function->registers);
    for (RegId id = 1; id < count; id++) {
        *ir_register(function, count - id) = g_array_index(old, Register, id);
        ir_register(function, count - id)->name = NULL;
    }
    FOR_EACH_BLOCK (block, function) {
        block->label = NULL;
        FOR_EACH_INSTR (instr, block) {
            FOR_EACH_READ (operand, instr)
                operand->reg = count - operand->reg;
            FOR_EACH_WRITE (operand, instr)
                operand->reg = count - operand->reg;
        }
    }
}

static const struct {
    const char *name;
    void (*of_instr)(Function *function, Instr *instr);
    void (*of_function)(Function *function);
} respellings[] = {
    {"commuted operands", commute, NULL},       {"mirrored comparisons", mirror, NULL},
    {"mul for shl", multiply_for_shift, NULL},  {"sub for add", subtract_for_add, NULL},
    {"inverted branches", invert_branch, NULL}, {"negated comparisons", negate_comparison, NULL},
    {"swapped layout", NULL, swap_layout},      {"other names", NULL, rename_all},
};

static int by_text(const void *a, const void *b) {
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

static char *default_plan(const Function *kernel, bool with_sites) {
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_IF_IT_PAYS);
    g_autoptr(Outcome) outcome =
        optimise_function(kernel, plan, &(OptimiseOptions){ALL_PASSES, .terse = true});
    assert_no_failure(g_strdup(outcome->fault));
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < outcome->plan->steps->len; i++) {
        const Step *step = &g_array_index(outcome->plan->steps, Step, i);
        g_ptr_array_add(steps, g_strdup_printf("%s@%u(%d,%d)", step->pass->name,
                                               with_sites ? step->site : 0, step->arguments[0],
                                               step->arguments[1]));
    }
    g_ptr_array_sort(steps, by_text);
    g_ptr_array_add(steps, NULL);
    return g_strjoinv(" ", (char **)steps->pdata);
}

typedef struct {
    unsigned planned, differences;
    unsigned order_differences; // kernels that differ where a branch's sides have changed places
} Tally;

static void compare_spellings(const Function *kernel, const char *name, Tally *tally) {
    bool follows_order = false;
    for (size_t i = 0; i < G_N_ELEMENTS(respellings); i++) {
        // A site is often the first of its kind, and in another layout that may be another.
        bool keeps_layout = respellings[i].of_function != swap_layout;
        g_autofree char *expected = default_plan(kernel, keeps_layout);
        tally->planned += i == 0 && *expected;
        g_autoptr(Function) copy = ir_function_copy(kernel);
        g_auto(Analyses) analyses = {.function = copy};
        const Cfg *cfg = analyses_cfg(&analyses);
        analyses_values(&analyses);
        if (respellings[i].of_function)
            respellings[i].of_function(copy);
        for (unsigned n = 0; n < cfg->count && respellings[i].of_instr; n++)
            FOR_EACH_INSTR (instr, cfg->nodes[n].block)
                respellings[i].of_instr(copy, instr);
        g_autofree char *actual = default_plan(copy, keeps_layout);
        if (g_str_equal(actual, expected))
            continue;
        print_error("%s, with %s:\n  %s\n  %s\n", name, respellings[i].name, expected, actual);
        bool keeps_order = keeps_layout && respellings[i].of_instr != invert_branch;
        tally->differences += keeps_order;
        follows_order |= !keeps_order;
    }
    tally->order_differences += follows_order;
}

TEST(generated_kernels_keep_their_plans) {
    g_autoptr(Grammar) grammar = generator_grammar();
    Tally tally = {0};
    for (uint32_t seed = 1; seed <= GENERATED_KERNELS; seed++) {
        g_autoptr(Trial) trial = NULL;
        g_autofree char *text = generate_kernel(grammar, seed, &trial);
        g_autofree char *name = g_strdup_printf("seed %u", seed);
        g_autoptr(Module) module = parse_valid(name, text);
        compare_spellings(ir_find_function(module, GENERATED_KERNEL), name, &tally);
    }
    assert_int_equal(tally.differences, 0);
    // Copies share ordinals, so their order follows a branch's sense, and that can tip an estimate.
    assert_in_range(tally.order_differences, 0, GENERATED_KERNELS / 100);
    assert_true(tally.planned > GENERATED_KERNELS / 20);
}

static const char *const programs[] = {
    "core/counters",       "core/exp_sum",       "core/padded_load",     "core/rare_append",
    "core/sparse_mma",     "apps/embedding_bag", "apps/depth_bilateral", "apps/gated_gemv_q4",
    "apps/masked_softmax", "apps/pair_forces",   "apps/splat_blend",     "other/block_gemm",
    "other/ell_spmv",      "other/padded_fir",   "other/soft_threshold", "other/inverse_distance",
    "other/tally",
};

TEST(examples_keep_their_plans) {
    Tally tally = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *source = g_strdup_printf("examples/%s.cu", programs[i]);
        g_autoptr(Module) module = compile_cuda(source);
        if (!module) {
            skip();
            return;
        }
        FOR_EACH_IN (Function, function, module->functions)
            compare_spellings(function, function->name, &tally);
    }
    assert_int_equal(tally.differences + tally.order_differences, 0);
    assert_true(tally.planned > G_N_ELEMENTS(programs) / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_kernels_keep_their_plans),
        cmocka_unit_test(examples_keep_their_plans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
