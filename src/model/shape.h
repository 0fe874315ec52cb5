#pragma once

#include "base/warp.h"

typedef struct LaunchShape {
    uint64_t blocks;
    uint32_t threads;                 /* per block */
    uint32_t registers;               /* per thread; 0 if unknown */
    uint32_t shared_bytes;            /* per block, static and dynamic */
    uint32_t local_bytes;             /* of a thread's stack frame; 0 if unknown */
    uint32_t block_width, grid_width; /* the x of the block and of the grid; 0 if they have no other dimension */
} LaunchShape;

static inline LaunchShape launch_shape(Dim3 grid, Dim3 block, uint32_t registers, uint32_t shared_bytes,
                                       uint32_t local_bytes)
{
    const uint64_t blocks = dim3_volume(grid);
    const uint32_t threads = (uint32_t)dim3_volume(block);
    return (LaunchShape){blocks,
                         threads,
                         registers,
                         shared_bytes,
                         local_bytes,
                         block.x < threads ? block.x : 0,
                         grid.x < blocks ? grid.x : 0};
}
