// Chooses the launch and the data. kernel.rules says what each parameter promises.
#include "tests/generator/generator.h"

#include "ir/analysis/integers.h"
#include "tests/support/files.h"

enum { INPUT_WORDS = 1024, TABLE_WORDS = 256, AREA_WORDS = 64, MAX_TRIPS = 12, OVERLAP_WORDS = 16 };
enum { BUFFER_IN, BUFFER_INDEX, BUFFER_OUT };

#define PICK(random, array) (array)[g_rand_int(random) % G_N_ELEMENTS(array)]

Grammar *generator_grammar(void) {
    const char *const names[] = {"kernel.rules",      "values.rules",
                                 "floats.rules",      "memory.rules",
                                 "flow.rules",        "loops.rules",
                                 "collectives.rules", "cells.rules",
                                 "copies.rules",      "waits.rules",
                                 "launches.rules",    "divisions.rules",
                                 "likeness.rules",    NULL};
    g_autofree char *folder = source_path("tests/generator");
    return grammar_load(folder, names);
}

static void add_random_buffer(Trial *trial, GRand *random, size_t count) {
    uint32_t *words = trial_add_buffer(trial, count), state = g_rand_int(random) | 1;
    for (size_t i = 0; i < count; i++)
        words[i] = state = xorshift32(state);
}

static void add_indices(Trial *trial, GRand *random) {
    const double valid_shares[] = {0.1, 0.5, 0.8, 0.99, 1};
    double valid_share = PICK(random, valid_shares);
    uint32_t *words = trial_add_buffer(trial, INPUT_WORDS);
    for (size_t i = 0; i < INPUT_WORDS; i++) {
        uint32_t index = g_rand_int(random) % TABLE_WORDS;
        words[i] = g_rand_double(random) < valid_share ? index : ~(index * index);
    }
}

// Neither 0 nor -1.
static uint64_t random_divisor(GRand *random, unsigned bits) {
    uint64_t all = low_bits(bits), power = (uint64_t)1 << g_rand_int(random) % bits;
    uint64_t any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    const uint64_t divisors[] = {power,         power, power + 1,   power - 1,
                                 -power,        any,   any % power, any % 1000,
                                 -(any % 1000), 7,     all / 2,     all - 1};
    uint64_t divisor = PICK(random, divisors) & all;
    return divisor && divisor != all ? divisor : 1;
}

static void add_arguments(Trial *trial, GRand *random, unsigned threads) {
    add_random_buffer(trial, random, INPUT_WORDS);
    add_indices(trial, random);
    add_random_buffer(trial, random, (size_t)threads * AREA_WORDS);
    if (g_rand_boolean(random))
        add_random_buffer(trial, random, (size_t)threads * AREA_WORDS);
    else
        trial_add_pointer(trial, BUFFER_OUT, (uint64_t)4 * (g_rand_int(random) % OVERLAP_WORDS));
    trial_add_pointer(trial, g_rand_boolean(random) ? BUFFER_IN : -1, 0);
    trial_add_value(trial, g_rand_int(random) % (MAX_TRIPS + 1));
    uint32_t a = g_rand_int(random), b = g_rand_int(random);
    const uint32_t flags[] = {a, a, a & b, a | b, UINT32_MAX};
    trial_add_value(trial, PICK(random, flags));
    const uint32_t limits[] = {b % (INPUT_WORDS + 1), b % (threads * 4), INPUT_WORDS};
    trial_add_value(trial, PICK(random, limits));
    trial_add_value(trial, random_divisor(random, 32));
    trial_add_value(trial, random_divisor(random, 64));
    trial_add_value(trial, random_divisor(random, 64));
}

char *generate_kernel(const Grammar *grammar, uint32_t seed, Trial **trial) {
    // In 48x2 a warp spans two rows; 40 and 80 end in part of a warp.
    const unsigned shapes[][2] = {{64, 1}, {64, 1}, {64, 1}, {32, 1}, {32, 1},
                                  {96, 1}, {32, 2}, {48, 2}, {40, 1}, {80, 1}};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const unsigned *shape = PICK(random, shapes);
    unsigned threads = shape[0] * shape[1], blocks = threads < 64 ? 2 + g_rand_int(random) % 4 : 1;
    *trial = trial_new(blocks, shape[0]);
    (*trial)->block[1] = shape[1];
    (*trial)->dynamic_shared_bytes = threads * 4;
    (*trial)->convergence = g_rand_int(random) % 8 ? LANES_CONVERGE : LANES_STAY_APART;
    add_arguments(*trial, random, blocks * threads);
    g_autofree char *start = g_strdup_printf("kernel %u %u %u %u %d", shape[0], shape[1], threads,
                                             blocks * threads, threads % 32 == 0);
    return grammar_expand(grammar, random, start);
}
