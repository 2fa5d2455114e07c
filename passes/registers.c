// registers: the budget that goes with the plan, as .maxnreg.
//
// Left alone, ptxas aims at the next step of occupancy and gets there by undoing what the other
// passes did: it sinks loads and recomputes addresses. Given a budget, it uses that instead.
// .minnctapersm gives the same code, but means another count on each architecture.
#include "passes/framework/pass.h"

enum { LIMIT };
enum { ROOM_FOR_LOADS = 64 };
// It leaves three quarters of the warps, and the rest are seldom missed.
enum { ROOM_FOR_CELLS = 40 };

static void rewrite(Function *function, void *limit) {
    function->added_max_registers = *(unsigned *)limit;
}

// The least choice that is no less than `registers`.
static int choice_for(unsigned registers) {
    const Parameter *limits = &pass_registers.parameters[LIMIT];
    unsigned i = 0;
    while (i + 1 < limits->choice_count && (unsigned)limits->choices[i] < registers)
        i++;
    return limits->choices[i];
}

// The budget is at least this, and at least what the original has; 0 if none is called for.
static unsigned wanted_budget(const PassContext *context) {
    enum { AS_BEFORE = 1 };
    // Only measuring may overrule the author, or show what a budget costs beside a call.
    if (context->function->bounds.min_blocks || context->census.calls)
        return 0;
    if (context->options->caution == 1 && pass_has_applied(context, &pass_promote))
        return ROOM_FOR_CELLS;
    if ((context->outcome->forecast.strides && pass_has_applied(context, &pass_unroll)) ||
        (context->options->caution && pass_has_applied(context, NULL)))
        return AS_BEFORE;
    // An unswitched loop is straight, and ptxas overlaps its loads if it is given the room.
    if (pass_has_applied(context, &pass_unswitch) || context->options->needs_room)
        return ROOM_FOR_LOADS;
    if (pass_has_applied(context, &pass_clone_flags) || pass_has_applied(context, &pass_strip_mma))
        return AS_BEFORE;
    return 0;
}

static void run(PassContext *context) {
    Instr site;
    if (!pass_whole_function(context, &site))
        return;
    unsigned base = context->options->base_registers, wanted = wanted_budget(context);
    context->outcome->uses_base_registers = wanted || g_hash_table_size(context->planned) ||
                                            context->plan->elsewhere == ELSEWHERE_FORCE;
    Candidate candidate =
        pass_candidate(context, &site, choice_for(base ? MAX(base, wanted) : ROOM_FOR_LOADS), 0);
    candidate.legality = pass_check_register_budget(context);
    candidate.is_promising = base && wanted;
    unsigned limit = MIN((unsigned)candidate.arguments[LIMIT], pass_most_registers(context));
    if (pass_decide(context, &candidate,
                    "ptxas chooses the register count without knowing the plan"))
        pass_schedule(context, rewrite, &limit, sizeof limit);
}

const Pass pass_registers = {
    .name = "registers",
    .summary = "the register budget that goes with the plan",
    .parameters = {{"limit", CHOICES(32, 40, 48, 56, 64, 72, 80, 96, 128, 168, 255)}},
    .run = run,
    .spans_versions = true,
    .follows = true,
};
