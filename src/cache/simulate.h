/* From the samples of a launch to its CacheCounts. */
#pragma once

#include "cache/observer.h"

/* Fills in counts->cache, but for what depends on earlier work. The observer takes no more accesses afterwards. */
void simulate(CacheObserver *observer, CountSet *counts);

/* Whether an instruction's global loads go straight to L2. */
bool bypasses_l1(const PtxInsn *insn);
uint64_t bypassing_reads(const PtxModule *module, const CountSet *counts);
/* A guess for an instruction of which only its counts are known. */
CacheRow unobserved_row(const CountRow *row);
