/* How many distinct sectors a launch reads and writes. The one sector in 2^thinning whose multiplicative hash is low
 * is sampled. That hash spreads an array's sectors evenly, so the sample's size is nearly exact. Each marks a byte in a
 * table, at a place given by a second hash that has no such order. */
#pragma once

#include "twin/emit.h"

void footprint_declare(const Emitter *emitter);
/* For the lanes of lw$on, whose sector is that of lw$address, moved by a multiple of a sector. */
void footprint_mark(const Emitter *emitter, uint64_t displacement, bool writes);
/* Leaves `counts->cache` empty if the tables hold too few marks, or too many. */
void footprint_read(const TwinPlan *plan, const uint64_t *buffer, CountSet *counts);
