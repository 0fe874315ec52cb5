#include "device/ceilings.h"

#include "base/alloc.h"

const CeilingInfo ceiling_infos[] = {
#define CEILING(name, label, unit) {#name, label, unit, offsetof(Ceilings, name)},
    CEILINGS(CEILING)
#undef CEILING
        {0}};

/* Rates are those of the table of arithmetic throughput in the CUDA C++ Programming Guide. Latencies and L2 rates
 * are round figures of the kind that published microbenchmarks give, and are the least certain. */
typedef struct Architecture {
    uint32_t sm; /* it serves from this compute capability up to the next row's */
    uint32_t l1_kib, l1_bytes, shared_bytes;
    uint32_t l2_bytes; /* per multiprocessor and clock, with all of them reading */
    uint32_t fp16, integer, multiply, conversion, conversion64, special, tensor;
    uint32_t alu_latency, fp64_latency, shared_latency, l1_latency, l2_latency, dram_latency;
    uint32_t pcie_gbs;
} Architecture;

/* clang-format off */
static const Architecture architectures[] = {
    /*     L1  bytes a clock    lanes a clock                       latencies                   PCIe */
    /* sm KiB  L1 shared L2    fp16 int mul cvt c64 sfu tensor     alu f64 shr  L1   L2 DRAM */
    {  0,  16,  64, 128, 32,     0, 160, 32, 128, 32, 32,    0,     9, 10, 33,  35, 200, 340,   10},
    { 60,  24,  64, 128, 22,   128,  64, 16,  16, 16, 16,    0,     6,  8, 24,  82, 234, 480,   12},
    { 61,  48,  64, 128, 24,     2, 128, 32,  32,  4, 32,    0,     6, 48, 24,  82, 216, 480,   12},
    { 70, 128, 128, 128, 20,   128,  64, 64,  16, 16, 16,  512,     4,  8, 19,  28, 193, 440,   12},
    { 75,  96,  64,  64, 22,   128,  64, 64,  16,  2, 16,  512,     4, 48, 19,  32, 188, 460,   12},
    { 80, 192, 128, 128, 28,   256,  64, 64,  16, 16, 16, 1024,     4,  8, 23,  33, 240, 560,   25},
    { 86, 128,  64, 128, 18,   128,  64, 64,  16,  2, 16,  512,     4, 48, 23,  33, 220, 500,   25},
    { 89, 128,  64, 128, 16,   128,  64, 64,  16,  2, 16,  512,     4, 48, 23,  33, 270, 600,   25},
    { 90, 256, 128, 128, 29,   256,  64, 64,  16, 16, 16, 1280,     4,  8, 23,  32, 277, 680,   52},
    {100, 256, 128, 128, 32,   256,  64, 64,  16, 16, 16, 1024,     4,  8, 23,  36, 300, 800,   52},
    {120, 128,  64, 128, 18,   128,  64, 64,  16,  2, 16,  512,     4, 48, 23,  36, 350, 800,   52},
};
/* clang-format on */

static const Architecture *architecture_of(uint32_t sm)
{
    size_t at = COUNT_OF(architectures) - 1;
    while (architectures[at].sm > sm)
        at--;
    return &architectures[at];
}

static void fill_memory(Ceilings *ceilings, const Device *device, const Architecture *family)
{
    ceilings->l1_bytes = family->l1_kib << 10;
    ceilings->dram_read_gbs = ceilings->dram_write_gbs = 0.92 * device->bandwidth_gbs;
    ceilings->dram_copy_gbs = 0.88 * device->bandwidth_gbs;
    ceilings->l2_read_gbs =
        MAX_OF((double)family->l2_bytes * device->multiprocessors * device->boost_mhz / 1000, device->bandwidth_gbs);
    ceilings->l2_write_gbs = MAX_OF(0.55 * ceilings->l2_read_gbs, device->bandwidth_gbs);
    ceilings->l2_bytes_per_clock = 48;
    ceilings->l1_bytes_per_clock = family->l1_bytes;
    ceilings->shared_bytes_per_clock = family->shared_bytes;
    ceilings->shared_latency = family->shared_latency;
    ceilings->l1_latency = family->l1_latency;
    ceilings->l2_latency = family->l2_latency;
    ceilings->dram_latency = family->dram_latency;
}

