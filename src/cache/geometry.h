/* The caches of a GPU, and the chance that they still hold a line. */
#pragma once

#include "device/device.h"
#include "ptx/ir.h"

enum { LINE_BYTES = 128, LINE_SECTORS = 4 };

/* The sectors of a line that DRAM delivers when L2 lacks the given ones: it sends them in pairs. */
static inline uint32_t l2_fetched(uint32_t sectors)
{
    return sectors | (sectors & 0x5) << 1 | (sectors & 0xa) >> 1;
}

typedef struct CacheShape {
    double size;
    double reach; /* the bytes of other lines after which a line is as likely gone as not */
    double ways;  /* the fewer, the wider the spread around that */
} CacheShape;

/* One multiprocessor's, beside the shared memory of that many blocks. */
CacheShape l1_shape(const Device *device, uint32_t shared_bytes, uint32_t blocks_per_sm);
CacheShape l2_shape(const Device *device);
/* How long L2 keeps a written line from DRAM. */
CacheShape l2_written_shape(const Device *device);
/* What a launch that finds L2 empty writes stays there until its footprint has filled it. This is the rest. */
double cold_written_share(const Device *device, double footprint);
/* For a line last used `distance` bytes of other lines ago. */
double miss_chance(CacheShape cache, double distance);
/* Whether neighbouring multiprocessors that miss a line together make one request to L2. */
bool merges_reads(const Device *device);

/* Consecutive blocks go to one cluster of this many multiprocessors. */
enum { CLUSTER_SMS = 16 };

/* The requests that such a GPU saves when that many of a cluster's multiprocessors, at least two, read a sector after
 * `issued` instructions of their blocks. Those of the first wave start together, and all drift apart as they run. */
double merged_reads(uint32_t readers, bool in_first_wave, uint64_t issued);

/* Whether an instruction's global loads go straight to L2. */
bool bypasses_l1(const PtxInsn *insn);
