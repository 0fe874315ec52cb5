/* A board's power, from NVML, which is found at run time. */
#pragma once

#include "measure/driver.h"

typedef struct Sensor {
    void *device;
} Sensor;

/* For a device of the driver, which must be loaded. */
bool sensor_open(Sensor *sensor, CUdevice handle, Error *error);
/* The newest reading, or NaN. */
double sensor_watts(const Sensor *sensor);
