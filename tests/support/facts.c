#include "tests/support/facts.h"

#include <stdlib.h>
#include <string.h>

#include "ir/analysis/analyses.h"
#include "ir/analysis/integers.h"
#include "ir/analysis/quantities.h"
#include "runtime/tune/versions.h"

// Stands for the address of any buffer, of which only the low bits are known.
#define SOME_ADDRESS ((uint64_t)0x7f12 << 32)

static uint64_t argument_of(const Trial *trial, unsigned index) {
    const TrialArgument *argument = &trial->arguments[index];
    return argument->value + (argument->buffer >= 0 ? SOME_ADDRESS : 0);
}

void add_proposed_version(Plan *plan, const Function *kernel, const Trial *trial) {
    g_autoptr(GPtrArray) arguments =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (unsigned i = 0; i < trial->argument_count; i++) {
        uint64_t value = argument_of(trial, i);
        g_ptr_array_add(arguments, g_byte_array_append(g_byte_array_new(), (const guint8 *)&value,
                                                       sizeof value));
    }
    SeenLaunch seen = {.arguments = arguments, .weight = 1};
    memcpy(seen.grid, trial->grid, sizeof seen.grid);
    memcpy(seen.block, trial->block, sizeof seen.block);
    g_autoptr(GPtrArray) proposed = versions_propose(kernel, &seen, 1);
    if (proposed->len)
        plan_set_versions(plan, proposed->pdata[0]);
}

typedef struct {
    Quantity quantity;
    int64_t value;
    bool is_address;
} Sample;

// Of an array of words whose initialiser lists them all.
static uint64_t constant_of(const Function *kernel, const Quantity *quantity) {
    const char *text = kernel->module->text + quantity_symbol(quantity, kernel)->initialiser.begin;
    uint64_t word = 0;
    for (unsigned i = 0; i <= quantity->offset / 4; i++)
        word = strtoull(text + strspn(text, "{, "), (char **)&text, 0);
    return word;
}

static Sample sample_of(Quantity quantity, const Function *kernel, const Trial *trial) {
    bool is_parameter = quantity.source == SOURCE_PARAMETER;
    uint64_t value = is_parameter ? argument_of(trial, quantity.index) >> 8 * (quantity.offset % 8)
                     : quantity.source == SOURCE_CONSTANT ? constant_of(kernel, &quantity)
                     : quantity.source == SOURCE_BLOCK    ? trial->block[quantity.index]
                                                          : trial->grid[quantity.index];
    return (Sample){quantity, sign_extend((int64_t)value, 8 * quantity.bytes),
                    is_parameter && trial->arguments[quantity.index].buffer >= 0};
}

// One for each reading, so that what is read often gets several facts.
static GArray *take_samples(const Function *kernel, const Trial *trial) {
    g_autoptr(Function) copy = ir_function_copy(kernel);
    g_auto(Analyses) analyses = {.function = copy};
    GArray *samples = g_array_new(false, false, sizeof(Sample));
    Reading reading;
    FOR_EACH_IN (Value, value, analyses_values(&analyses)->all)
        if (reading_of(copy, analyses_ranges(&analyses), value, &reading) &&
            quantity_is_testable(&reading.quantity, kernel)) {
            Sample sample = sample_of(reading.quantity, kernel, trial);
            g_array_append_val(samples, sample);
        }
    return samples;
}

// At the value, just beside it, or at an end of the quantity's width.
static int64_t number_near(GRand *random, const Sample *sample) {
    unsigned bits = 8 * sample->quantity.bytes;
    uint64_t value = (uint64_t)sample->value, top = (uint64_t)1 << (bits - 1);
    const uint64_t numbers[] = {
        value, value, value, value + 1, value - 1,   value + 100,
        0,     1,     top,   top - 1,   value ^ top, value ^ (uint64_t)1 << bits / 2};
    return sign_extend((int64_t)numbers[g_rand_int(random) % G_N_ELEMENTS(numbers)], bits);
}

static LaunchFact random_fact(GRand *random, const Sample *sample) {
    static const Relation relations[] = {RELATION_NONZERO, RELATION_MULTIPLE, RELATION_POWER_OF_TWO,
                                         RELATION_BETWEEN, RELATION_EQUALS,   RELATION_EQUALS};
    unsigned choices = sample->is_address ? 2 : G_N_ELEMENTS(relations);
    LaunchFact fact = {sample->quantity, relations[g_rand_int(random) % choices], 0, 0};
    if (fact.relation == RELATION_MULTIPLE)
        fact.low = 1 << g_rand_int_range(random, 1, 6);
    if (fact.relation == RELATION_EQUALS || fact.relation == RELATION_BETWEEN)
        fact.low = number_near(random, sample);
    if (fact.relation == RELATION_BETWEEN)
        fact.high = number_near(random, sample);
    return fact;
}

static void add_fact(LaunchVersion *version, GRand *random, const Sample *sample, bool holds) {
    enum { MOST_TRIES = 12 };
    for (unsigned tries = 0; tries < MOST_TRIES; tries++) {
        LaunchFact fact = random_fact(random, sample);
        if (launch_fact_is_valid(&fact) && launch_fact_holds(&fact, sample->value) == holds) {
            launch_version_add(version, fact);
            return;
        }
    }
}

static LaunchVersion random_version(GRand *random, const GArray *samples, bool holds) {
    LaunchVersion version = {0};
    if (!holds)
        add_fact(&version, random,
                 &g_array_index(samples, Sample, g_rand_int(random) % samples->len), false);
    double share = g_rand_boolean(random) ? 1 : 0.5;
    for (unsigned i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        // A true fact beside the false one could hide it.
        bool is_spoilt = !holds && quantity_equal(&version.facts[0].quantity, &sample->quantity);
        if (!is_spoilt && g_rand_double(random) < share)
            add_fact(&version, random, sample, true);
    }
    return version;
}

void add_random_versions(Plan *plan, GRand *random, const Function *kernel, const Trial *trial) {
    // Whether each holds, in the order of the tests.
    static const char *const patterns[] = {"y", "y", "y", "y", "n", "ny", "ny", "yy", "nny"};
    if (g_rand_int(random) % 6 == 0)
        add_proposed_version(plan, kernel, trial);
    if (plan->versions->len)
        return;
    g_autoptr(GArray) samples = take_samples(kernel, trial);
    for (const char *holds = patterns[g_rand_int(random) % G_N_ELEMENTS(patterns)];
         samples->len && *holds; holds++) {
        LaunchVersion version = random_version(random, samples, *holds == 'y');
        g_array_append_val(plan->versions, version);
    }
    plan->versions_fail = g_rand_int(random) % 32 == 0;
}
