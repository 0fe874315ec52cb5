#include <cuda_runtime_api.h>

#include <cuda_occupancy.h>

#include "base/warp.h"
#include "device/occupancy.h"
#include "device/table.h"
#include "support/check.h"

static Device named(const char *name)
{
    Device device;
    Error error;
    if (!device_find(name, &device, &error))
        fail_msg("%s", error.message);
    return device;
}

static void finds_names_in_any_spelling(void **state)
{
    (void)state;
    assert_string_equal(named(DEVICE_DEFAULT).name, "H100 SXM");
    assert_string_equal(named("A100").name, "A100 SXM 40 GB");
    assert_string_equal(named("RTX 4090").name, "RTX 4090");
    assert_string_equal(named("h100_PCIE").name, "H100 PCIe");
    const Device t4 = named("t4");
    assert_int_equal(t4.sm, 75);
    assert_int_equal(t4.memory_bytes, UINT64_C(16) << 30);
    assert_int_equal(t4.max_shared_per_block, 64 * 1024);
    assert_int_equal(named("h200").max_shared_per_block, 227 * 1024);
    assert_int_equal(named("k80").tdp_w, 0);
}

static void every_name_leads_to_its_own_row(void **state)
{
    (void)state;
    VEC_EACH (row, device_table()) {
        assert_string_equal(named(row->device.name).name, row->device.name);
        char *aliases = alloc_string(row->aliases), *rest = aliases;
        while (rest)
            assert_string_equal(named(strsep(&rest, " ")).name, row->device.name);
        free(aliases);
    }
}

static void offers_the_nearest_names(void **state)
{
    (void)state;
    Device device;
    Error error;
    assert_false(device_find("rtx409", &device, &error));
    assert_contains(error.message, "are rtx4090,");
    assert_false(device_find("", &device, &error));
}

static void matches_what_drivers_say(void **state)
{
    (void)state;
    static const struct {
        const char *driver_name;
        uint32_t sm, multiprocessors;
        const char *row;
    } cases[] = {
        {"NVIDIA H100 80GB HBM3", 90, 132, "H100 SXM"},
        {"NVIDIA H100 PCIe", 90, 114, "H100 PCIe"},
        {"NVIDIA H200", 90, 132, "H200"},
        {"NVIDIA A100-SXM4-40GB", 80, 108, "A100 SXM 40 GB"},
        {"NVIDIA A100-SXM4-80GB", 80, 108, "A100 SXM 80 GB"},
        {"NVIDIA A100-PCIE-40GB", 80, 108, "A100 PCIe 40 GB"},
        {"Tesla T4", 75, 40, "T4"},
        {"NVIDIA GeForce RTX 2080 Ti", 75, 68, "RTX 2080 Ti"},
        {"NVIDIA RTX A6000", 86, 84, "RTX A6000"},
        {"NVIDIA A40", 86, 84, "A40"},
        {"NVIDIA GH200 480GB", 90, 132, NULL},
        {"NVIDIA H100 NVL", 90, 132, NULL},
        {"NVIDIA GeForce RTX 3090 Ti", 86, 84, NULL},
        {"NVIDIA H100 80GB HBM3 MIG 1g.10gb", 90, 16, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Device device;
        const bool found = device_match(cases[i].driver_name, cases[i].sm, cases[i].multiprocessors, &device);
        assert_string_equal(found ? device.name : "none", cases[i].row ? cases[i].row : "none");
    }
}

static const cudaOccDeviceState preferences = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};

static cudaOccDeviceProp properties_of(const Device *device)
{
    return (cudaOccDeviceProp){
        .computeMajor = (int)device->sm / 10,
        .computeMinor = (int)device->sm % 10,
        .maxThreadsPerBlock = DEVICE_THREADS_PER_BLOCK,
        .maxThreadsPerMultiprocessor = (int)device->max_threads_per_sm,
        .regsPerBlock = DEVICE_REGISTERS_PER_BLOCK,
        .regsPerMultiprocessor = (int)device->registers_per_sm,
        .warpSize = WARP_LANES,
        .sharedMemPerBlock = DEVICE_SHARED_PER_BLOCK,
        .sharedMemPerMultiprocessor = device->shared_per_sm,
        .numSms = (int)device->multiprocessors,
        .sharedMemPerBlockOptin = device->max_shared_per_block,
        .reservedSharedMemPerBlock = device->reserved_shared_per_block,
    };
}

static cudaOccFuncAttributes attributes_of(const Device *device, uint32_t registers)
{
    return (cudaOccFuncAttributes){.maxThreadsPerBlock = DEVICE_THREADS_PER_BLOCK,
                                   .numRegs = (int)registers,
                                   .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                   .maxDynamicSharedSizeBytes = device->max_shared_per_block,
                                   .numBlockBarriers = 1};
}

static cudaOccResult ask_cuda(const Device *device, uint32_t threads, uint32_t registers, uint32_t shared_bytes)
{
    const cudaOccDeviceProp properties = properties_of(device);
    const cudaOccFuncAttributes attributes = attributes_of(device, registers);
    cudaOccResult result = {.activeBlocksPerMultiprocessor = -1};
    cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &attributes, &preferences, (int)threads,
                                            shared_bytes);
    return result;
}

