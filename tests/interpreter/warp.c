// Runs one warp: guards, unset values, branches, and the parting and meeting of lanes.
#include <fenv.h>

#include "ir/print.h"
#include "tests/interpreter/machine.h"

void warp_fail(Warp *warp, const Op *op, Fault fault, const char *format, ...) {
    Machine *machine = warp->machine;
    if (machine->error)
        return;
    g_autoptr(GString) message = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(message, format, arguments);
    va_end(arguments);
    g_string_append_printf(message, ", in warp %u of block %u", warp->index,
                           machine->block_index[0]);
    if (op->instr) {
        g_string_append(message, ", at: ");
        ir_print_instr(message, op->function, op->instr);
    }
    machine->error = g_error_new_literal(INTERPRETER_ERROR, (int)fault, message->str);
}

static void add_group(Warp *warp, LaneMask lanes, uint32_t pc, bool waiting) {
    if (lanes)
        warp->groups[warp->group_count++] = (Group){lanes, pc, waiting};
}

// Removes the groups at `pc` and returns their lanes.
static LaneMask take_groups(Warp *warp, uint32_t pc, bool waiting) {
    LaneMask lanes = 0;
    for (unsigned i = warp->group_count; i-- > 0;)
        if (warp->groups[i].pc == pc && warp->groups[i].waiting == waiting) {
            lanes |= warp->groups[i].lanes;
            warp->groups[i] = warp->groups[--warp->group_count];
        }
    return lanes;
}

