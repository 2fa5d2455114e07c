// registers: the budget that goes with the plan, as .minnctapersm or .maxnreg.
//
// Left alone, ptxas aims at the next step of occupancy and gets there by undoing what the other
// passes did: it sinks loads and recomputes addresses. Told how many blocks must fit, it does not.
#include "passes/cost.h"
#include "passes/occupancy.h"

enum { LIMIT };
enum { ROOM_FOR_LOADS = 64 };

static void rewrite(Function *function, void *data) {
    unsigned limit = *(unsigned *)data;
    if (ir_max_threads(function)) {
        unsigned blocks =
            occupancy_blocks(function, function->module->sm, (Resources){.registers = limit});
        function->added_min_blocks = MAX(blocks, 1);
    } else {
        function->added_max_registers = limit;
    }
}

static Reason check_budget(const Function *function) {
    if (function->bounds.min_blocks || function->bounds.max_registers)
        return REASON_OWN_BUDGET;
    // A callee may need more than the budget, which would fail the link.
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTR (instr, block)
            if (instr->opcode == OP_CALL)
                return REASON_OPAQUE;
    return LEGAL;
}

// The least choice that is no less than `registers`.
static int choice_for(unsigned registers) {
    const Parameter *limits = &pass_registers.parameters[LIMIT];
    unsigned i = 0;
    while (i + 1 < limits->choice_count && (unsigned)limits->choices[i] < registers)
        i++;
    return limits->choices[i];
}

static void run(PassContext *context) {
    const Function *function = context->function;
    const Block *block = function->first;
    while (block && !block->first)
        block = block->next;
    if (!block)
        return;
    // The site is the whole function, whatever has become of its first instruction.
    Instr site = *block->first;
    site.ordinal = 0;
    unsigned base = context->options->base_registers;
    bool overlaps_tiles =
        pass_has_applied(context, &pass_clone_flags) || pass_has_applied(context, &pass_strip_mma);
    // An unswitched loop is straight, and ptxas overlaps its loads if it is given the room.
    bool wants_room = pass_has_applied(context, &pass_unswitch) && !context->options->caution;
    Candidate candidate = pass_candidate(
        context, &site, choice_for(MAX(base, wants_room || !base ? ROOM_FOR_LOADS : 0)), 0);
    candidate.legality = check_budget(function);
    bool keeps_occupancy = context->outcome->occupancy == OCCUPANCY_ESSENTIAL ||
                           (context->options->caution && pass_has_applied(context, NULL));
    context->outcome->uses_base_registers = overlaps_tiles || wants_room || keeps_occupancy ||
                                            context->plan->steps->len ||
                                            context->plan->elsewhere == ELSEWHERE_FORCE;
    candidate.gain = base && (overlaps_tiles || wants_room || keeps_occupancy);
    unsigned limit = (unsigned)candidate.arguments[LIMIT];
    if (!ir_max_threads(function))
        limit = MIN(limit, occupancy_register_limit(function, base));
    if (pass_decide(context, &candidate,
                    "ptxas chooses the register count without knowing the plan"))
        pass_schedule(context, rewrite, &limit, sizeof limit);
}

const Pass pass_registers = {
    .name = "registers",
    .summary = "the register budget that goes with the plan",
    .parameters = {{"limit", CHOICES(32, 40, 48, 56, 64, 80, 96, 128, 168, 255)}},
    .run = run,
};
