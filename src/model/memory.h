/* The demand and the timing of an access to memory. */
#pragma once

#include "model/demand.h"

void memory_set_dram_rates(Setting *setting);
/* Adds to the demand, and completes a timing that holds only the cost of issue. The row has warps. */
void memory_add(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row);
/* Times an access that takes so many passes through L1, and that stands for one of `parts` in a merged one. */
void memory_time_passes(Timing *timing, double latency, double passes, double clocks, double parts);
/* Adds so many words of the stack, stored and loaded on each visit. Returns the clocks that this takes a warp. */
double memory_add_frame(Demand *demand, const Setting *setting, double visits, double words);
