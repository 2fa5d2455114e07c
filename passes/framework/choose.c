#include "passes/framework/choose.h"

#include "ir/analysis/liveness.h"
#include "passes/cost/occupancy.h"
#include "passes/framework/bench.h"

// Any change makes ptxas decide everything anew, which moves the time by a few percent.
#define LEAST_GAIN_OF_LOOP 0.05
#define LEAST_GAIN_OF_KERNEL 0.03
#define LEAST_IMPROVEMENT 0.005
// How much likely gain is given up to avoid a loss, and one that is beyond the tolerated.
enum { AVERSION_TO_LOSS = 1, AVERSION_TO_EXCESS = 20 };
// For each added instruction, which costs time to compile and to fetch.
#define AVERSION_TO_GROWTH 2e-5
enum { MOST_ROUNDS = 4 };

// For one loop.
typedef struct {
    LoopAdvice advice;
    Balance balance;
    PassSet applied;
    long growth;
} Choice;

// What a pass adds to the likely gain.
typedef struct {
    float cycles, share;
} Worth;

typedef struct {
    PassContext *context;
    Bench *bench;
    Scenarios scenarios;
    unsigned loops, warps;
    const Estimate *original;
    Load *surroundings;
    Worth (*worths)[MAX_PASSES]; // by loop, then by pass
    Choice *choices;             // the best so far, by loop
} Chooser;

static Balance balance_of(const Chooser *chooser, const Trial *trial, unsigned loop) {
    if (!trial->estimate || !trial->applied[loop])
        return (Balance){0};
    Forecast forecast =
        forecast_loop(chooser->context->script, &chooser->scenarios, chooser->surroundings,
                      chooser->original, trial->estimate, loop);
    return forecast_balance(&forecast, chooser->warps, chooser->warps);
}

// What is tolerable comes before all that is not.
static double merit_of(const Choice *choice) {
    Balance balance = choice->balance;
    for (unsigned pass = 0; pass < pass_count(); pass++)
        balance.share -= choice->applied >> pass & 1 ? pass_at(pass)->overrated : 0;
    return balance.share - AVERSION_TO_LOSS * balance.worst_loss -
           (balance.excess > 0 ? 1 + AVERSION_TO_EXCESS * balance.excess : 0) -
           AVERSION_TO_GROWTH * (double)choice->growth;
}

static Choice choice_of(const Chooser *chooser, const Advice *advice, const Trial *trial,
                        unsigned loop) {
    return (Choice){advice->loops[loop], balance_of(chooser, trial, loop), trial->applied[loop],
                    trial->growth[loop]};
}

typedef enum { CHANGE_OPTION, CHANGE_SIZE, CHANGE_USE } Change;

// Each change undoes itself. False if it does not apply.
static bool make_change(PassAdvice *advice, const Pass *pass, Change change, bool is_applied) {
    if (change == CHANGE_USE) {
        bool was_left_out = advice->objection;
        advice->objection = is_applied ? REASON_UNPROFITABLE : LEGAL;
        return is_applied || was_left_out;
    }
    for (unsigned p = 0; is_applied && p < pass_parameter_count(pass); p++)
        if (!pass->parameters[p].is_window &&
            pass->parameters[p].is_optional == (change == CHANGE_OPTION)) {
            advice->shifts[p] = (int8_t)(advice->shifts[p] ? 0 : change == CHANGE_OPTION ? 1 : -1);
            return true;
        }
    return false;
}

static Advice *current_advice(const Chooser *chooser) {
    Advice *advice = advice_new(chooser->loops);
    for (unsigned loop = 0; loop < chooser->loops; loop++)
        advice->loops[loop] = chooser->choices[loop].advice;
    return advice;
}

// Tries one change to a pass in all loops. Where that beats `best`, it takes its place; says
// whether it did so anywhere.
static bool try_change(const Chooser *chooser, unsigned pass, Change change, Choice *best) {
    g_autofree Advice *changed = current_advice(chooser);
    g_autofree bool *is_tried = g_new0(bool, chooser->loops);
    bool is_any_tried = false, is_any_better = false;
    for (unsigned loop = 0; loop < chooser->loops; loop++) {
        is_tried[loop] = make_change(&changed->loops[loop].passes[pass], pass_at(pass), change,
                                     chooser->choices[loop].applied >> pass & 1);
        is_any_tried |= is_tried[loop];
    }
    if (!is_any_tried)
        return false;
    const Trial *trial = bench_try(chooser->bench, changed);
    for (unsigned loop = 0; loop < chooser->loops; loop++) {
        if (!is_tried[loop])
            continue;
        Choice choice = choice_of(chooser, changed, trial, loop);
        Balance old = chooser->choices[loop].balance, new = choice.balance;
        double sign = chooser->choices[loop].applied >> pass & 1 ? 1 : -1;
        if (change == CHANGE_USE)
            chooser->worths[loop][pass] = (Worth){(float)(sign * (old.cycles - new.cycles)),
                                                  (float)(sign * (old.share - new.share))};
        // Giving up is left to the end.
        if (new.share >= LEAST_GAIN_OF_LOOP &&
            merit_of(&choice) > merit_of(&best[loop]) + LEAST_IMPROVEMENT) {
            best[loop] = choice;
            is_any_better = true;
        }
    }
    return is_any_better;
}

static bool adjust_each_pass(Chooser *chooser, Change change) {
    bool is_any_better = false;
    for (unsigned pass = pass_count(); pass-- > 0;)
        is_any_better |= try_change(chooser, pass, change, chooser->choices);
    return is_any_better;
}

