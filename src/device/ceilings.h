/* What a GPU can sustain, and how long it takes to answer. */
#pragma once

#include "device/device.h"

/* CEILING(name, label, unit). Rates "per clock" are those of one multiprocessor; GB/s and the rest are the whole
 * GPU's. All are what a good kernel reaches, which for DRAM is less than the data sheet's peak. */
#define CEILINGS(CEILING)                                                                                   \
    CEILING(clock_mhz, "clock under load", "MHz")                                                           \
    CEILING(dram_read_gbs, "DRAM reads", "GB/s")                                                            \
    CEILING(dram_write_gbs, "DRAM writes", "GB/s")                                                          \
    CEILING(dram_copy_gbs, "DRAM copy, read plus written", "GB/s")                                          \
    CEILING(l2_read_gbs, "L2 reads", "GB/s")                                                                \
    CEILING(l2_write_gbs, "L2 writes", "GB/s")                                                              \
    CEILING(l2_bytes_per_clock, "L2 reads of a lone SM", "bytes a clock")                                   \
    CEILING(l1_bytes_per_clock, "L1 reads", "bytes a clock")                                                \
    CEILING(shared_bytes_per_clock, "shared memory reads", "bytes a clock")                                 \
    CEILING(issues_per_clock, "issue", "warp instructions a clock")                                         \
    /* Lanes a clock. An FMA is one, and a packed pair of FP16 is two. */                                   \
    CEILING(fp32_per_clock, "FP32 FMA", "a clock")                                                          \
    CEILING(fp64_per_clock, "FP64 FMA", "a clock")                                                          \
    CEILING(fp16_per_clock, "FP16 FMA", "a clock")                                                          \
    CEILING(integer_per_clock, "integer logic and shifts", "a clock")                                       \
    CEILING(integer_multiply_per_clock, "integer multiply-add", "a clock")                                  \
    CEILING(conversion_per_clock, "conversions of 32 bits", "a clock")                                      \
    CEILING(conversion64_per_clock, "conversions of 64 bits", "a clock")                                    \
    CEILING(special_per_clock, "special functions", "a clock")                                              \
    CEILING(shuffle_per_clock, "shuffles", "a clock")                                                       \
    CEILING(tensor_per_clock, "tensor FP16 FMA (mma)", "a clock") /* 0 without tensor cores */              \
    /* From issue until a dependent instruction can issue, on an otherwise idle GPU. */                     \
    CEILING(alu_latency, "FP32 latency", "clocks")                                                          \
    CEILING(fp64_latency, "FP64 latency", "clocks")                                                         \
    CEILING(special_latency, "special function latency", "clocks")                                          \
    CEILING(shuffle_latency, "shuffle latency", "clocks")                                                   \
    CEILING(shared_latency, "shared memory latency", "clocks")                                              \
    CEILING(l1_latency, "L1 latency", "clocks")                                                             \
    CEILING(l2_latency, "L2 latency", "clocks")                                                             \
    CEILING(dram_latency, "DRAM latency", "clocks")                                                         \
    CEILING(atomic_latency, "global atomic latency", "clocks")                                              \
    /* Lanes' FP32 additions, which no compiler merges. Scattered lanes each have a sector of their own. */ \
    CEILING(atomic_same_per_ns, "global atomics, one address", "a ns")                                      \
    CEILING(atomic_spread_per_ns, "global atomics, consecutive", "a ns")                                    \
    CEILING(atomic_scattered_per_ns, "global atomics, scattered", "a ns")                                   \
    /* Lanes' integer additions. */                                                                         \
    CEILING(shared_atomic_same_per_clock, "shared atomics, one address", "a clock")                         \
    CEILING(shared_atomic_spread_per_clock, "shared atomics, consecutive", "a clock")                       \
    /* A barrier takes barrier_clocks, and barrier_warp_clocks more for each warp of its block. */          \
    CEILING(barrier_clocks, "barrier", "clocks")                                                            \
    CEILING(barrier_warp_clocks, "barrier, more for each warp", "clocks")                                   \
    /* A grid of empty blocks takes block_ns for each, or warp_ns for each warp if that is more. */         \
    CEILING(block_ns, "starting a block", "ns")                                                             \
    CEILING(warp_ns, "starting a warp", "ns")                                                               \
    CEILING(kernel_ns, "an empty kernel", "ns") /* from its start to the next one's, in a graph */          \
    CEILING(launch_ns, "a queued launch", "ns") /* the same in a stream that is never empty */              \
    CEILING(launch_call_ns, "a launch call on the host", "ns")                                              \
    CEILING(launch_wait_ns, "a launch and a wait for it", "ns")                                             \
    /* A copy between host and device takes its fixed cost plus its bytes at the rate. */                   \
    CEILING(pinned_to_device_gbs, "pinned copy to the device", "GB/s")                                      \
    CEILING(pinned_to_host_gbs, "pinned copy to the host", "GB/s")                                          \
    CEILING(pageable_to_device_gbs, "pageable copy to the device", "GB/s")                                  \
    CEILING(pageable_to_host_gbs, "pageable copy to the host", "GB/s")                                      \
    CEILING(pinned_copy_ns, "the smallest queued pinned copy", "ns")                                        \
    CEILING(pageable_copy_ns, "the smallest pageable copy", "ns")                                           \
    CEILING(idle_w, "power when awake and idle", "W") /* with a context, and clocks up */

typedef struct Ceilings {
    bool calibrated;   /* measured on such a card, and not only taken from its data sheet */
    uint32_t l1_bytes; /* per multiprocessor. Since Volta, a kernel's shared memory is carved out of it */
#define CEILING(name, label, unit) double name;
    CEILINGS(CEILING)
#undef CEILING
} Ceilings;

typedef struct CeilingInfo {
    const char *name, *label, *unit;
    size_t offset;
} CeilingInfo;

extern const CeilingInfo ceiling_infos[]; /* ends with a NULL name */

static inline double *ceiling_in(Ceilings *ceilings, const CeilingInfo *info)
{
    return (double *)((char *)ceilings + info->offset);
}

/* From the data sheet, and the figures of the device's architecture. */
Ceilings ceilings_from_data_sheet(const Device *device);
/* The same, overlaid with the device's calibration: the user's if there is one, or else the one that is shipped.
 * Fails for a faulty file, and still fills `ceilings` from the data sheet. It may read a file, so keep the answer. */
bool ceilings_of(const Device *device, Ceilings *ceilings, Error *error);
