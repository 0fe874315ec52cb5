/* What each divergent branch costs.
 *
 * A branch's region is the code from it to its post-dominator, where the lanes meet again. Its loss is the number
 * of warp instructions that the region would save if warps stayed as full there as they were on entering it.
 * Regions nest, and a loss goes to the innermost branch that causes it. */
#pragma once

#include "advice/subject.h"

typedef struct BlockLoss {
    uint32_t block;
    double share; /* of the times that it is issued */
} BlockLoss;

typedef struct Split {
    const Step *branch;
    const FunctionCode *code;
    uint32_t block;  /* that the branch ends */
    bool exits_loop; /* one way stays in a loop and another leaves it */
    double entries;  /* times a warp entered the region */
    double issued;   /* warp instructions in the region, without the losses of inner branches */
    double lost;
    double entry_lanes; /* active per warp, on entering */
    VEC(BlockLoss) losses;
} Split;

typedef VEC(Split) SplitList;

SplitList splits_of(const Subject *subject);
void splits_free(SplitList *splits);
