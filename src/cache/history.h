/* What earlier launches and copies have left in L2, by stretches of memory and in the order of their use. */
#pragma once

#include "cache/sample.h"
#include "record/cache.h"

/* Lines from `low` up to `high`, of which some work touched a part. */
typedef struct Patch {
    uint64_t low, high;
    double lines;            /* that it touched */
    double fetched, written; /* sectors that its first reads need, and that it wrote */
    Stamp start;
} Patch;

/* What one piece of work touched, in order of start. */
typedef VEC(Patch) Patches;

/* A zeroed one is empty. */
typedef struct History {
    Patches patches; /* the latest is last; none holds the bulk of another's lines */
} History;

/* Appends those of a footprint, which it sorts. */
void patches_of(Sample *footprint, Patches *patches);
/* Puts work into the history. Unless `counts` is NULL, it receives REUSE_INHERITED and REUSE_REWRITTEN. */
void history_add(History *history, const Patch *patches, size_t count, CacheCounts *counts);
void history_copy(History *target, const History *source);
void history_free(History *history);
