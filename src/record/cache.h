/* What a launch does to the caches, in a form that holds for any size of cache. Every figure adds up over launches.
 * Read it through cache/traffic.h. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* FIGURE(name). Of the first four, one launch sets at most one to 1; footprints and reads are in sectors. */
#define CACHE_FIGURES(FIGURE)                                                                       \
    FIGURE(simulated_launches) /* every access went through the model */                            \
    FIGURE(sampled_launches)   /* a sample of its blocks and lines did */                           \
    FIGURE(scaled_launches)    /* it takes the rates of an earlier launch of its kernel */          \
    FIGURE(footprint_launches) /* only the three footprints are known, as on the gpu engine */      \
    FIGURE(footprint)          /* distinct sectors of global memory */                              \
    FIGURE(footprint_read)     /* those read; unless only footprints are known, before any write */ \
    FIGURE(footprint_written)                                                                       \
    FIGURE(footprint_fetched)    /* footprint_read, with the sectors that DRAM sends along */       \
    FIGURE(l1_first_reads)       /* loads of a sector that their multiprocessor had not touched */  \
    FIGURE(hottest_atomics)      /* atomic requests to the line that had most */                    \
    FIGURE(block_weight)         /* instructions that the blocks' slowest gangs issued, summed */   \
    FIGURE(longest_block_weight) /* the most of those */

/* A reuse's distance is the bytes of distinct 128-byte lines that the cache saw since the last use. */
typedef enum ReuseKind {
    REUSE_L1_READ,   /* a load of a sector that the multiprocessor has touched */
    REUSE_L2_READ,   /* a read of a sector that the launch has touched; reuse within moments is left out */
    REUSE_L2_WRITE,  /* a write to a sector that the launch has written; likewise */
    REUSE_INHERITED, /* a first read of a sector that an earlier launch or copy touched */
    REUSE_REWRITTEN, /* a first write to such a sector; to any other, at the distance of all that came before */
    REUSE_KINDS,
} ReuseKind;

/* Bin b holds distances near REUSE_LEAST_BYTES * 2^(b / REUSE_BINS_PER_DOUBLING). */
enum { REUSE_LEAST_BYTES = 1024, REUSE_BINS_PER_DOUBLING = 8, REUSE_BINS = 22 * REUSE_BINS_PER_DOUBLING };

typedef struct ReuseBin {
    uint32_t kind, bin; /* a ReuseKind; below REUSE_BINS */
    uint64_t sectors;
} ReuseBin;

/* FIGURE(name), for one instruction's requests on the GPU of the run. */
#define CACHE_ROW_FIGURES(FIGURE)                                                                              \
    FIGURE(l1_missed)     /* sectors that went on to L2, also of stores and atomics */                         \
    FIGURE(merged)        /* of those, the ones that can share a request with a neighbouring multiprocessor */ \
    FIGURE(l2_missed)     /* sectors read from DRAM, had the launch found L2 empty */                          \
    FIGURE(texel_sectors) /* of a texture or surface instruction, which has no global_sectors */               \
    FIGURE(local_sectors) /* of its requests to local memory; 0 if none of those was sampled */                \
    FIGURE(lines)         /* distinct 128-byte lines per request, summed */                                    \
    FIGURE(turns) /* per request, summed: an atomic's most lanes on one address, or a constant load's addresses */

typedef struct CacheRow {
    uint64_t insn; /* PtxInsn.index */
#define FIGURE(name) uint64_t name;
    CACHE_ROW_FIGURES(FIGURE)
#undef FIGURE
} CacheRow;

typedef struct CacheFigures {
#define FIGURE(name) uint64_t name;
    CACHE_FIGURES(FIGURE)
#undef FIGURE
} CacheFigures;

/* All zero where nothing is known. */
typedef struct CacheCounts {
    CacheFigures figures;
    VEC(CacheRow) rows;   /* in order of instruction */
    VEC(ReuseBin) reuses; /* in order of kind and bin, without empty bins */
} CacheCounts;

uint32_t reuse_bin_of(double bytes);
double reuse_bin_bytes(uint32_t bin);
void cache_counts_add_reuse(CacheCounts *counts, ReuseBin reuse);
void cache_counts_add(CacheCounts *sum, const CacheCounts *counts, uint64_t times);
/* NULL if the instruction has none. */
const CacheRow *cache_counts_row(const CacheCounts *counts, uint32_t insn);
void cache_counts_free(CacheCounts *counts);