// The group to run next, of those that have one of the lanes; NULL if they all wait.
static Group *choose_group(Warp *warp, LaneMask lanes) {
    bool converges = warp->machine->trial->convergence == LANES_CONVERGE;
    Group *best = NULL;
    for (Group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        if (!group->waiting && (group->lanes & lanes) &&
            (!best || (converges ? group->pc < best->pc : group->pc > best->pc)))
            best = group;
    return best;
}

// Removes the lanes that run next; there are none if all wait. Lanes that spin give way to the
// rest until those spin or wait too, so every lane makes progress, as from Volta on.
static Group take_next(Warp *warp) {
    Group *best = choose_group(warp, ALL_LANES);
    if (best && !(best->lanes & ~warp->dozing)) {
        Group *awake = choose_group(warp, ~warp->dozing);
        if (awake) {
            best = awake;
            warp->overtaken = true;
        } else {
            warp->dozing = 0;
        }
    }
    if (!best)
        return (Group){0};
    Group next = *best;
    *best = warp->groups[--warp->group_count];
    if (warp->machine->trial->convergence == LANES_CONVERGE)
        next.lanes |= take_groups(warp, next.pc, false);
    warp->overtaken &= next.lanes != warp->live;
    return next;
}

static void run_pure(Warp *warp, const Op *op, LaneMask lanes) {
    LaneMask unset = 0;
    for (unsigned i = 0; i < op->in_count; i++)
        unset |= source_unset(warp, &op->in[i]);
    if ((unset & lanes) && op->form->semantics->determined)
        unset &= ~op->form->semantics->determined(warp, op);
    warp->unspecified = 0;
    bool is_directed = op->form->rounding != FE_TONEAREST;
    if (is_directed)
        fesetround(op->form->rounding);
    op->execute(warp, op, lanes);
    if (is_directed)
        fesetround(FE_TONEAREST);
    unset = (unset | warp->unspecified) & lanes;
    for (unsigned i = 0; i < op->out_count; i++)
        warp->unset[op->out[i]] = (warp->unset[op->out[i]] & ~lanes) | unset;
}

static LaneMask lanes_awaited(Warp *warp, const Op *op, LaneMask lanes) {
    if (op->flow != FLOW_SYNC)
        return warp->live;
    const Source *mask = &op->in[op->in_count - 1];
    if (source_unset(warp, mask) & lanes)
        warp_fail(warp, op, FAULT_UNSET, "the member mask depends on an unset value");
    LaneMask awaited = 0;
    FOR_EACH_LANE (lane, lanes) {
        LaneMask members = (LaneMask)source_value(warp, mask, lane);
        if (!(members & lane_bit(lane)))
            warp_fail(warp, op, FAULT_DIVERGENT, "lane %u is not in its member mask", lane);
        awaited |= members;
    }
    return awaited & warp->live;
}

// Lanes meet only at the very same instruction, which is stricter than PTX is for shfl and vote.
static void run_collective(Warp *warp, const Op *op, Group group, LaneMask lanes) {
    LaneMask earlier = take_groups(warp, group.pc, true);
    bool is_aligned = op->flow != FLOW_SYNC && (op->form->flags & FLAG_ALIGNED);
    bool came_apart =
        earlier && !warp->overtaken && warp->machine->trial->convergence == LANES_CONVERGE;
    if (is_aligned && (lanes != group.lanes || came_apart))
        warp_fail(warp, op, FAULT_DIVERGENT, "lanes 0x%08x execute it without the others", lanes);
    add_group(warp, group.lanes & ~lanes, group.pc + 1, false);
    lanes |= earlier;
    bool waits = lanes_awaited(warp, op, lanes) & ~lanes;
    if (!waits && !warp->machine->error)
        op->execute(warp, op, lanes);
    add_group(warp, lanes, group.pc + !waits, waits);
}

static void run_table(Warp *warp, const Op *op, LaneMask lanes) {
    if (source_unset(warp, &op->in[0]) & lanes)
        warp_fail(warp, op, FAULT_UNSET, "the index depends on an unset value");
    for (uint32_t target = 0; target < op->target_count; target++) {
        LaneMask chosen = 0;
        FOR_EACH_LANE (lane, lanes)
            chosen |= source_value(warp, &op->in[0], lane) == target ? lane_bit(lane) : 0;
        if ((op->form->flags & FLAG_UNI) && chosen && chosen != lanes)
            warp_fail(warp, op, FAULT_DIVERGENT, "lanes 0x%08x branch alone", chosen);
        add_group(warp, chosen, op->targets[target], false);
        lanes &= ~chosen;
    }
    if (lanes)
        warp_fail(warp, op, FAULT_ADDRESS, "the index is beyond the table");
}

static void run_control(Warp *warp, const Op *op, Group group, LaneMask lanes) {
    if ((op->form->flags & FLAG_UNI) && lanes != group.lanes)
        warp_fail(warp, op, FAULT_DIVERGENT, "lanes 0x%08x branch alone", lanes);
    add_group(warp, group.lanes & ~lanes, group.pc + 1, false);
    if (op->flow == FLOW_BRANCH) {
        add_group(warp, lanes, op->targets[0], false);
    } else if (op->flow == FLOW_TABLE) {
        run_table(warp, op, lanes);
    } else {
        warp->live &= ~lanes;
        for (unsigned i = 0; i < warp->group_count; i++)
            warp->groups[i].waiting = false; // perhaps for these very lanes
    }
}

// False once the group's lanes have been handed back to the warp.
static bool step(Warp *warp, const Op *op, Group group) {
    LaneMask lanes = group.lanes, doubtful = 0;
    if (op->guarded) {
        doubtful = lanes & source_unset(warp, &op->guard);
        if (doubtful && op->flow == FLOW_BRANCH) {
            warp->machine->guessed = true;
            doubtful = 0;
        }
        lanes &= source_truth(warp, &op->guard) | doubtful;
    }
    if (!lanes)
        return true;
    if (doubtful && op->flow > FLOW_LOAD) {
        warp_fail(warp, op, FAULT_UNSET, "the guard depends on an unset value");
        return false;
    }
    if (op->flow > FLOW_EFFECT) {
        (op->flow >= FLOW_BRANCH ? run_control : run_collective)(warp, op, group, lanes);
        return false;
    }
    (op->flow == FLOW_PURE ? run_pure : op->execute)(warp, op, lanes);
    for (unsigned i = 0; doubtful && i < op->out_count; i++)
        warp->unset[op->out[i]] |= doubtful;
    return true;
}

static void run_group(Warp *warp, Group group) {
    Machine *machine = warp->machine;
    const Op *op = &g_array_index(machine->program->ops, Op, group.pc);
    if (machine->steps > machine->trial->max_steps)
        warp_fail(warp, op, FAULT_ENDLESS, "the kernel does not end");
    do {
        machine->steps++;
        if (machine->error || !step(warp, op, group))
            return;
        op++;
        group.pc++;
    } while (!op->starts_block);
    add_group(warp, group.lanes, group.pc, false);
}

bool warp_run(Warp *warp) {
    bool ran = false;
    for (warp->yields = false; !warp->barrier && !warp->yields && !warp->machine->error;) {
        Group group = take_next(warp);
        if (!group.lanes)
            break;
        run_group(warp, group);
        ran = true;
    }
    return ran;
}

static void trap(Warp *warp, const Op *op, G_GNUC_UNUSED LaneMask lanes) {
    warp_fail(warp, op, FAULT_TRAP, "a trap");
}

const Semantics control_semantics[] = {
    {"bra", ON_ANY, "", .flow = FLOW_BRANCH},
    {"brx.idx", ON_ANY, "u", .flow = FLOW_TABLE},
    {"call", ON_ANY, "", .flow = FLOW_CALL},
    {"ret", ON_ANY, "", .flow = FLOW_RETURN},
    {"exit", ON_ANY, "", .flow = FLOW_EXIT},
    {"trap", ON_ANY, "", trap, .flow = FLOW_EFFECT},
    {0},
};
