/* A request to shared memory that has no cells yet. */
#pragma once

#include "exec/check/state.h"

/* A plan's offsets, which its worker may reuse at any time. */
typedef struct Shape {
    uint64_t plan;
    GangMask lanes;
    uint32_t warps, contiguous_warps;
    int32_t low, high;
    enum { OVERLAP_UNKNOWN, LANES_APART, LANES_OVERLAP } overlap;
    bool has_extents;
    int32_t lows[GANG_WARPS], highs[GANG_WARPS]; /* of each warp's first bytes; a warp that is absent meets none */
    int32_t offsets[GANG_WARPS][WARP_LANES];
} Shape;

typedef struct Waiting {
    Gang *gang;
    const Op *op;
    Target *target;
    uint64_t parts, time;
    uint32_t start, shape, number; /* `shape` is a position in the block's shapes */
} Waiting;

void shape_find_extents(Shape *shape);
void waiting_make_cells(const Waiting *request, const Shape *shape, Intent intent);
