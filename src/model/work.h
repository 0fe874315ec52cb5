/* What one launch asks of a GPU. To see what a fix is worth, edit a copy and estimate it again. */
#pragma once

#include "cache/traffic.h"
#include "model/kernel.h"
#include "model/shape.h"
#include "record/totals.h"

/* One instruction, summed over the launch. Global and local accesses both count as requests. */
typedef struct WorkRow {
    uint32_t insn;        /* PtxInsn.index */
    bool as_fp32;         /* costs what its single-precision form would; a conversion between the two is then free */
    double warps;         /* times a warp issues it */
    double active_lanes;  /* whether or not their guard holds */
    double lanes;         /* lanes whose guard holds */
    double divergent;     /* warps whose lanes go different ways */
    double requests;      /* warp accesses that go through L1 */
    double lines;         /* distinct 128-byte lines per request, summed */
    double line_passes;   /* through the banks of L1, for each line: 1 if all lines of a request conflict */
    double phases;        /* different places within their sectors at which the lines are entered */
    double sectors;       /* distinct 32-byte sectors per request, summed */
    double ideal_sectors; /* the fewest that would hold those bytes */
    double l2_sectors;    /* of those, the ones that go on to L2 */
    double merging;       /* L1 misses for each of those: on Hopper, neighbouring multiprocessors share requests */
    double dram_sectors;  /* read from or written to DRAM on its account */
    double shared_requests, wavefronts;
    double turns;     /* per request, summed: an atomic's most lanes on one address, or a constant load's addresses */
    double contended; /* global atomics: the queue at the busiest address, in FP32 additions to one word */
} WorkRow;

typedef struct Work {
    const ModelKernel *kernel;
    LaunchShape shape;
    VEC(WorkRow) rows; /* those of the CountSet, in the same order */
    bool restricted;   /* as if its pointers were __restrict__, so that loads can pass stores */
    Traffic traffic;   /* on the GPU that the work was made for; the rows share it out */
    /* The instructions of a block's slowest warp over the mean warp's, and those of the slowest block over the mean
     * block's. Both are 1 if all do the same, or if the engine does not tell. */
    double warp_imbalance, block_imbalance;
    double flops_fp16, flops_fp32, flops_fp64, flops_tensor; /* for the roofline: the time does not depend on them */
} Work;

/* The mean of the `launches` that `counts` is the sum of. */
Work work_of(const ModelKernel *kernel, const CountSet *counts, uint64_t launches, LaunchShape shape,
             const Device *device);
Work work_copy(const Work *work);
void work_free(Work *work);

/* As if the launch came right after itself, as when it is timed in a loop: L2 then holds what fits. */
void work_repeat(Work *work, const Device *device);

/* NULL if the instruction never ran. */
WorkRow *work_row(Work *work, uint32_t insn);
/* As if it ran `factor` times as often: scales every count, traffic included. */
void work_row_scale(WorkRow *row, double factor);
/* As if its requests touched only so many sectors, side by side. Traffic further out falls to that at most. */
void work_row_coalesce(WorkRow *row, double sectors);
