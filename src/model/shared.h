#pragma once

#include "model/demand.h"

/* As memory_add, for a row's requests to shared memory. */
void shared_add(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row);
