/* The GPU of this machine that is to be measured, and the row of the table that the results are filed under. */
#pragma once

#include "device/ceilings.h"

typedef struct PresentGpu {
    int ordinal;
    Device real, row;
} PresentGpu;

/* The first GPU, or the first that the named row describes. One that the table lacks is added to the user's. */
bool present_gpu(const char *name, PresentGpu *gpu, Error *error);
/* Runs the microbenchmarks, and saves the calibration at `output`, or for NULL where lanewise looks for it. */
bool present_calibrate(const PresentGpu *gpu, const char *output, Ceilings *ceilings, Error *error);
