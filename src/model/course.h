/* A launch laid over its kernel's outline: how often each stretch runs, what it demands, and how long it takes. */
#pragma once

#include "model/demand.h"
#include "model/kernel_parts.h"

/* A block lasts as long as its slowest warp, and a launch at least as long as its slowest block. */
typedef enum Runner { RUNNER_MEAN_WARP, RUNNER_SLOWEST_IN_BLOCK, RUNNER_SLOWEST, RUNNER_COUNT } Runner;

typedef struct Leg {
    double visits, entries;    /* by all warps; for the head of a loop, entries are the visits from outside it */
    double runs[RUNNER_COUNT]; /* visits by one warp */
    double turns;              /* of its loop that one pass of the machine code does, from 1 to UNROLLED_TURNS */
    bool unfenced;             /* a fix has taken its stores out of the way of its loads */
    double frame_clocks;       /* of a visit, for what ptxas keeps on the stack */
    double clocks;             /* that a visit takes with the GPU otherwise idle */
    Demand demand;             /* of all visits */
} Leg;

typedef struct Course {
    Setting setting;
    const WorkRow **rows; /* by site; NULL where no warp came */
    Timing *timings;      /* by site */
    Leg *legs;            /* by stretch */
} Course;

/* Fills in all but the legs' clocks. */
Course course_of(const Work *work, const ModelTarget *target, uint32_t blocks_per_sm);
void course_free(Course *course);