// Passes stand in for each other, so all are weighed before one is left out or taken back.
static bool switch_one_pass(Chooser *chooser) {
    Choice *best = g_memdup2(chooser->choices, chooser->loops * sizeof *best);
    bool is_any_better = false;
    for (unsigned pass = pass_count(); pass-- > 0;)
        is_any_better |= try_change(chooser, pass, CHANGE_USE, best);
    g_free(chooser->choices);
    chooser->choices = best;
    return is_any_better;
}

// Options make bad cases cheap, so they are tried before a pass is left out.
static void improve(Chooser *chooser) {
    bool has_moved = true;
    for (unsigned round = 0; has_moved && round < MOST_ROUNDS; round++) {
        adjust_each_pass(chooser, CHANGE_OPTION);
        has_moved = switch_one_pass(chooser) || adjust_each_pass(chooser, CHANGE_SIZE);
    }
}

static void object_to_all(LoopAdvice *advice, Balance balance) {
    bool would_pay = balance.share >= LEAST_GAIN_OF_LOOP && balance.excess > 0;
    for (unsigned pass = 0; pass < pass_count(); pass++)
        if (!pass_at(pass)->follows && !advice->passes[pass].objection)
            advice->passes[pass].objection = would_pay ? REASON_MAY_LOSE : REASON_UNPROFITABLE;
}

// The loops were judged one by one, so the sum of the choices gets a last trial.
static bool pays_as_whole(const Chooser *chooser, const Advice *advice) {
    const Trial *trial = bench_try(chooser->bench, advice);
    if (!trial->estimate)
        return false;
    Forecast *forecast = &chooser->context->outcome->forecast;
    *forecast = forecast_kernel(chooser->context->script, &chooser->scenarios, chooser->original,
                                trial->estimate);
    for (unsigned loop = 1; loop < chooser->loops; loop++)
        forecast->gains_in_loop |= trial->applied[loop] != 0;
    Balance balance = forecast_balance(forecast, chooser->warps, chooser->warps);
    return balance.share >= LEAST_GAIN_OF_KERNEL && balance.excess == 0;
}

static Advice *settle(const Chooser *chooser) {
    Advice *advice = current_advice(chooser);
    bool any_pays = false;
    for (unsigned loop = 0; loop < chooser->loops; loop++) {
        for (unsigned pass = 0; pass < pass_count(); pass++) {
            PassAdvice *on_pass = &advice->loops[loop].passes[pass];
            on_pass->gain = chooser->worths[loop][pass].cycles;
            if (on_pass->objection && chooser->worths[loop][pass].share >= LEAST_GAIN_OF_LOOP)
                on_pass->objection = REASON_MAY_LOSE;
        }
        Balance balance = chooser->choices[loop].balance;
        bool pays = balance.share >= LEAST_GAIN_OF_LOOP && balance.excess == 0;
        any_pays |= pays;
        if (!pays)
            object_to_all(&advice->loops[loop], balance);
    }
    if (any_pays && !pays_as_whole(chooser, advice))
        for (unsigned loop = 0; loop < chooser->loops; loop++)
            object_to_all(&advice->loops[loop], chooser->choices[loop].balance);
    return advice;
}

// ptxas is not asked about a kernel until there is a plan for it.
static unsigned guess_warps(Analyses *analyses, unsigned sm) {
    unsigned live =
        liveness_pressure(analyses->function, analyses_cfg(analyses), analyses_values(analyses));
    return occupancy_warps(analyses->function, sm,
                           (Resources){.registers = MIN(live, MOST_REGISTERS)});
}

double predict_cycles(PassContext *context) {
    Scenarios scenarios = scenarios_for(context->options->branches);
    g_autofree Estimate *estimate = estimate_function(&context->analyses, context->script,
                                                      &scenarios, machine_for(pass_sm(context)));
    unsigned warps = estimate ? guess_warps(&context->analyses, pass_sm(context)) : 0;
    double cycles = 0;
    for (unsigned s = 0; estimate && s < scenarios.count; s++)
        cycles += scenarios.all[s].weight *
                  load_cycles(estimate_total(estimate, s), &scenarios.all[s], warps);
    return cycles;
}

Advice *choose_plan(PassContext *context) {
    const OptimiseOptions *options = context->options;
    unsigned loops = context->script->loops->len;
    unsigned sm = pass_sm(context);
    Chooser chooser = {
        .context = context, .scenarios = scenarios_for(options->branches), .loops = loops};
    g_autoptr(Bench) bench = bench_new(context, &chooser.scenarios, machine_for(sm));
    chooser.bench = bench;
    g_autofree Advice *everything = advice_new(loops);
    const Trial *all = bench_try(bench, everything);
    if (!all->anywhere)
        return g_steal_pointer(&everything);
    chooser.warps = guess_warps(&context->analyses, sm);
    chooser.original = bench_original(bench);
    chooser.choices = g_new0(Choice, loops);
    chooser.worths = g_malloc0_n(loops, sizeof *chooser.worths);
    if (chooser.original && all->estimate) {
        chooser.surroundings =
            forecast_surroundings(context->script, &chooser.scenarios, chooser.original);
        for (unsigned loop = 0; loop < loops; loop++)
            chooser.choices[loop] = choice_of(&chooser, everything, all, loop);
        improve(&chooser);
    }
    Advice *advice = settle(&chooser);
    g_free(chooser.choices);
    g_free(chooser.worths);
    g_free(chooser.surroundings);
    return advice;
}
