/* The microbenchmarks behind a calibration. */
#pragma once

#include "device/ceilings.h"

/* Measures the GPU that the driver numbers `ordinal`. What cannot be measured on it is left 0. `announce` is called
 * before each group of figures, with its name. */
bool measure_ceilings(const Device *device, int ordinal, void (*announce)(const char *group), Ceilings *ceilings,
                      Error *error);
