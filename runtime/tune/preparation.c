// All that the tuner does before its search.
#include "engine/gpus.h"
#include "runtime/tune/instrument.h"
#include "runtime/tune/integer_sums.h"
#include "runtime/tune/runnable.h"
#include "runtime/tune/tuner_state.h"

// The most of the time that goes on profiling, by a guess at its slowness.
#define PROFILING_SHARE 0.2
enum { PROFILING_SLOWNESS = 10 };

// Sets the options under which optimise_function gives what rewrite_module would.
static void set_options(Tuner *tuner) {
    const TunerOptions *options = tuner->options;
    tuner->optimise =
        (OptimiseOptions){.passes = ALL_PASSES,
                          .asks_occupancy = options->file->occupancy_query == QUERY_MADE,
                          .sm = gpus_number(vetter_first_gpu(tuner->vetter)),
                          .predicts = true,
                          .base_registers = tuner->assay->resources.registers,
                          .is_whole_program = ptxas_sees_whole_program(options->ptxas),
                          .build_limits_registers = ptxas_limits_registers(options->ptxas)};
    g_autoptr(Plan) nothing = plan_new(ELSEWHERE_NOTHING);
    nothing->occupancy_is_free = options->file->occupancy_query == QUERY_NOT_MADE;
    const Outcome *outcome = tuner->untouched =
        optimise_function(tuner->kernel, nothing, &tuner->optimise);
    tuner->optimise.most_registers =
        vetter_most_registers(tuner->vetter, tuner->kernel, outcome->occupancy_shows);
}

// A cubin that is made beside the main thread's work.
typedef struct {
    const Tuner *tuner;
    GError *error;
} Errand;

static void *assemble_counting_copy(void *data) {
    Errand *errand = data;
    const Tuner *tuner = errand->tuner;
    return instrument_assemble(tuner->options->ptxas, tuner->kernel,
                               tuner->assay->resources.registers, &errand->error);
}

// `cubin` is NULL if there is an error, or no call for a profile.
static void find_profile(Tuner *tuner, GBytes *cubin, GError **error) {
    const TunerOptions *options = tuner->options;
    if (cubin && referee_launch_seconds(tuner->referee) * PROFILING_SLOWNESS <
                     options->seconds * PROFILING_SHARE)
        tuner->own_profile =
            instrument_run(options->worker, cubin, tuner->kernel, tuner->launches, error);
    tuner->profile = options->profile ? options->profile : tuner->own_profile;
    if (*error) {
        g_prefix_error(error, "searching without a profile: ");
        tuner_report(tuner, NULL, (*error)->message);
    }
}

static bool takes_slot(const Instr *instr) {
    return instr->opcode == OP_ATOM && type_is_integer(instr->mnemonic->type);
}

static bool prepare_gpu(Tuner *tuner, GError **error) {
    const TunerOptions *options = tuner->options;
    g_autoptr(GBytes) summing = runnable_has(tuner->kernel, is_float_sum)
                                    ? runnable_build(options->ptxas, tuner->kernel, true, NULL)
                                    : NULL;
    const RefereeSetup setup = {options->worker,
                                options->file->launches,
                                tuner->launches,
                                options->tolerance,
                                options->timeout,
                                options->cold,
                                runnable_has(tuner->kernel, takes_slot)};
    gint64 loading = g_get_monotonic_time();
    tuner->referee = referee_new(&setup, tuner->original.cubin, error);
    tuner->start += g_get_monotonic_time() - loading;
    return tuner->referee && referee_find_proof(tuner->referee, summing, error);
}

static bool assemble_original(Tuner *tuner, GError **error) {
    const Ptxas *ptxas = tuner->options->ptxas;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    g_ptr_array_add(kernels, (void *)tuner->kernel);
    tuner->vetter = vetter_new(tuner->kernel->module, ptxas, true, error);
    if (!tuner->vetter || !vetter_measure(tuner->vetter, kernels, error))
        return false;
    tuner->ptxas_seconds = tuner_seconds(tuner);
    tuner->assay = vetter_original(tuner->vetter, tuner->kernel);
    tuner->original = (Build){.state = CANDIDATE_REPEATED,
                              .cubin = runnable_needs_whole_module(tuner->kernel)
                                           ? runnable_build(ptxas, tuner->kernel, false, error)
                                           : g_bytes_ref(tuner->assay->cubin),
                              .is_judged = true,
                              .speedups = {1, 1, 1}};
    g_hash_table_insert(tuner->by_code, tuner->assay->code, &tuner->original);
    return tuner->original.cubin;
}

bool tuner_prepare(Tuner *tuner, GError **error) {
    if (!assemble_original(tuner, error))
        return false;
    set_options(tuner);
    tuner_begin_default_plan(tuner);
    Errand counting = {.tuner = tuner};
    bool counts = !tuner->options->profile &&
                  tuner->ptxas_seconds < tuner->options->seconds * PROFILING_SHARE / 2;
    GThread *thread = counts ? g_thread_new("profile", assemble_counting_copy, &counting) : NULL;
    bool is_ready = prepare_gpu(tuner, error);
    g_autoptr(GBytes) cubin = thread ? g_thread_join(thread) : NULL;
    if (is_ready)
        find_profile(tuner, cubin, &counting.error);
    g_clear_error(&counting.error);
    return is_ready;
}
