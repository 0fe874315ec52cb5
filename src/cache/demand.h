/* What a launch asks of L1. These need only `counts`, `per_launch` and `per_modelled_launch` of the Traffic, and give
 * bytes per launch. */
#pragma once

#include "cache/traffic.h"

typedef struct Demand {
    double loaded, loaded_ideal, bypassing, stored, stored_ideal, atomic;
    double sent; /* to L2, for the stores and atomics */
    double local_loaded, local_stored;
    uint64_t load_requests, shared_requests;
    double rows_l1_missed, rows_merged, rows_l2_missed; /* as the instructions have them, on the GPU of the run */
} Demand;

Demand demand_of(const Traffic *traffic, const TrafficQuery *query);

/* NULL if the instruction has none. */
const CacheRow *row_of(const Traffic *traffic, uint32_t insn);
/* For a figure of a CacheRow. */
double row_bytes(const Traffic *traffic, uint64_t sectors);
/* An instruction's requests to global memory, textures and surfaces; and to local memory. `row` may be NULL. */
double requested_bytes(const Traffic *traffic, const InsnCounts *counts, const CacheRow *row);
double local_bytes_of(const Traffic *traffic, const PtxInsn *insn, const InsnCounts *counts, const CacheRow *row);
