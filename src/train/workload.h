/* Runs the training workload on a GPU, real or virtual. */
#pragma once

#include "device/device.h"
#include "train/cases.h"
#include "train/readings.h"

typedef struct Recording {
    const Device *device;
    int ordinal;
    unsigned power_readings;                     /* for each case; 0 for times alone */
    void (*progress)(size_t done, size_t total); /* called before each case */
    Readings readings;                           /* the result, as far as it got */
    Error no_power;                              /* why there is none, if some was wanted; else empty */
} Recording;

/* Launches each case once on the first GPU, for a profiler to watch. */
bool workload_launch(const Cases *cases, Error *error);
bool workload_record(const Cases *cases, Recording *recording, Error *error);
