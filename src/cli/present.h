/* The GPU of this machine that is to be measured, and the row of the table that the results are filed under. */
#pragma once

#include "device/device.h"

typedef struct PresentGpu {
    int ordinal;
    Device real, row;
} PresentGpu;

/* The first GPU, or the first that the named row describes. One that the table lacks is added to the user's. */
bool present_gpu(const char *name, PresentGpu *gpu, Error *error);
