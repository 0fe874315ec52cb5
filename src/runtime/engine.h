/* The parts of a GPU that work must take turns on: its multiprocessors, and a copy engine each way. */
#pragma once

#include "base/vec.h"
#include "runtime/moment.h"

enum { WHOLE_ENGINE = 1 << 16 };

/* How much of an engine is taken, from this time to the next step's. */
typedef struct LoadStep {
    uint64_t from_ns;
    uint32_t load;
} LoadStep;

typedef struct Bookings {
    VEC(LoadStep) steps; /* the last has no load */
    uint64_t floor_ns;   /* earlier bookings are forgotten, and so none can be made there */
} Bookings;

/* A zeroed one is free. */
typedef struct GpuEngine {
    Bookings timeline, bare;
} GpuEngine;

/* Books a share of the engine, up to WHOLE_ENGINE, for the first time from `earliest` on in which it fits beside the
 * other bookings. Returns the start. */
Moment engine_book(GpuEngine *engine, Moment earliest, uint64_t duration_ns, uint32_t share);
/* Of the multiprocessors. The model gives each block of a small grid one to itself, so other work gets only the rest.
 */
uint32_t engine_share(uint64_t blocks, uint32_t multiprocessors);
/* When all that is booked has ended, on the bare clock. */
uint64_t engine_idle_bare_ns(const GpuEngine *engine);
