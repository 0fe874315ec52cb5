/* Changes to a launch's work that several rules try. */
#pragma once

#include "advice/subject.h"

/* As if the same lanes did the same in `factor` times as many warp instructions: the traffic stays. */
void row_repack(WorkRow *row, double factor);
/* As if its requests went to shared memory instead, with so many passes each. */
void row_to_shared(WorkRow *row, double passes);

/* A block of so many threads, as like the subject's as it can be. */
Dim3 block_like(const Subject *subject, uint32_t threads);
/* The same threads in blocks of another size. Shared memory grows and shrinks with the block. */
Work work_regrouped(const Subject *subject, uint32_t threads);
/* Of the usual block sizes from `least` to `most`, the one that the model likes best; 0 if none fits. Those nearest
 * to 256 win a near tie. */
uint32_t best_block_size(const Subject *subject, uint32_t least, uint32_t most);
/* Whether the kernel is built around a tile and pins its block size, so that a finer grid needs another kernel. */
bool has_fixed_tiles(const Subject *subject);

/* As if a loop's loads and stores of addresses that never change in it stood outside it. */
void work_hoist(Work *work, const Subject *subject, const Loop *loop, double trips);

/* A loop that holds most of a kernel's work, and whose iterations several threads could share. */
typedef struct SharedLoop {
    const Loop *loop; /* NULL if there is none */
    LoopRun run;
    bool sums;       /* the threads' results must then be combined */
    bool spans_grid; /* it strides by the grid's size, so more blocks are all it needs */
    double threads;  /* that run it, without those that repeat another's work */
} SharedLoop;

/* The outermost such loop; or, given a step, the innermost loop around it if that is one. */
SharedLoop shareable_loop(const Subject *subject, const Step *step);
/* As if `ways` threads shared each thread's iterations, in blocks of so many threads. */
Work work_split(const Subject *subject, const SharedLoop *shared, double ways, uint32_t threads);
