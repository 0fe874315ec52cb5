/* An access mostly repeats a few shapes at changing addresses. A plan holds what follows from the shape alone,
 * for a whole gang: its extent, its cost, and how to move its data. */
#pragma once

#include "exec/run/machine.h"

enum { PLAN_CACHE = 64, ROW64_WORDS = 2 * WARP_LANES, MAX_ROW_VECTORS = 8 };

#define SHAPE_SHARED (UINT32_C(1) << 31)

typedef enum PlanKind {
    PLAN_BY_WARP, /* each warp is contiguous or scattered */
    PLAN_WINDOWS, /* each host vector of a row comes from, or goes to, one vector's worth of memory */
    PLAN_DENSE,   /* the same, with every lane active and in order */
} PlanKind;

/* Summed over the warps. All 0 until first needed. */
typedef struct PlanCost {
    uint16_t actual, ideal;
    uint8_t worst_warp, worst_waste;
} PlanCost;

/* The same bytes as few stretches, each no longer than a cache line and touching all its sectors. The cache model finds
 * them when it first needs them. */
typedef struct PlanSpans {
    enum { SPANS_UNKNOWN, SPANS_KNOWN, SPANS_TOO_MANY } state;
    uint32_t count;
    int32_t firsts[WARP_LANES], lasts[WARP_LANES]; /* offsets; the unused ones repeat the first */
} PlanSpans;

/* Offsets are in bytes from the address of the gang's first active lane. */
typedef struct Plan {
    /* The key. */
    alignas(64) GangMask lanes;
    uint32_t shape; /* the access's, and SHAPE_SHARED; 0 in an unused plan */

    uint64_t serial;      /* tells it from what else the worker has planned; never 0 */
    int32_t low, high;    /* the bytes touched */
    uint32_t least, room; /* a 32-bit operand wraps in no lane if the first's, plus least, is at most room */
    PlanKind kind;
    uint32_t contiguous_warps;    /* whose lanes are all active, in order and without gaps */
    PlanCost costs[SECTOR_BYTES]; /* by the first address's place in its sector */

    /* The rest of the key: each active lane's address operand less the first's. 0 for the inactive. */
    alignas(64) int32_t deltas[GANG_WARPS][WARP_LANES];
    int32_t offsets[GANG_WARPS][WARP_LANES]; /* an inactive lane has that of its warp's first active one */

    /* These run on from one warp's row to the next, starting at the first warp that has lanes. */
    uint32_t picks[GANG_WARPS * ROW64_WORDS]; /* for each word of a row, its place in its window */
    int32_t window_starts[GANG_WARPS * MAX_ROW_VECTORS];
    uint16_t window_words[GANG_WARPS * MAX_ROW_VECTORS]; /* a bit for each that may be touched */

    PlanSpans spans;
} Plan;
