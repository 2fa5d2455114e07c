#include "cli/explain/accesses.h"

#include <math.h>

enum { LINE_BYTES = 128, BANK_BYTES = 4, FARTHEST_STORE = 256 };

bool access_is_global(const Instr *instr) {
    Space space = instr->mnemonic->space;
    return (instr->effects & (EFFECT_READS | EFFECT_WRITES)) && !(instr->effects & EFFECT_OPAQUE) &&
           (space == SPACE_GLOBAL || space == SPACE_GENERIC) && ir_address(instr);
}

double access_warp_bytes(const Study *study, const Instr *instr) {
    if (!access_is_global(instr))
        return 0;
    if (study_address(study, instr).kind <= PATTERN_UNIFORM)
        return access_bytes(instr);
    const Launch *launch = study_launch(study);
    double lanes = launch ? launch_volume(launch->block) / launch_warps_per_block(launch) : LANES;
    return access_bytes(instr) * lanes * (1 - study_frequency(study, instr)->partial / 2);
}

// Those over which a step holds.
static unsigned lanes_in_a_row(const Study *study) {
    const Launch *launch = study_launch(study);
    for (unsigned axis = 0; launch && axis < 3; axis++)
        if (launch->block[axis] > 1)
            return MIN(launch->block[axis], LANES);
    return launch ? 1 : LANES;
}

double access_replays(const Study *study, const Instr *instr) {
    Pattern address = study_address(study, instr);
    if ((instr->opcode != OP_LD && instr->opcode != OP_ST) || address.kind != PATTERN_STEPPED)
        return 1;
    unsigned width = MAX(access_bytes(instr), BANK_BYTES), lanes = lanes_in_a_row(study);
    double step = fabs(address.number), least = (double)width / BANK_BYTES;
    if (instr->mnemonic->space == SPACE_GLOBAL)
        return MAX(ceil(lanes * fmin(step, LINE_BYTES) / LINE_BYTES) / least, 1);
    if (instr->mnemonic->space != SPACE_SHARED || !(step >= width))
        return 1;
    // Each factor of two in the step halves the banks that are in use.
    double ways = 1;
    while (ways * width < LINE_BYTES && fmod(step, 2 * ways * width) == 0)
        ways *= 2;
    return MAX(ways * lanes / LANES, 1);
}

static bool may_overlap(const Study *study, const Instr *store, const Instr *load) {
    if (!aliases_may_write(analyses_aliases(study->analyses), store, load))
        return false;
    AffineScope scope = analyses_affine(study->analyses);
    int64_t distance;
    return !ir_address(store) || !ir_address(load) ||
           !affine_address_distance(&scope, ir_address(store), ir_address(load), &distance) ||
           (uint64_t)distance + access_bytes(store) < access_bytes(store) + access_bytes(load);
}

const Instr *access_held_by(const Study *study, const Task *load) {
    const Task *first = sketch_task(study->sketch, 0);
    for (const Task *task = load; task > first && load - task < FARTHEST_STORE;) {
        if ((--task)->ends_stretch)
            break;
        if (task->is_store && may_overlap(study, task->instr, load->instr))
            return task->instr;
    }
    return NULL;
}

void accesses_free_loads(const Study *study) {
    FOR_EACH_TASK (task, study->sketch)
        task->follows_stores = task->follows_stores && access_held_by(study, task);
}

// The number of buffers, if it points into none that is known.
static unsigned buffer_of(const Launch *launch, Pattern address) {
    int64_t pointer = 0;
    if (!address.base_kind || !launch_quantity(launch, &address.base, &pointer))
        return launch->buffers->len;
    for (unsigned i = 0; i < launch->pointers->len; i++) {
        Pointer named = g_array_index(launch->pointers, Pointer, i);
        if (named.argument == address.base.index && named.offset == address.base.offset)
            return named.buffer;
    }
    unsigned index = 0;
    FOR_EACH_IN (Buffer, buffer, launch->buffers) {
        if (buffer->address && (uint64_t)pointer - buffer->address < buffer->bytes)
            break;
        index++;
    }
    return index;
}

static Traffic traffic_one_way(const Study *study, Effect way) {
    const Launch *launch = study_launch(study);
    unsigned count = launch->buffers->len;
    double warps = launch_volume(launch->grid) * launch_warps_per_block(launch);
    g_autofree double *accessed = g_new0(double, count + 1);
    FOR_EACH_TASK (task, study->sketch) {
        const Instr *instr = task->instr;
        if ((instr->effects & way) && access_is_global(instr))
            accessed[buffer_of(launch, study_address(study, instr))] +=
                warps * study_frequency(study, instr)->runs * access_warp_bytes(study, instr);
    }
    Traffic traffic = {accessed[count], 0};
    double untouched = 0;
    for (unsigned i = 0; i < count; i++) {
        double bytes = (double)((const Buffer *)launch->buffers->pdata[i])->bytes;
        traffic.accessed += accessed[i];
        traffic.distinct += MIN(accessed[i], bytes);
        untouched += MAX(bytes - accessed[i], 0);
    }
    traffic.distinct += MIN(accessed[count], untouched);
    return traffic;
}

Traffic accesses_traffic(const Study *study) {
    if (!study_launch(study))
        return (Traffic){0};
    Traffic read = traffic_one_way(study, EFFECT_READS);
    Traffic written = traffic_one_way(study, EFFECT_WRITES);
    return (Traffic){read.accessed + written.accessed, read.distinct + written.distinct};
}
