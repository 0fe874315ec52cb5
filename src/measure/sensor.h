/* A board's power, from NVML, which is found at run time. A thread of its own watches for new readings. */
#pragma once

#include <stdint.h>

#include "measure/driver.h"

typedef struct Sensor Sensor;

/* For a device of the driver, which must be loaded. */
Sensor *sensor_open(CUdevice handle, Error *error);
/* Takes NULL. */
void sensor_close(Sensor *sensor);
/* The watts of a load that has run since `since_ns` of clock_now_ns, or NaN until a reading holds nothing older. */
double sensor_watts_since(Sensor *sensor, uint64_t since_ns);