static void fill_arithmetic(Ceilings *ceilings, const Device *device, const Architecture *family)
{
    ceilings->issues_per_clock = device->sm == 60 ? 2 : 4;
    /* Kepler's last third of lanes needs dual issue, which few kernels get. */
    ceilings->fp32_per_clock = MIN_OF(device->fp32_lanes, 128);
    ceilings->fp64_per_clock = device->fp64_lanes;
    ceilings->fp16_per_clock = family->fp16 ? family->fp16 : ceilings->fp32_per_clock;
    ceilings->integer_per_clock = MIN_OF(family->integer, 128);
    ceilings->integer_multiply_per_clock = family->multiply;
    ceilings->conversion_per_clock = family->conversion;
    ceilings->conversion64_per_clock = family->conversion64;
    ceilings->special_per_clock = family->special;
    ceilings->shuffle_per_clock = device->sm == 75 ? 16 : 32;
    ceilings->tensor_per_clock = family->tensor;
    ceilings->alu_latency = family->alu_latency;
    ceilings->fp64_latency = family->fp64_latency;
    ceilings->special_latency = 18;
    ceilings->shuffle_latency = family->shared_latency + 2;
}

/* These, and the overheads, are the H100's measured figures, scaled. */
static void fill_atomics(Ceilings *ceilings, const Device *device)
{
    ceilings->atomic_latency = 1.4 * ceilings->l2_latency;
    ceilings->atomic_same_per_ns = 0.3 * device->boost_mhz / 1000;
    ceilings->atomic_spread_per_ns = ceilings->l2_read_gbs / 15;
    ceilings->atomic_scattered_per_ns = ceilings->l2_read_gbs / 85;
    /* Kepler locks a word of shared memory in a loop. */
    ceilings->shared_atomic_same_per_clock = device->sm < 50 ? 0.02 : 1;
    ceilings->shared_atomic_spread_per_clock = device->sm < 50 ? 4 : ceilings->shared_bytes_per_clock / 4;
}

static void fill_overheads(Ceilings *ceilings, const Device *device, const Architecture *family)
{
    const double clock_ns = 1000.0 / device->boost_mhz;
    ceilings->barrier_clocks = 12.5;
    ceilings->barrier_warp_clocks = 2;
    ceilings->block_ns = 1.2 * clock_ns;
    ceilings->warp_ns = 5.5 * clock_ns / device->multiprocessors;
    ceilings->kernel_ns = 1600 * clock_ns;
    ceilings->launch_ns = 1000 + ceilings->kernel_ns;
    ceilings->launch_call_ns = 2500;
    ceilings->launch_wait_ns = 7000;
    ceilings->pinned_to_device_gbs = ceilings->pinned_to_host_gbs = family->pcie_gbs;
    /* The host copies pageable memory through a pinned buffer, on one core. */
    ceilings->pageable_to_device_gbs = ceilings->pageable_to_host_gbs = MIN_OF(0.7 * family->pcie_gbs, 11);
    ceilings->pinned_copy_ns = 2500;
    ceilings->pageable_copy_ns = 8000;
}

Ceilings ceilings_from_data_sheet(const Device *device)
{
    const Architecture *family = architecture_of(device->sm);
    Ceilings ceilings = {.clock_mhz = device->boost_mhz,
                         .idle_w = device->tdp_w ? MIN_OF(18 + 0.14 * device->tdp_w, 0.45 * device->tdp_w) : 55};
    fill_memory(&ceilings, device, family);
    fill_arithmetic(&ceilings, device, family);
    fill_atomics(&ceilings, device);
    fill_overheads(&ceilings, device, family);
    return ceilings;
}
