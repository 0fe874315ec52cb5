/* Traffic where only counts and footprints are known, as on the gpu engine. */
#pragma once

#include "cache/demand.h"
#include "cache/geometry.h"

/* From the traffic's footprints, fills in its misses, `inherited` and `dram_written`. Every miss counts as compulsory,
 * and a warm launch is taken to follow one on the same memory. */
void estimate_from_footprint(Traffic *traffic, const TrafficQuery *query, const Demand *demand, CacheShape l1,
                             CacheShape l2);
