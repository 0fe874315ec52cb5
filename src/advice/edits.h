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
/* Whether its shared memory saves it global requests, so that less would cost more of those. */
bool is_tiled(const Subject *subject);
/* Whether the kernel pins its block size and has it compiled in, so that another shape needs another kernel. */
bool has_fixed_shape(const Subject *subject);

/* As if a loop's loads and stores of addresses that never change in it stood outside it. */
void work_hoist(Work *work, const Subject *subject, const Loop *loop, double iterations);