static void compare_with_cuda(const Device *device, uint32_t threads, uint32_t registers, uint32_t shared_bytes)
{
    static const unsigned factors[] = {[LIMIT_WARPS] = OCC_LIMIT_WARPS,
                                       [LIMIT_REGISTERS] = OCC_LIMIT_REGISTERS,
                                       [LIMIT_SHARED] = OCC_LIMIT_SHARED_MEMORY,
                                       [LIMIT_BLOCKS] = OCC_LIMIT_BLOCKS};
    const cudaOccResult cuda = ask_cuda(device, threads, registers, shared_bytes);
    const Occupancy ours = occupancy_of(device, threads, registers, shared_bytes);
    if ((int)ours.blocks_per_sm != cuda.activeBlocksPerMultiprocessor || !(cuda.limitingFactors & factors[ours.limit]))
        fail_msg("%s, %u threads, %u registers, %u bytes: %u blocks (%s), where CUDA has %d (factors %#x)",
                 device->name, threads, registers, shared_bytes, ours.blocks_per_sm, occupancy_limit_name(ours.limit),
                 cuda.activeBlocksPerMultiprocessor, cuda.limitingFactors);
}

/* The table, and a row for each other architecture that CUDA's calculator knows. */
static DeviceTable every_architecture(void)
{
    static const char others[] =
        "name,compute_capability,shared_kib_per_sm,max_threads_per_sm,max_blocks_per_sm,"
        "registers_per_sm,sms,boost_mhz,memory_gib,bandwidth_gbs,l2_kib,fp32_lanes_per_sm,fp64_lanes_per_sm\n"
#define ROW(capability, limits) "sm" capability "," capability "," limits ",65536,10,1000,8,100,1024,128,2\n"
        ROW("3.0", "48,2048,16") ROW("5.0", "64,2048,32") ROW("5.2", "96,2048,32") ROW("7.2", "96,2048,32")
            ROW("8.7", "164,1536,16") ROW("10.3", "228,2048,32") ROW("11.0", "228,1536,24") ROW("12.1", "100,1536,24");
    DeviceTable table = {0};
    VEC_EACH (row, device_table())
        VEC_PUSH(table, *row);
    Error error;
    if (!device_table_parse(others, strlen(others), &table, &error))
        fail_msg("%s", error.message);
    return table;
}

static void occupancy_agrees_with_cuda(void **state)
{
    (void)state;
    DeviceTable table = every_architecture();
    VEC_EACH (row, table) {
        const Device *device = &row->device;
        if (device->sm / 10 > __CUDA_OCC_MAJOR__)
            continue;
        for (uint32_t threads = 1; threads <= DEVICE_THREADS_PER_BLOCK + WARP_LANES; threads += threads % 32 ? 31 : 1)
            for (uint32_t registers = 0; registers <= 257; registers++)
                compare_with_cuda(device, threads, registers, threads % 3 * registers * 61);
        for (uint32_t bytes = 0; bytes <= device->shared_per_sm + 1; bytes += bytes % 128 ? 127 : 1)
            compare_with_cuda(device, 32 + bytes % 3 * 48, 24, bytes);
    }
    VEC_FREE(table);
}

static void the_best_block_is_cudas(void **state)
{
    (void)state;
    VEC_EACH (row, device_table()) {
        const cudaOccDeviceProp properties = properties_of(&row->device);
        for (uint32_t registers = 1; registers <= OCCUPANCY_MOST_REGISTERS; registers++) {
            const cudaOccFuncAttributes attributes = attributes_of(&row->device, registers);
            const uint32_t shared_bytes = registers % 5 * registers * 47;
            int blocks, threads = -1;
            cudaOccMaxPotentialOccupancyBlockSize(&blocks, &threads, &properties, &attributes, &preferences, NULL,
                                                  shared_bytes);
            assert_int_equal(occupancy_best_block(&row->device, registers, shared_bytes).value, threads);
        }
    }
}

static void a_curve_has_every_step(void **state)
{
    (void)state;
    const Device a100 = named("a100");
    const OccupancyCurve curve = occupancy_curve(&a100, (BlockNeeds){{96, 40, 0}}, AXIS_SHARED);
    const OccupancyPoint *point = curve.points;
    for (uint32_t bytes = 0; bytes <= a100.max_shared_per_block; bytes++) {
        point += bytes > point->value;
        assert_true(point->theoretical == occupancy_of(&a100, 96, 40, bytes).theoretical);
    }
    assert_int_equal(point + 1 - curve.points, curve.count);
}

static void occupancy_is_a_share_of_the_warps(void **state)
{
    (void)state;
    const Device h100 = named("h100");
    assert_true(occupancy_of(&h100, 256, 26, 32768).theoretical == 0.75);
    assert_true(occupancy_of(&h100, 1, 16, 0).theoretical == 0.5);
    assert_int_equal(occupancy_of(&h100, 1024, 32, 0).limit, LIMIT_WARPS);
    assert_int_equal(occupancy_of(&h100, 0, 32, 0).blocks_per_sm, 0);
    assert_int_equal(occupancy_of(&h100, UINT32_MAX, UINT32_MAX, UINT32_MAX).blocks_per_sm, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_names_in_any_spelling), cmocka_unit_test(every_name_leads_to_its_own_row),
        cmocka_unit_test(offers_the_nearest_names),    cmocka_unit_test(matches_what_drivers_say),
        cmocka_unit_test(occupancy_agrees_with_cuda),  cmocka_unit_test(the_best_block_is_cudas),
        cmocka_unit_test(a_curve_has_every_step),      cmocka_unit_test(occupancy_is_a_share_of_the_warps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
