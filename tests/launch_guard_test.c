// The test at a kernel's entry passes exactly where its fact holds, at the edges of every width.
#include "ir/analysis/integers.h"
#include "tests/support/files.h"
#include "tests/support/judge.h"
#include "tests/support/unit.h"

static const char text[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                           ".entry k(.param .u64 out, .param .align 8 .b8 fields[8]) {\n"
                           ".reg .b64 %d; ld.param.u64 %d, [out]; st.global.u32 [%d], 0; ret; }\n";

// Its version stores 1 where the original stores 0.
static Outcome *telltale(const Function *kernel, LaunchFact fact, bool fails) {
    g_autoptr(Plan) plan = plan_new(ELSEWHERE_NOTHING);
    LaunchVersion version = {1, {fact}};
    g_array_append_val(plan->versions, version);
    plan->versions_fail = fails;
    Outcome *outcome = optimise_function(kernel, plan, &(OptimiseOptions){.passes = ALL_PASSES});
    FOR_EACH_BLOCK (block, outcome->rewritten)
        FOR_EACH_INSTR (instr, block)
            if (instr->version && instr->opcode == OP_ST)
                instr->operands[1].number = 1;
    return outcome;
}

// The other bytes of the parameter are set, so that a read of the wrong ones shows.
static bool runs_version(const Outcome *outcome, Quantity quantity, int64_t value) {
    uint64_t mask = low_bits(8 * quantity.bytes) << 8 * quantity.offset;
    g_autoptr(Trial) trial = trial_new(1, 1);
    trial_add_buffer(trial, 1);
    trial_add_value(trial, ((uint64_t)value << 8 * quantity.offset & mask) | ~mask);
    g_autoptr(Aftermath) aftermath = interpret(outcome->rewritten, trial, NULL);
    assert_non_null(aftermath);
    return *(const uint32_t *)g_bytes_get_data(aftermath->buffers->pdata[0], NULL);
}

static void check_fact(const Function *kernel, LaunchFact fact) {
    unsigned bits = 8 * fact.quantity.bytes;
    uint64_t top = (uint64_t)1 << (bits - 1), low = (uint64_t)fact.low;
    const uint64_t centres[] = {0,
                                4,
                                low,
                                (uint64_t)fact.high,
                                top,
                                top / 2,
                                GREATEST_POWER,
                                low + top,
                                low + (1ULL << 32)};
    g_autoptr(Outcome) outcome = telltale(kernel, fact, false);
    g_autoptr(Outcome) failing = telltale(kernel, fact, true);
    for (size_t i = 0; i < G_N_ELEMENTS(centres); i++)
        for (int step = -1; step <= 1; step++) {
            int64_t value = sign_extend((int64_t)(centres[i] + (uint64_t)step), bits);
            if (runs_version(outcome, fact.quantity, value) != launch_fact_holds(&fact, value))
                fail_msg("relation %d of %u bits is wrong for %" G_GINT64_FORMAT, fact.relation,
                         bits, value);
            assert_false(runs_version(failing, fact.quantity, value));
        }
}

TEST(a_version_runs_exactly_where_its_fact_holds) {
    g_autoptr(Module) module = parse_valid("a.ptx", text);
    for (unsigned bytes = 1; bytes <= 8; bytes *= 2) {
        Quantity field = {SOURCE_PARAMETER, 1, .offset = 8 - bytes, .bytes = bytes};
        int64_t greatest = (int64_t)low_bits(8 * bytes - 1), least = -greatest - 1;
        const LaunchFact facts[] = {
            {field, RELATION_EQUALS, 0, 0},
            {field, RELATION_EQUALS, -1, 0},
            {field, RELATION_EQUALS, least, 0},
            {field, RELATION_EQUALS, 100, 0},
            {field, RELATION_NONZERO, 0, 0},
            {field, RELATION_POWER_OF_TWO, 0, 0},
            {field, RELATION_MULTIPLE, 1, 0},
            {field, RELATION_MULTIPLE, 16, 0},
            {field, RELATION_BETWEEN, -3, 100},
            {field, RELATION_BETWEEN, 7, 7},
            {field, RELATION_BETWEEN, least, -1},
            {field, RELATION_BETWEEN, 1, greatest},
            {field, RELATION_BETWEEN, least, greatest},
        };
        for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
            check_fact(module->functions->pdata[0], facts[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_version_runs_exactly_where_its_fact_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
