/* The demand and the timing of an access to memory. */
#pragma once

#include "model/demand.h"

void memory_set_dram_rates(Setting *setting);
/* Adds to the demand, and completes a timing that holds only the cost of issue. The row has warps. */
void memory_add(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row);
