/* The best estimate of a launch's traffic at each level of memory, on any GPU, from whatever its counts hold. */
#pragma once

#include "device/device.h"
#include "record/counts.h"

/* From the most to the least certain. */
typedef enum TrafficSource {
    TRAFFIC_SIMULATED, /* the cpu engine's model saw every access */
    TRAFFIC_SAMPLED,   /* it saw a sample of the launches, blocks or lines */
    TRAFFIC_ESTIMATED, /* from counts and a measured footprint, as on the gpu engine */
    TRAFFIC_GUESSED,   /* from counts alone, as in an old profile; the footprint is a guess too */
} TrafficSource;

typedef struct TrafficQuery {
    const PtxModule *module;
    const CountSet *counts; /* the sum over `launches` */
    uint64_t launches;
    const Device *device; /* need not be the one of the run */
    uint64_t blocks;
    uint32_t block_threads, shared_bytes; /* static and dynamic, per block */
    uint32_t blocks_per_sm;               /* on `device`; 0 if unknown */
    uint32_t local_bytes;                 /* of a thread's stack frame; 0 if unknown */
    bool cold;                            /* L2 starts empty, as under Nsight Compute */
} TrafficQuery;

/* Of reads, in bytes. A conflict miss is one that a fully associative cache would not have had. */
typedef struct Misses {
    double compulsory, capacity, conflict;
} Misses;

/* In bytes per launch, of global and local memory. An atomic counts once, as a write, until it reaches DRAM. */
typedef struct Traffic {
    TrafficSource source;
    double l1_read, l1_written;     /* between the warps and L1 */
    double l2_read, l2_written;     /* between L1 and L2 */
    double dram_read, dram_written; /* between L2 and DRAM; writes that stay in L2 are left out */
    double footprint, footprint_read, footprint_written;
    double inherited;                /* first reads that found what earlier launches and copies left in L2 */
    double l1_hit_rate, l2_hit_rate; /* of reads, from 0 to 1; NaN without any */
    Misses l1_misses, l2_misses;     /* they add up to l2_read + merged, and to dram_read */
    double merged;                   /* L1 misses that shared a request to L2 with another multiprocessor's */
    double l1_capacity, l2_capacity; /* L1 is what shared memory leaves of one multiprocessor's */

    /* For traffic_of_insn. */
    const CacheCounts *counts;
    double per_launch, per_modelled_launch; /* the second is 0 if no instruction has a CacheRow */
    double l1_scale, l2_scale, merged_scale, local_read_share, local_fetch_share;
} Traffic;

/* One instruction's bytes per launch, read or written, at each level; DRAM's are reads. */
typedef struct InsnTraffic {
    double l1, l2, dram;
    double l1_missed; /* `l2`, and what was merged on the way there */
} InsnTraffic;

Traffic traffic_of(const TrafficQuery *query);
/* For a row of the query's counts. */
InsnTraffic traffic_of_insn(const Traffic *traffic, const PtxInsn *insn, const InsnCounts *counts);
/* From 0 to 1; NaN if nothing was read. */
double hit_rate(double missed, double read);
/* "simulated", "sampled", "estimated" or "guessed". */
const char *traffic_source_name(TrafficSource source);
