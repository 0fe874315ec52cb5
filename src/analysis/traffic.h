/* An entry's traffic at each level of memory, on the profile's GPU. */
#pragma once

#include "analysis/analysis.h"
#include "cache/traffic.h"

typedef struct LineTraffic {
    Place place;
    InsnTraffic sum;
    double l1_hit_rate, l2_hit_rate; /* of its loads; NaN without any */
} LineTraffic;

typedef VEC(LineTraffic) LineTrafficList;

/* A `cold` launch finds L2 empty. */
Traffic entry_traffic(const EntryModel *model, bool cold);
/* Of a cold launch, for each of entry_lines; empty if the traffic is only guessed. The caller frees the list. */
LineTrafficList entry_line_traffic(const EntryModel *model);
