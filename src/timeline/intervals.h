/* Sets of times. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

typedef struct Interval {
    uint64_t start_ns, end_ns;
    uint64_t before_ns; /* the length of those that come earlier */
} Interval;

/* In order, and none touches another. A zeroed one is empty. */
typedef VEC(Interval) Intervals;

/* Starts must come in order. Returns how much was not in the set yet. */
uint64_t intervals_add(Intervals *set, uint64_t start_ns, uint64_t end_ns);
uint64_t intervals_length(const Intervals *set);
/* How much of the set lies between two times. */
uint64_t intervals_within(const Intervals *set, uint64_t start_ns, uint64_t end_ns);
/* The caller frees it. */
Intervals intervals_without(const Intervals *set, const Intervals *holes);

/* Deals overlapping spans out to as few lanes as hold them apart. A zeroed one is empty. */
typedef struct Lanes {
    VEC(struct BusyLane) busy; /* a heap, by end */
    VEC(uint32_t) idle;
    uint32_t used;  /* since all were last idle */
    uint32_t count; /* the most that were busy at once */
} Lanes;

/* Starts must come in order. Returns the span's lane, from 0. */
uint32_t lanes_take(Lanes *lanes, uint64_t start_ns, uint64_t end_ns);
void lanes_free(Lanes *lanes);
