/* What the microbenchmarks' kernels and their host code agree on. */
#pragma once

enum {
    STEPS = 16, /* unrolled in a round */
    CHAINS = 8, /* independent, in a test of a rate */
    BLOCK_THREADS = 256,
    ITEM_BYTES = 16,
    LINE_ITEMS = 8,
    NEAR_ITEMS = 32 * (STEPS + 8),
    RING_STRIDE = 33, /* lines; odd, so that a ring of a power of two is one cycle */
    MMA_FMAS = 16 * 8 * 8,
};
