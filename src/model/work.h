/* What one launch asks of a GPU. To see what a fix is worth, edit a copy and estimate it again. */
#pragma once

#include "model/kernel.h"
#include "model/shape.h"
#include "record/totals.h"

/* One instruction, summed over the launch. Global and local accesses both count as requests. */
typedef struct WorkRow {
    uint32_t insn;       /* PtxInsn.index */
    bool as_fp32;        /* costs what its single-precision form would; a conversion between the two is then free */
    double warps;        /* times a warp issues it */
    double lanes;        /* lanes whose guard holds */
    double divergent;    /* warps whose lanes go different ways */
    double requests;     /* warp accesses that go through L1 */
    double lines;        /* distinct 128-byte lines per request, summed */
    double sectors;      /* distinct 32-byte sectors per request, summed */
    double l2_sectors;   /* of those, the ones that go on to L2 */
    double dram_sectors; /* read from or written to DRAM on its account */
    double shared_requests, wavefronts;
    double contended; /* global atomics: requests that queue at the launch's busiest address */
} WorkRow;

typedef struct Work {
    const ModelKernel *kernel;
    LaunchShape shape;
    VEC(WorkRow) rows; /* those of the CountSet, in the same order */
    /* The instructions of the longest warp and of the longest block, over the mean: 1 if all do the same. */
    double warp_imbalance, block_imbalance;
    double flops_fp16, flops_fp32, flops_fp64, flops_tensor; /* for the roofline: the time does not depend on them */
} Work;

/* The mean of the `launches` that `counts` is the sum of. */
Work work_of(const ModelKernel *kernel, const CountSet *counts, uint64_t launches, LaunchShape shape);
Work work_copy(const Work *work);
void work_free(Work *work);

/* NULL if the instruction never ran. */
WorkRow *work_row(Work *work, uint32_t insn);
/* As if it ran `factor` times as often: scales every count, traffic included. */
void work_row_scale(WorkRow *row, double factor);
/* As if its requests touched only so many sectors, side by side. Traffic further out falls to that at most. */
void work_row_coalesce(WorkRow *row, double sectors);
