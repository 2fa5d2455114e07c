#include "passes/occupancy.h"

// From the CUDA programming guide's table of compute capabilities.
enum {
    WARP_SIZE = 32,
    SCHEDULERS = 4,
    REGISTERS_PER_SCHEDULER = 16384,
    REGISTER_GRANULE = 8,
    MOST_WARPS = 64,
    LARGEST_BLOCK = 1024,
    TYPICAL_BLOCK = 256,
    RESERVED_SHARED_BYTES = 1024,
};

typedef struct {
    unsigned sm, warps, blocks, shared_kib;
} Multiprocessor;

static Multiprocessor multiprocessor(unsigned sm) {
    static const Multiprocessor known[] = {
        {0, 64, 32, 96},   {75, 32, 16, 64},   {80, 64, 32, 164},
        {86, 48, 16, 100}, {87, 48, 16, 164},  {89, 48, 24, 100},
        {90, 64, 32, 228}, {110, 48, 24, 228}, {120, 48, 24, 100},
    };
    size_t i = G_N_ELEMENTS(known) - 1;
    while (known[i].sm > sm)
        i--;
    return known[i];
}

static unsigned warps_by_registers(unsigned registers) {
    unsigned allocated =
        (MAX(registers, 1) + REGISTER_GRANULE - 1) / REGISTER_GRANULE * REGISTER_GRANULE;
    return REGISTERS_PER_SCHEDULER / (allocated * WARP_SIZE) * SCHEDULERS;
}

static unsigned warps_per_block(const Function *kernel) {
    unsigned threads = ir_max_threads(kernel);
    return ((threads ? threads : TYPICAL_BLOCK) + WARP_SIZE - 1) / WARP_SIZE;
}

unsigned occupancy_max_threads(const Function *kernel, unsigned registers) {
    unsigned declared = ir_max_threads(kernel);
    return MIN(warps_by_registers(registers) * WARP_SIZE, declared ? declared : LARGEST_BLOCK);
}

unsigned occupancy_warps(const Function *kernel, unsigned sm, Resources resources) {
    Multiprocessor limits = multiprocessor(sm);
    unsigned blocks =
        MIN(warps_by_registers(resources.registers), limits.warps) / warps_per_block(kernel);
    unsigned by_shared =
        limits.shared_kib * 1024 / (resources.shared_bytes + RESERVED_SHARED_BYTES);
    return MIN(MIN(blocks, limits.blocks), by_shared) * warps_per_block(kernel);
}

unsigned occupancy_max_warps(unsigned sm) {
    return multiprocessor(sm).warps;
}

// Grid-wide barriers find their workspace through %envreg.
bool occupancy_is_cooperative(const Function *kernel) {
    FOR_EACH_BLOCK (block, kernel)
        FOR_EACH_INSTR (instr, block)
            for (unsigned i = 0; i < instr->operand_count; i++)
                if (instr->operands[i].kind == OPERAND_NAME &&
                    g_str_has_prefix(instr->operands[i].text, "%envreg"))
                    return true;
    return false;
}

unsigned occupancy_register_limit(const Function *kernel, unsigned registers) {

    bool cooperative = occupancy_is_cooperative(kernel);
    unsigned limit = registers;
    while (limit < MOST_REGISTERS &&
           (cooperative ? MIN(warps_by_registers(limit + 1), MOST_WARPS) ==
                              MIN(warps_by_registers(registers), MOST_WARPS)
                        : occupancy_max_threads(kernel, limit + 1) ==
                              occupancy_max_threads(kernel, registers)))
        limit++;
    return limit;
}

Reason occupancy_keeps_launches(const Function *kernel, Resources before, Resources after) {
    if (after.registers > occupancy_register_limit(kernel, before.registers))
        return REASON_NARROWS_LAUNCH;
    return LEGAL;
}
