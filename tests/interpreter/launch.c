// Runs a launch: one block after another, and each warp for as long as it can go on.
#include <string.h>

#include "tests/interpreter/machine.h"

enum { H100_MULTIPROCESSORS = 132, H100_WARP_SLOTS = 64 };

static uint64_t component(const unsigned extent[3], unsigned linear, unsigned axis) {
    for (unsigned i = 0; i < axis; i++)
        linear /= extent[i];
    return linear % extent[axis];
}

// False for registers that vary or are unknown: those stay unset.
static bool fill_special(const Warp *warp, const char *name, uint64_t *row) {
    const Machine *machine = warp->machine;
    const char *dot = strchr(name, '.');
    unsigned axis = dot ? (unsigned)(dot[1] - 'x') % 3 : 0;
    const char *const names[] = {"%tid.",   "%ntid.",       "%ctaid.",           "%nctaid.",
                                 "%laneid", "%lanemask_lt", "%lanemask_eq",      "WARP_SZ",
                                 "%nsmid",  "%nwarpid",     "%dynamic_smem_size"};
    size_t which = 0;
    while (which < G_N_ELEMENTS(names) && !g_str_has_prefix(name, names[which]))
        which++;
    if (which == G_N_ELEMENTS(names))
        return false;
    for (unsigned lane = 0; lane < LANES; lane++) {
        const uint64_t values[] = {
            component(machine->trial->block, warp->index * LANES + lane, axis),
            machine->trial->block[axis],
            machine->block_index[axis],
            machine->trial->grid[axis],
            lane,
            lane_bit(lane) - 1,
            lane_bit(lane),
            LANES,
            H100_MULTIPROCESSORS,
            H100_WARP_SLOTS,
            machine->trial->dynamic_shared_bytes,
        };
        row[lane] = values[which];
    }
    return true;
}

static void start_warp(Warp *warp) {
    const Program *program = warp->machine->program;
    memset(warp->rows, (uint8_t)warp->machine->junk, program->row_count * sizeof(Row));
    memset(warp->unset, 0xff, program->row_count * sizeof *warp->unset);
    for (unsigned i = 0; i < program->presets->len; i++) {
        const Preset *preset = &g_array_index(program->presets, Preset, i);
        uint64_t *row = warp->rows[preset->row], value = preset->value;
        for (unsigned lane = 0; lane < LANES; lane++)
            row[lane] = value;
        if (!preset->special || fill_special(warp, preset->special, row))
            warp->unset[preset->row] = 0;
    }
    warp->live = (LaneMask)low_bits(warp->machine->threads - warp->index * LANES);
    warp->groups[0] = (Group){.lanes = warp->live};
    warp->group_count = 1;
    warp->dozing = 0;
    g_array_set_size(warp->copies, 0);
}

// The lanes that stand at a collective, other than a barrier that the whole warp has reached.
static const Group *waiting_group(const Warp *warp) {
    for (unsigned i = 0; i < warp->group_count; i++)
        if (warp->groups[i].waiting)
            return &warp->groups[i];
    return NULL;
}

// Whether some lanes stand at a collective, and all the others spin on words that never change.
static bool spins_for_ever(const Warp *warps, unsigned count) {
    bool any_stands = false;
    for (const Warp *warp = warps; warp < warps + count; warp++)
        for (const Group *group = warp->groups; group < warp->groups + warp->group_count; group++)
            if (group->waiting || warp->barrier)
                any_stands = true;
            else if (!traffic_waits_in_vain(warp, group->lanes))
                return false;
    return any_stands;
}

// Warps at a barrier are named last, since they may only be waiting for one that is stuck.
static void report_deadlock(Warp *warps, unsigned count) {
    const Op *ops = &g_array_index(warps->machine->program->ops, Op, 0);
    for (Warp *warp = warps; warp < warps + count; warp++) {
        const Group *group = waiting_group(warp);
        if (group)
            warp_fail(warp, &ops[group->pc], FAULT_DEADLOCK, "lanes 0x%08x wait for ever",
                      group->lanes);
    }
    for (Warp *warp = warps; warp < warps + count; warp++)
        if (warp->barrier)
            warp_fail(warp, warp->barrier, FAULT_DEADLOCK, "the warp waits for ever");
}

