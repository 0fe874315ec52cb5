/* From the legs of a paced course to the life of a block. Times are in clocks. */
#pragma once

#include "model/course.h"

typedef struct BlockTimes {
    Demand demand;              /* of the whole launch */
    double chain[RUNNER_COUNT]; /* of one warp on an idle GPU */
    double alone;               /* of the mean block on an idle GPU */
    double slowest;             /* likewise of the slowest block */
    double in_step;             /* of the first wave, if its blocks go through each phase together */
    double drain;               /* by which the mean warp ends before its block does */
    bool has_barriers;          /* in a loop */
    double code_issues;         /* machine instructions that run at least once */
} BlockTimes;

BlockTimes block_times(const Course *course);
