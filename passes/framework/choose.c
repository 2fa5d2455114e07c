#include "passes/framework/choose.h"

#include "ir/analysis/liveness.h"
#include "passes/cost/occupancy.h"

// Any change makes ptxas decide everything anew, which moves the time by a few percent.
#define LEAST_GAIN_OF_LOOP 0.05
#define LEAST_GAIN_OF_KERNEL 0.03
#define LEAST_IMPROVEMENT 0.005
// How much likely gain is given up to avoid a loss, and one that is beyond the tolerated.
enum { AVERSION_TO_LOSS = 1, AVERSION_TO_EXCESS = 20 };
// For each added instruction, which costs time to compile and to fetch.
#define AVERSION_TO_GROWTH 2e-5
enum { MOST_ROUNDS = 4 };

// What a pass adds to the likely gain.
typedef struct {
    float cycles, share;
} Worth;

// Most trials fail in the likely scenarios alone, and the adverse ones cost more to estimate.
typedef enum { SCOPE_LIKELY, SCOPE_ALL, SCOPE_COUNT } Scope;

typedef struct {
    PassContext *context;
    Bench *bench;
    const Machine *machine;
    Scenarios scenarios[SCOPE_COUNT];
    Load *surroundings[SCOPE_COUNT]; // made on demand
    unsigned loops, warps;
    Worth (*worths)[MAX_PASSES]; // by loop, then by pass
    const Trial **choices;       // by loop: the one whose advice on it is the best so far
} Chooser;

static const Estimate *estimate_of(const Chooser *chooser, const Trial *trial, Scope scope) {
    return bench_estimate(chooser->bench, trial, &chooser->scenarios[scope], chooser->machine);
}

static Balance balance_of(Chooser *chooser, const Trial *trial, unsigned loop, Scope scope) {
    const Estimate *before = trial->applied[loop] ? estimate_of(chooser, NULL, scope) : NULL;
    const Estimate *after = before ? estimate_of(chooser, trial, scope) : NULL;
    if (!after)
        return (Balance){0};
    const Script *script = chooser->context->script;
    const Scenarios *scenarios = &chooser->scenarios[scope];
    if (!chooser->surroundings[scope])
        chooser->surroundings[scope] = forecast_surroundings(script, scenarios, before);
    Forecast forecast =
        forecast_loop(script, scenarios, chooser->surroundings[scope], before, after, loop);
    return forecast_balance(&forecast, chooser->warps, chooser->warps);
}

// What is tolerable comes before all that is not. More scenarios can only lower it.
static double merit_of(const Trial *trial, unsigned loop, Balance balance) {
    for (unsigned pass = 0; pass < pass_count(); pass++)
        balance.share -= trial->applied[loop] >> pass & 1 ? pass_at(pass)->overrated : 0;
    return balance.share - AVERSION_TO_LOSS * balance.worst_loss -
           (balance.excess > 0 ? 1 + AVERSION_TO_EXCESS * balance.excess : 0) -
           AVERSION_TO_GROWTH * (double)trial->growth[loop];
}

static bool beats(Chooser *chooser, const Trial *trial, const Trial *best, unsigned loop) {
    for (Scope scope = 0; scope < SCOPE_COUNT; scope++) {
        Balance balance = balance_of(chooser, trial, loop, scope);
        // Giving up is left to the end.
        bool is_better = balance.share >= LEAST_GAIN_OF_LOOP &&
                         merit_of(trial, loop, balance) >
                             merit_of(best, loop, balance_of(chooser, best, loop, SCOPE_ALL)) +
                                 LEAST_IMPROVEMENT;
        if (!is_better)
            return false;
    }
    return true;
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
        advice->loops[loop] = chooser->choices[loop]->advice->loops[loop];
    return advice;
}

static void note_worth(Chooser *chooser, const Trial *switched, unsigned loop, unsigned pass) {
    Balance old = balance_of(chooser, chooser->choices[loop], loop, SCOPE_LIKELY),
            new = balance_of(chooser, switched, loop, SCOPE_LIKELY);
    double sign = chooser->choices[loop]->applied[loop] >> pass & 1 ? 1 : -1;
    chooser->worths[loop][pass] =
        (Worth){(float)(sign * (old.cycles - new.cycles)), (float)(sign * (old.share - new.share))};
}

