#pragma once

#include "model/demand.h"

/* From the share of a row's sectors that miss to the chances that a warp waits for L2 and for DRAM. */
void misses_fill(Timing *timing, const Setting *setting, const Site *site, const WorkRow *row);
