#include "passes/cost/occupancy.h"

// From the toolkit's cuda_occupancy.h and cuda::arch_traits; tests/occupancy_test.c compares them.
enum {
    WARP_SIZE = 32,
    REGISTERS = 65536,
    REGISTER_GRANULE = 8,
    SCHEDULERS = 4,
    LARGEST_BLOCK = 1024,
    TYPICAL_BLOCK = 256,
    AMPERE = 80,
};

typedef struct {
    unsigned sm, warps, blocks, shared_kib;
} Multiprocessor;

static Multiprocessor multiprocessor(unsigned sm) {
    static const Multiprocessor known[] = {
        {50, 64, 32, 64},   {52, 64, 32, 96},   {53, 64, 32, 64},   {60, 64, 32, 64},
        {61, 64, 32, 96},   {62, 64, 32, 64},   {70, 64, 32, 96},   {72, 64, 32, 96},
        {75, 32, 16, 64},   {80, 64, 32, 164},  {86, 48, 16, 100},  {87, 48, 16, 164},
        {88, 48, 16, 100},  {89, 48, 24, 100},  {90, 64, 32, 228},  {100, 64, 32, 228},
        {101, 48, 24, 228}, {103, 64, 32, 228}, {107, 32, 16, 228}, {110, 48, 24, 228},
        {120, 48, 24, 100}, {121, 48, 24, 100},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (known[i].sm == sm)
            return known[i];
    // Where nothing else limits occupancy, every difference in registers shows.
    return (Multiprocessor){sm, 64, 32, 1024};
}

static unsigned divide_up(unsigned number, unsigned unit) {
    return (number + unit - 1) / unit;
}

// Each scheduler has its share of the registers.
static unsigned warps_by_registers(unsigned registers, unsigned schedulers) {
    unsigned allocated = divide_up(MAX(registers, 1), REGISTER_GRANULE) * REGISTER_GRANULE;
    return REGISTERS / schedulers / (allocated * WARP_SIZE) * schedulers;
}

static bool can_launch(unsigned threads, unsigned registers) {
    return divide_up(threads, WARP_SIZE) <= warps_by_registers(registers, SCHEDULERS);
}

unsigned occupancy_blocks(unsigned sm, unsigned threads, Resources resources) {
    if (!can_launch(threads, resources.registers))
        return 0;
    Multiprocessor limits = multiprocessor(sm);
    unsigned warps = warps_by_registers(resources.registers, sm == 60 ? 2 : SCHEDULERS);
    unsigned blocks = MIN(MIN(warps, limits.warps) / divide_up(threads, WARP_SIZE), limits.blocks);
    unsigned reserved = sm >= AMPERE ? 1024 : 0, granule = sm >= AMPERE ? 128 : 256;
    unsigned shared = divide_up(resources.shared_bytes + reserved, granule) * granule;
    return shared ? MIN(blocks, limits.shared_kib * 1024 / shared) : blocks;
}

unsigned occupancy_warps(const Function *kernel, unsigned sm, Resources resources) {
    unsigned threads = ir_max_threads(kernel) ? ir_max_threads(kernel) : TYPICAL_BLOCK;
    return occupancy_blocks(sm, threads, resources) * divide_up(threads, WARP_SIZE);
}

unsigned occupancy_max_warps(unsigned sm) {
    return multiprocessor(sm).warps;
}

static unsigned largest_block(const Function *kernel) {
    return ir_max_threads(kernel) ? ir_max_threads(kernel) : LARGEST_BLOCK;
}

bool occupancy_allows_any_launch(const Function *kernel, unsigned registers) {
    return can_launch(largest_block(kernel), registers);
}

Reason occupancy_keeps_launches(const Function *kernel, unsigned sm, Resources before,
                                Resources after, bool shows) {
    unsigned most = divide_up(largest_block(kernel), WARP_SIZE);
    unsigned least = kernel->bounds.required_threads[0] ? most : 1;
    for (unsigned warps = most; warps >= least; warps--) {
        unsigned threads = warps * WARP_SIZE;
        if (can_launch(threads, before.registers) && !can_launch(threads, after.registers))
            return REASON_NARROWS_LAUNCH;
        if (shows && occupancy_blocks(sm, threads, before) != occupancy_blocks(sm, threads, after))
            return REASON_VISIBLE_OCCUPANCY;
    }
    return LEGAL;
}

unsigned occupancy_register_limit(const Function *kernel, unsigned sm, Resources before,
                                  bool shows) {
    Resources after = before;
    after.registers = MOST_REGISTERS;
    while (after.registers > before.registers &&
           occupancy_keeps_launches(kernel, sm, before, after, shows))
        after.registers = (after.registers - 1) / REGISTER_GRANULE * REGISTER_GRANULE;
    return after.registers;
}
