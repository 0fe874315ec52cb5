/* A launch's place under a GPU's roofs. */
#pragma once

#include "model/target.h"
#include "model/work.h"

typedef enum Level { LEVEL_L1, LEVEL_L2, LEVEL_DRAM, LEVEL_COUNT } Level;

typedef struct RooflineLevel {
    double bytes;     /* for L1, with shared memory */
    double intensity; /* FLOPs per byte; NaN if no byte moved */
    double gbs, peak_gbs;
} RooflineLevel;

typedef struct Roofline {
    const char *precision; /* the one that needs most time at its peak: "fp16", "fp32", "fp64" or "tensor" */
    double flops;          /* of every precision */
    double gflops, peak_gflops;
    RooflineLevel levels[LEVEL_COUNT];
} Roofline;

/* For a launch that took `time_ns`, measured or modelled. */
Roofline roofline_of(const Work *work, const ModelTarget *target, double time_ns);
const char *level_name(Level level); /* "l1", "l2" or "dram" */
