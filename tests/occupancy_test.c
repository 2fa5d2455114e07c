// The occupancy table against the toolkit: its cuda_occupancy.h, and what ptxas says fits.
#include <cuda_occupancy.h>
#include <string.h>

#include "passes/cost/occupancy.h"
#include "tests/support/files.h"
#include "tests/support/unit.h"
#include "toolchain/ptxas.h"

enum { KIB = 1024, LARGEST_SHARED = 228 * KIB };

// The header leaves the number of warps to its caller, and so does not check it.
static cudaOccDeviceProp properties_of(unsigned sm) {
    cudaOccDeviceProp gpu = {.computeMajor = (int)sm / 10,
                             .computeMinor = (int)sm % 10,
                             .maxThreadsPerBlock = 1024,
                             .maxThreadsPerMultiprocessor = 32 * (int)occupancy_max_warps(sm),
                             .regsPerBlock = 65536,
                             .regsPerMultiprocessor = 65536,
                             .warpSize = 32,
                             .sharedMemPerBlock = 48 * KIB,
                             .sharedMemPerBlockOptin = 48 * KIB,
                             .numSms = 1,
                             .reservedSharedMemPerBlock = sm >= 80 ? KIB : 0};
    // The largest carve-out that the header accepts.
    for (size_t size = KIB; size <= LARGEST_SHARED; size += KIB)
        if (cudaOccAlignUpShmemSizeVoltaPlus(&(size_t){size}, &gpu) == CUDA_OCC_SUCCESS)
            gpu.sharedMemPerMultiprocessor = size;
    return gpu;
}

static void compare_with_header(unsigned sm, const cudaOccDeviceProp *gpu, Resources resources) {
    const cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                          .numRegs = (int)resources.registers,
                                          .sharedSizeBytes = resources.shared_bytes};
    const cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    for (unsigned threads = 1; threads <= 1024; threads += 31) {
        cudaOccResult result = {0};
        assert_int_equal(
            cudaOccMaxActiveBlocksPerMultiprocessor(&result, gpu, &kernel, &state, (int)threads, 0),
            CUDA_OCC_SUCCESS);
        unsigned blocks = occupancy_blocks(sm, threads, resources);
        if (blocks != (unsigned)result.activeBlocksPerMultiprocessor)
            fail_msg("sm_%u, %u threads, %u registers, %u bytes: %u blocks, not %d", sm, threads,
                     resources.registers, resources.shared_bytes, blocks,
                     result.activeBlocksPerMultiprocessor);
    }
}

TEST(blocks_are_those_of_the_header) {
    const unsigned gpus[] = {70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121};
    const unsigned shared[] = {0, 1, 4 * KIB, 5000, 16 * KIB, 20500, 32 * KIB, 48 * KIB};
    unsigned compared = 0;
    for (size_t g = 0; g < G_N_ELEMENTS(gpus); g++) {
        cudaOccDeviceProp gpu = properties_of(gpus[g]);
        if (!gpu.sharedMemPerMultiprocessor) {
            print_message("this toolkit's header has no sm_%u\n", gpus[g]);
            continue;
        }
        compared++;
        for (unsigned registers = 1; registers <= MOST_REGISTERS; registers++)
            for (size_t s = 0; s < G_N_ELEMENTS(shared); s++)
                compare_with_header(gpus[g], &gpu, (Resources){registers, 0, shared[s]});
    }
    assert_true(compared > 0);
}

// ptxas warns of launch bounds that ask for more threads than a multiprocessor holds.
static bool fits(const Ptxas *ptxas, unsigned sm, unsigned warps) {
    g_autofree char *arch = g_strdup_printf("sm_%u", sm);
    g_autofree char *text = g_strdup_printf(".version 6.0\n.target sm_50\n.address_size 64\n"
                                            ".entry k() .maxntid 128 .minnctapersm %u { ret; }\n",
                                            warps / 4);
    const Ptxas strict = {.path = ptxas->path, .options = (char *[]){"--warning-as-error", NULL}};
    g_autoptr(Assembly) assembly =
        ptxas_finish(ptxas_start(&strict, arch, text, strlen(text), NULL), NULL);
    return assembly;
}

TEST(warps_are_those_of_ptxas) {
    g_autoptr(Ptxas) ptxas = ptxas_find(NULL, NULL);
    if (!ptxas) {
        skip();
        return;
    }
    g_autoptr(GArray) gpus = ptxas_known_gpus(ptxas, NULL);
    assert_non_null(gpus);
    for (unsigned i = 0; i < gpus->len; i++) {
        unsigned sm = g_array_index(gpus, unsigned, i), warps = occupancy_max_warps(sm);
        if (!fits(ptxas, sm, warps) || fits(ptxas, sm, warps + 4))
            fail_msg("sm_%u does not hold %u warps", sm, warps);
    }
}

TEST(limits_keep_launches_or_blocks) {
    g_autoptr(Module) module =
        parse_valid("bounds.ptx", ".version 8.0\n.target sm_90\n.entry any() { ret; }\n"
                                  ".entry bounded() .maxntid 128 { ret; }\n"
                                  ".entry fixed() .reqntid 1024 { ret; }\n");
    const struct {
        unsigned kernel, sm, registers, shows, limit;
    } rows[] = {
        {0, 90, 20, false, 64},  {0, 90, 70, false, 72}, {1, 90, 20, false, 255},
        {0, 90, 20, true, 32},   {0, 120, 20, true, 40}, {0, 75, 20, true, 64},
        {1, 90, 100, true, 128}, {2, 90, 40, true, 64},  {0, 999, 20, true, 32},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_int_equal(
            occupancy_register_limit(module->functions->pdata[rows[i].kernel], rows[i].sm,
                                     (Resources){.registers = rows[i].registers}, rows[i].shows),
            rows[i].limit);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_those_of_the_header),
        cmocka_unit_test(warps_are_those_of_ptxas),
        cmocka_unit_test(limits_keep_launches_or_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
