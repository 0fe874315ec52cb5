/* A launch as the cache model sees it: where and when its blocks run, and which of its accesses are sampled first. */
#pragma once

#include "cache/sample.h"
#include "ptx/ir.h"

/* The model knows memory by place: a range's number, counted in the order of mapping, and the offset in it.
 * Unlike addresses, places are the same in every run. */
static inline uint64_t place_of_range(uint64_t number)
{
    enum { OFFSET_BITS = 39, NUMBERS = 1 << 24 };
    return (number % NUMBERS + 1) << OFFSET_BITS;
}

/* A line's hash is that of the one before it plus this, which spreads a sample evenly over any array or stride. */
#define LINE_HASH_STEP UINT32_C(0x9e3779b1)

static inline uint32_t line_hash(uint64_t line)
{
    return ((uint32_t)line + (uint32_t)(line >> 32) * UINT32_C(0x7feb352d)) * LINE_HASH_STEP;
}

typedef struct CacheLaunch {
    const PtxModule *module;
    const Device *device;
    uint64_t kernel;           /* a number that no other kernel has had */
    uint64_t shape, arguments; /* hashes: of grid and block; of all else that tells two launches apart */
    uint64_t blocks;
    uint32_t blocks_per_sm, shared_bytes;
} CacheLaunch;

/* Blocks are dealt to the multiprocessors in rounds, and run in waves of as many as the GPU holds. */
typedef struct BlockSeat {
    uint64_t block, wave;
    uint32_t round; /* within the wave */
    uint32_t sm;
    uint32_t reader; /* its bit in Touch.readers, or 0; after the first wave only the first round has any */
    uint32_t depth;  /* the highest level at which the L1 sample holds it */

    /* For requests_want: a bit for each instruction that the block has run, and the access that was last wanted. */
    uint64_t seen[8], latest_issued;
    uint32_t latest_insn;
} BlockSeat;

BlockSeat block_seat(const CacheLaunch *launch, uint64_t block);

/* The L2 samples keep one line in 2^level. The L1 sample, in which distances are short, rather leaves out
 * multiprocessors and late waves; this gives how often it has halved its lines at a level. */
uint32_t l1_line_halvings(const CacheLaunch *launch, uint32_t level);
