// Small launches of the example programs, as nvcc compiles them, keep their results.
#include <stdlib.h>
#include <string.h>

#include "tests/support/files.h"
#include "tests/support/judge.h"
#include "tests/support/unit.h"

enum { BUFFER_WORDS = 1 << 16 };

typedef struct {
    const char *kernel; // a part of its name
    const char *program;
    unsigned grid[2], block[2];
    // A number, a float that is repeated to fill a structure, null, or a buffer of one of the
    // kinds in element(). The last buffer is the output.
    const char *arguments;
} Example;

static const Example examples[] = {
    {"count_steps", "core/counters", {1, 1}, {64, 1}, "out 20 45"},
    {"count_quantiles", "core/counters", {1, 1}, {64, 1}, "out 7 23"},
    {"exp_sumIf", "core/exp_sum", {1, 1}, {96, 1}, "spread out 37"},
    {"exp_sumId", "core/exp_sum", {1, 1}, {96, 1}, "spread out 37"},
    {"gather_mma", "core/padded_load", {1, 1}, {128, 1}, "halves halves padded:256 out 1"},
    {"moving_sum", "core/padded_load", {1, 1}, {256, 1}, "below:1000 out 19"},
    {"rare_append", "core/rare_append", {1, 1}, {128, 1}, "sparse out 3 3 999"},
    {"convILb0", "core/sparse_mma", {1, 1}, {128, 1}, "halves halves below:256 below:256 out 1"},
    {"convILb1", "core/sparse_mma", {1, 1}, {128, 1}, "halves halves below:256 below:256 out 1"},
    {"depth_bilateral", "apps/depth_bilateral", {3, 2}, {32, 8}, "floats out 90 13 0.01 0.25"},
    {"embedding_bag",
     "apps/embedding_bag",
     {1, 1},
     {256, 1},
     "halves floats below:9 steps:11 floats out 7 0"},
    {"embedding_bag",
     "apps/embedding_bag",
     {1, 1},
     {256, 1},
     "halves floats below:9 steps:3 null out 8 0"},
    {"gated_gemv_q4",
     "apps/gated_gemv_q4",
     {1, 1},
     {128, 1},
     "halves halves halves halves halves floats out 3 200"},
    {"gated_gemv_q4",
     "apps/gated_gemv_q4",
     {1, 1},
     {128, 1},
     "halves halves null null halves floats out 4 150"},
    {"masked_softmax",
     "apps/masked_softmax",
     {1, 1},
     {128, 1},
     "floats floats below:9999 out 3 2 1000 0.125 0.0"},
    {"masked_softmax",
     "apps/masked_softmax",
     {1, 1},
     {128, 1},
     "floats null null out 4 2 300 0.125 3.0"},
    {"pair_forces",
     "apps/pair_forces",
     {1, 1},
     {128, 1},
     "floats outside:200 below:23 out 100 0.7"},
    {"splat_blend", "apps/splat_blend", {1, 1}, {16, 16}, "faint steps:290 below:400 out 14 15"},
    {"geglu", "harm/bounds_checks", {2, 1}, {256, 1}, "halves halves out 3000"},
    {"scale_add", "harm/bounds_checks", {2, 1}, {256, 1}, "halves halves out 3000"},
    {"stencil", "harm/bounds_checks", {3, 2}, {256, 1}, "floats floats out 90 13"},
    {"neighbour_sum", "harm/bounds_checks", {1, 1}, {256, 1}, "padded:60 floats floats out 60"},
    {"fold", "other/lane_choice", {1, 1}, {64, 1}, "halves out 3 48"},
    {"bend", "other/lane_choice", {1, 1}, {64, 1}, "floats out 5"},
    {"point_search", "other/point_search", {1, 1}, {128, 1}, "floats 256 0.01 out out"},
    {"point_search", "other/point_search", {1, 1}, {128, 1}, "floats 256 0.3 out out"},
    {"gather_patches", "launch/gather_patches", {2, 1}, {64, 1}, "floats out 999 100 7 3 2"},
    {"gather_patches", "launch/gather_patches", {2, 1}, {64, 1}, "floats out 4294967250 100 7 3 2"},
    {"hash_buckets", "launch/hash_buckets", {1, 1}, {64, 1}, "out 1000003 33 7"},
    {"row_peaks", "launch/row_peaks", {2, 1}, {64, 1}, "floats out 300"},
    {"swap_axes", "launch/swap_axes", {1, 1}, {64, 1}, "halves out 420 3 5 7"},
    {"blend_frames", "launch/blend_frames", {5, 1}, {64, 1}, "halves halves halves out 300"},
    {"field_slopes", "launch/field_slopes", {2, 2}, {4, 4}, "floats out 8 0.3 0.4 0.7"},
    {"moving_peak", "launch/moving_peak", {1, 1}, {64, 1}, "floats out 9"},
    {"record_totals", "launch/record_totals", {1, 1}, {32, 1}, "halves out"},
    {"running_moments", "launch/running_moments", {1, 1}, {64, 1}, "floats outside:9 out 64"},
    {"table_checksum", "launch/table_checksum", {1, 1}, {64, 1}, "halves out 3"},
    {"tint_pixels", "launch/tint_pixels", {2, 1}, {64, 1}, "halves out 100 2155905279"},
};

