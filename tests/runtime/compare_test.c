// Comparison of results, and of timings.
#include "runtime/replay/compare.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "runtime/replay/statistics.h"
#include "tests/support/unit.h"

TEST(every_16_bit_float_converts_both_ways) {
    for (const char *const *name = (const char *const[]){"f16", "bf16", NULL}; *name; name++) {
        const Element *element = element_named(*name);
        for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
            double value = element_read(element, &bits);
            unsigned again = 0;
            element_write(element, &again, value);
            assert_true(isnan(value) ? isnan(element_read(element, &again)) : again == bits);
        }
    }
    assert_true(element_read(element_named("f16"), &(uint16_t){0x7bff}) == 65504);
    assert_true(element_read(element_named("f16"), &(uint16_t){1}) == 0x1p-24);
}

TEST(floats_round_as_c_does) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned i = 0; i < 100000; i++) {
        double value =
            ldexp(g_rand_double_range(random, -1, 1), g_rand_int_range(random, -160, 140));
        float single = 0;
        double twice = 0;
        element_write(element_named("f32"), &single, value);
        element_write(element_named("f64"), &twice, value);
        assert_true(single == (float)value && twice == value);
    }
}

static char *difference_of(const char *type, const void *a, const void *b, size_t size,
                           const Tolerance *tolerance) {
    g_autoptr(GBytes) expected = g_bytes_new(a, size);
    g_autoptr(GBytes) actual = g_bytes_new(b, size);
    g_autoptr(Difference) difference =
        compare_buffers("x", element_named(type), expected, actual, tolerance);
    return difference ? difference_text(difference) : NULL;
}

TEST(a_difference_has_its_place_and_both_values) {
    g_autofree char *typed =
        difference_of("s16", (int16_t[]){1, -2, 3, 4}, (int16_t[]){1, 2, 3, 5}, 8, NULL);
    assert_string_equal(typed,
                        "buffer x, offset 2: 0xfffe (-2) against 0x0002 (2); 2 elements differ");
    g_autofree char *tail = difference_of("", "abcdef", "abcdeg", 6, NULL);
    assert_contains(tail, "offset 5: 0x66 (102) against 0x67 (103); 1 element differs");
}

static bool agree(float a, float b, double bound) {
    const Tolerance tolerance = {bound, .untyped = element_named("f32")};
    g_autofree char *text = difference_of("f32", &a, &b, sizeof a, bound < 0 ? NULL : &tolerance);
    return !text;
}

TEST(only_a_tolerance_lets_bits_differ) {
    assert_true(agree(NAN, NAN, -1));
    assert_false(agree(0.0F, -0.0F, -1));
    assert_false(agree(NAN, -NAN, -1));
    assert_true(agree(NAN, -NAN, 0));
    assert_true(agree(1000, 1000.5F, 1e-3));
    assert_false(agree(1000, 1002, 1e-3));
    assert_true(agree(0, 1e-4F, 1e-3));
    assert_false(agree(1, NAN, 1e9));
    assert_false(agree(1, INFINITY, 1e9));
}

TEST(an_untyped_buffer_keeps_its_integers_exact) {
    const Tolerance tolerance = {1e-3, .untyped = element_named("f32")};
    assert_null(difference_of("", (float[]){1}, (float[]){1.0001F}, 4, &tolerance));
    g_autofree char *text =
        difference_of("", (int32_t[]){0, 7, -1}, (int32_t[]){1, 8, -2}, 12, &tolerance);
    assert_contains(text, "3 elements differ");
}

TEST(the_hash_is_fnv_1a) {
    g_autoptr(GBytes) bytes = g_bytes_new_static("foobar", 6);
    assert_int_equal(compare_hash(bytes), 0x85944171f73967e8);
}

// A clock that drifts by a third, 4% of noise, and one launch in twenty held up.
static Timing simulate(GRand *random, double speedup, unsigned rounds) {
    g_autoptr(GArray) original = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) candidate = g_array_new(false, false, sizeof(double));
    for (unsigned i = 0; i < 2 * rounds; i++) {
        unsigned round = i / 2;
        double time = 100 + 33.0 * round / rounds;
        time *= g_rand_double_range(random, 0.98, 1.02) / (i % 2 ? speedup : 1);
        time *= g_rand_int_range(random, 0, 20) ? 1 : 5;
        g_array_append_val(i % 2 ? candidate : original, time);
    }
    return statistics_summarise(original, candidate);
}

TEST(the_interval_holds_the_truth_and_the_verdict_follows) {
    enum { TRIALS = 1000, ROUNDS = 60 };
    const double speedups[] = {[SPEED_SLOWER] = 0.96, [SPEED_SAME] = 1, [SPEED_FASTER] = 1.04};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (Speed speed = SPEED_SLOWER; speed <= SPEED_FASTER; speed++) {
        unsigned held = 0;
        unsigned right = 0;
        for (unsigned i = 0; i < TRIALS; i++) {
            Timing timing = simulate(random, speedups[speed], ROUNDS);
            held += timing.low <= speedups[speed] && speedups[speed] <= timing.high;
            right += statistics_verdict(&timing) == speed;
        }
        assert_in_range(held, 950, 990);
        assert_in_range(right, 995, TRIALS);
    }
}

TEST(too_few_rounds_decide_nothing) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Timing five = simulate(random, 10, 5);
    Timing six = simulate(random, 10, 6);
    assert_int_equal(statistics_verdict(&five), SPEED_SAME);
    assert_int_equal(statistics_verdict(&six), SPEED_FASTER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_16_bit_float_converts_both_ways),
        cmocka_unit_test(floats_round_as_c_does),
        cmocka_unit_test(a_difference_has_its_place_and_both_values),
        cmocka_unit_test(only_a_tolerance_lets_bits_differ),
        cmocka_unit_test(an_untyped_buffer_keeps_its_integers_exact),
        cmocka_unit_test(the_hash_is_fnv_1a),
        cmocka_unit_test(the_interval_holds_the_truth_and_the_verdict_follows),
        cmocka_unit_test(too_few_rounds_decide_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
