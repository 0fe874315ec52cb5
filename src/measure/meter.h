/* A kernel's power: the board's, while the kernel is launched over and over into one stream. */
#pragma once

#include "measure/sensor.h"

typedef struct Load {
    CUresult (*launch)(void *context); /* queues it once in `stream` */
    void *context;
    CUstream stream;
    double launch_ns; /* roughly */
} Load;

typedef struct Draw {
    double watts;
    double period_ns; /* from one launch to the next */
} Draw;

/* The mean of so many readings, with the stream idle afterwards. */
bool meter_load(Sensor *sensor, const Load *load, unsigned readings, Draw *draw, Error *error);
/* Watts with nothing running. Ask just after some work, since many cards doze off within seconds. */
double meter_idle(Sensor *sensor);
