/* How many distinct sectors a launch reads and writes. Each sector has a multiplicative hash. One in 2^thinning has a
 * hash low enough for a place in a table of bytes, and marks it. The hash spreads the sectors of an array evenly, so
 * that their sample is nearly exact. */
#pragma once

#include "twin/emit.h"

void footprint_declare(const Emitter *emitter);
/* For the lanes of lw$on, whose sector is that of lw$address, moved by a multiple of a sector. */
void footprint_mark(const Emitter *emitter, uint64_t displacement, bool writes);
/* Leaves `counts->cache` empty if the tables hold too few marks, or too many. */
void footprint_read(const TwinPlan *plan, const uint64_t *buffer, CountSet *counts);
