/* From the samples of a launch to its CacheCounts. */
#pragma once

#include "cache/observer.h"

/* Fills in counts->cache, but for what depends on earlier work. The observer takes no more accesses afterwards. */
void simulate(CacheObserver *observer, CountSet *counts);

/* A guess for an instruction of which only its counts are known. */
CacheRow unobserved_row(const CountRow *row);