static uint32_t bits_of(double value) {
    float single = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

static uint32_t element(const char *kind, uint32_t index, uint32_t random) {
    const char *colon = strchr(kind, ':');
    uint32_t number = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 1;
    double unit = random / 0x1p32;
    const struct {
        const char *kind;
        uint32_t value;
    } choices[] = {
        {"halves", random & 0xbbffbbff},
        {"floats", random % 16 ? bits_of(0.5 + unit) : 0},
        {"faint", bits_of(index % 12 == 7 ? 9 : unit / 16)},
        {"spread", bits_of(-100 * unit)},
        {"sparse", random % 64 ? 0 : random >> 24},
        {"below", random % number},
        {"outside", number + random % number},
        {"padded", random >> 30 ? random % number : UINT32_MAX},
        {"steps", index * number},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
        if (g_str_has_prefix(kind, choices[i].kind))
            return choices[i].value;
    return 0;
}

static Trial *trial_of(const Example *example) {
    Trial *trial = trial_new(example->grid[0], example->block[0]);
    trial->grid[1] = example->grid[1];
    trial->block[1] = example->block[1];
    g_auto(GStrv) arguments = g_strsplit(example->arguments, " ", -1);
    uint32_t random = 1;
    for (char **argument = arguments; *argument; argument++) {
        if (strchr(*argument, '.')) {
            trial_add_value(trial, bits_of(g_ascii_strtod(*argument, NULL)) * 0x100000001ULL);
        } else if (g_ascii_isdigit(**argument) || g_str_equal(*argument, "null")) {
            trial_add_value(trial, strtoul(*argument, NULL, 10));
        } else {
            uint32_t *words = trial_add_buffer(trial, BUFFER_WORDS);
            for (uint32_t i = 0; i < BUFFER_WORDS; i++)
                words[i] = element(*argument, i, random = xorshift32(random));
        }
    }
    return trial;
}

static GHashTable *compiled; // program -> Module

static const Module *module_of(const char *program) {
    if (!g_hash_table_contains(compiled, program)) {
        g_autofree char *relative = g_strdup_printf("examples/%s.cu", program);
        g_hash_table_insert(compiled, (char *)program, compile_cuda(relative));
    }
    return g_hash_table_lookup(compiled, program);
}

static void keeps_its_results(void **state) {
    const Example *example = *state;
    const Function *kernel = NULL;
    const Module *module = module_of(example->program);
    FOR_EACH_IN (Function, function, module->functions)
        if (strstr(function->name, example->kernel))
            kernel = function;
    assert_non_null(kernel);
    g_autoptr(Trial) trial = trial_of(example);
    g_autoptr(GError) error = NULL;
    g_autoptr(Subject) subject = subject_new(kernel, trial, &error);
    assert_string_equal(error ? error->message : "", "");
    unsigned out = trial->buffer_count - 1, changes = 0;
    assert_false(g_bytes_equal(subject->expected->buffers->pdata[out], trial->buffers[out]));
    assert_no_failure(judge_thoroughly(subject, &changes));
    assert_true(changes > 0);
}

int main(void) {
    g_autofree char *nvcc = g_find_program_in_path("nvcc");
    if (!nvcc) {
        print_message("skipped: there is no nvcc\n");
        return EXIT_SKIPPED;
    }
    compiled = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)ir_module_free);
    int failures = RUN_TABLE(keeps_its_results, examples);
    g_hash_table_unref(compiled);
    return failures != 0;
}