// Tries one change to a pass in all loops. Where that beats `best`, it takes its place; says
// whether it did so anywhere.
static bool try_change(Chooser *chooser, unsigned pass, Change change, const Trial **best) {
    g_autofree Advice *changed = current_advice(chooser);
    g_autofree bool *is_tried = g_new0(bool, chooser->loops);
    bool is_any_tried = false, is_any_better = false;
    for (unsigned loop = 0; loop < chooser->loops; loop++) {
        is_tried[loop] = make_change(&changed->loops[loop].passes[pass], pass_at(pass), change,
                                     chooser->choices[loop]->applied[loop] >> pass & 1);
        is_any_tried |= is_tried[loop];
    }
    if (!is_any_tried)
        return false;
    const Trial *trial = bench_try(chooser->bench, changed);
    for (unsigned loop = 0; loop < chooser->loops; loop++) {
        if (!is_tried[loop])
            continue;
        if (change == CHANGE_USE)
            note_worth(chooser, trial, loop, pass);
        if (beats(chooser, trial, best[loop], loop)) {
            best[loop] = trial;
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
    const Trial **best = g_memdup2(chooser->choices, chooser->loops * sizeof(Trial *));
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

// Without the losses, if it gains too little for them to matter.
static Balance balance_of_choice(Chooser *chooser, unsigned loop) {
    Balance likely = balance_of(chooser, chooser->choices[loop], loop, SCOPE_LIKELY);
    return likely.share >= LEAST_GAIN_OF_LOOP
               ? balance_of(chooser, chooser->choices[loop], loop, SCOPE_ALL)
               : likely;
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
    const Estimate *after = trial->anywhere ? estimate_of(chooser, trial, SCOPE_ALL) : NULL;
    if (!after)
        return false;
    Forecast *forecast = &chooser->context->outcome->forecast;
    *forecast = forecast_kernel(chooser->context->script, &chooser->scenarios[SCOPE_ALL],
                                estimate_of(chooser, NULL, SCOPE_ALL), after);
    for (unsigned loop = 1; loop < chooser->loops; loop++)
        forecast->gains_in_loop |= trial->applied[loop] != 0;
    Balance balance = forecast_balance(forecast, chooser->warps, chooser->warps);
    return balance.share >= LEAST_GAIN_OF_KERNEL && balance.excess == 0;
}

static Advice *settle(Chooser *chooser) {
    Advice *advice = current_advice(chooser);
    bool any_pays = false;
    for (unsigned loop = 0; loop < chooser->loops; loop++) {
        for (unsigned pass = 0; pass < pass_count(); pass++) {
            PassAdvice *on_pass = &advice->loops[loop].passes[pass];
            on_pass->gain = chooser->worths[loop][pass].cycles;
            if (on_pass->objection && chooser->worths[loop][pass].share >= LEAST_GAIN_OF_LOOP)
                on_pass->objection = REASON_MAY_LOSE;
        }
        Balance balance = balance_of_choice(chooser, loop);
        bool pays = balance.share >= LEAST_GAIN_OF_LOOP && balance.excess == 0;
        any_pays |= pays;
        if (!pays)
            object_to_all(&advice->loops[loop], balance);
    }
    if (any_pays && !pays_as_whole(chooser, advice))
        for (unsigned loop = 0; loop < chooser->loops; loop++)
            object_to_all(&advice->loops[loop], balance_of_choice(chooser, loop));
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
    Scenarios scenarios = scenarios_likely(context->options->branches);
    g_autofree Estimate *estimate = estimate_function(&context->analyses, context->script,
                                                      &scenarios, machine_for(pass_sm(context)));
    unsigned warps = estimate ? guess_warps(&context->analyses, pass_sm(context)) : 0;
    double cycles = 0;
    for (unsigned s = 0; estimate && s < scenarios.count; s++)
        cycles += scenarios.all[s].weight *
                  load_cycles(estimate_total(estimate, s), &scenarios.all[s], warps);
    return cycles;
}

Advice *choose_plan(PassContext *context, Bench *bench) {
    unsigned loops = context->script->loops->len;
    g_autofree Advice *everything = advice_new(loops);
    const Trial *all = bench_try(bench, everything);
    if (!all->anywhere)
        return g_steal_pointer(&everything);
    const GArray *counts = context->options->branches;
    Chooser chooser = {context,
                       bench,
                       machine_for(pass_sm(context)),
                       .scenarios = {scenarios_likely(counts), scenarios_for(counts)},
                       .loops = loops,
                       .warps = guess_warps(&context->analyses, pass_sm(context)),
                       .worths = g_malloc0_n(loops, sizeof *chooser.worths),
                       .choices = g_new(const Trial *, loops)};
    for (unsigned loop = 0; loop < loops; loop++)
        chooser.choices[loop] = all;
    // What may pay is estimated in full now, while it is still on the bench.
    for (unsigned loop = 0; loop < loops; loop++)
        balance_of_choice(&chooser, loop);
    if (estimate_of(&chooser, NULL, SCOPE_LIKELY) && estimate_of(&chooser, all, SCOPE_LIKELY))
        improve(&chooser);
    Advice *advice = settle(&chooser);
    g_free(chooser.choices);
    g_free(chooser.worths);
    for (Scope scope = 0; scope < SCOPE_COUNT; scope++)
        g_free(chooser.surroundings[scope]);
    return advice;
}