static void run_block(Machine *machine, Warp *warps, unsigned count) {
    memory_start_block(machine);
    for (unsigned i = 0; i < count; i++)
        start_warp(&warps[i]);
    // The two extremes also take the warps in opposite orders.
    bool backwards = machine->trial->convergence == LANES_STAY_APART;
    for (bool moved = true; moved && !machine->error;) {
        moved = barrier_release(warps, count);
        if (!moved && spins_for_ever(warps, count))
            break;
        for (unsigned i = 0; i < count; i++)
            moved |= warp_run(&warps[backwards ? count - 1 - i : i]);
    }
    report_deadlock(warps, count);
    for (unsigned i = 0; i < count; i++)
        traffic_digest(&warps[i]);
    g_hash_table_remove_all(machine->writers);
}

static void run_grid(Machine *machine) {
    unsigned count = (machine->threads + LANES - 1) / LANES, rows = machine->program->row_count;
    g_autofree Warp *warps = g_new0(Warp, count);
    g_autoptr(GHashTable) writers = g_hash_table_new(NULL, NULL);
    machine->writers = writers;
    for (unsigned i = 0; i < count; i++) {
        warps[i] = (Warp){machine, i, g_new(Row, rows), .unset = g_new(LaneMask, rows)};
        memory_start_warp(&warps[i]);
    }
    const unsigned *grid = machine->trial->grid;
    for (unsigned block = 0; block < grid[0] * grid[1] * grid[2] && !machine->error; block++) {
        for (unsigned axis = 0; axis < 3; axis++)
            machine->block_index[axis] = (unsigned)component(grid, block, axis);
        run_block(machine, warps, count);
    }
    for (unsigned i = 0; i < count; i++) {
        g_free(warps[i].rows);
        g_free(warps[i].unset);
        g_array_unref(warps[i].copies);
    }
}

static bool is_launchable(const Function *kernel, const Trial *trial, unsigned threads) {
    const unsigned *most = kernel->bounds.max_threads, *required = kernel->bounds.required_threads;
    if (most[0] && threads > most[0] * MAX(most[1], 1) * MAX(most[2], 1))
        return false;
    for (unsigned axis = 0; required[0] && axis < 3; axis++)
        if (trial->block[axis] != MAX(required[axis], 1))
            return false;
    return threads <= LANES * LANES && trial->argument_count == kernel->parameters->len;
}

static Aftermath *run_with_junk(Machine *machine, const Function *kernel, GError **error) {
    if (memory_open(machine, kernel))
        run_grid(machine);
    g_autoptr(Aftermath) aftermath = g_new(Aftermath, 1);
    *aftermath = (Aftermath){memory_close(machine), machine->ordered_traffic, machine->guessed};
    if (machine->error) {
        g_propagate_error(error, machine->error);
        return NULL;
    }
    return g_steal_pointer(&aftermath);
}

Aftermath *interpret(const Function *kernel, const Trial *trial, GError **error) {
    unsigned threads = trial->block[0] * trial->block[1] * trial->block[2];
    if (!is_launchable(kernel, trial, threads)) {
        g_set_error(error, INTERPRETER_ERROR, FAULT_LAUNCH, "%s does not accept this launch",
                    kernel->name);
        return NULL;
    }
    g_autoptr(Program) program = program_decode(kernel);
    program_fold(program);
    program_fuse(program);
    Machine machine = {program, trial, .threads = threads, .junk = 0xa5a5a5a5a5a5a5a5};
    g_autoptr(Aftermath) aftermath = run_with_junk(&machine, kernel, error);
    if (!aftermath || !machine.guessed)
        return g_steal_pointer(&aftermath);

    // Junk may choose between two copies of the same code, but nothing more.
    machine = (Machine){program, trial, .threads = threads, .junk = 0};
    g_autoptr(Aftermath) otherwise = run_with_junk(&machine, kernel, error);
    g_autofree char *difference = otherwise ? aftermath_difference(aftermath, otherwise) : NULL;
    if (difference)
        g_set_error(error, INTERPRETER_ERROR, FAULT_UNSET,
                    "a branch on an unset value decides a result: %s", difference);
    return otherwise && !difference ? g_steal_pointer(&aftermath) : NULL;
}
