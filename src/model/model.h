/* The analytical time model. docs/model.md explains its terms. */
#pragma once

#include "device/occupancy.h"
#include "model/target.h"
#include "model/work.h"

/* UNIT(id, name in JSON, words, the Bound if it binds): what a launch can keep busy. */
#define MODEL_UNITS(UNIT)                                  \
    UNIT(ISSUE, "issue", "instruction issue", COMPUTE)     \
    UNIT(FP16, "fp16", "FP16 pipe", COMPUTE)               \
    UNIT(FP32, "fp32", "FP32 pipe", COMPUTE)               \
    UNIT(FP64, "fp64", "FP64 pipe", COMPUTE)               \
    UNIT(INTEGER, "integer", "integer pipe", COMPUTE)      \
    UNIT(SPECIAL, "special", "special functions", COMPUTE) \
    UNIT(TENSOR, "tensor", "tensor cores", COMPUTE)        \
    UNIT(L1, "l1", "L1 and shared memory", MEMORY)         \
    UNIT(TEXTURE, "texture", "texture unit", MEMORY)       \
    UNIT(CONSTANT, "constant", "constant cache", MEMORY)   \
    UNIT(L2, "l2", "L2 cache", MEMORY)                     \
    UNIT(DRAM, "dram", "DRAM", MEMORY)                     \
    UNIT(ATOMICS, "atomics", "atomics", MEMORY)            \
    UNIT(BARRIERS, "barriers", "barriers", LATENCY)        \
    UNIT(BLOCKS, "blocks", "block scheduler", LATENCY)

typedef enum Unit {
#define UNIT(id, name, words, bound) UNIT_##id,
    MODEL_UNITS(UNIT)
#undef UNIT
        UNIT_COUNT
} Unit;

/* Raise it when estimates change: a learned correction holds only for the revision that it was trained on. */
enum { MODEL_REVISION = 1 };

typedef enum Bound { BOUND_COMPUTE, BOUND_MEMORY, BOUND_LATENCY } Bound;

/* time_ns = launch_ns + body_ns + tail_ns. The units and the latency overlap, so the body is a little more than the
 * longest of them. */
typedef struct Estimate {
    double time_ns;
    double launch_ns;           /* what an empty kernel takes */
    double body_ns;             /* with the work spread evenly over the multiprocessors that get any */
    double tail_ns;             /* the last, partial wave, and waiting for the longest block */
    double unit_ns[UNIT_COUNT]; /* what each unit of the whole GPU needs at its ceiling */
    double latency_ns;          /* the warps' dependent instructions, with as many warps at once as are resident */
    Bound bound;
    Unit unit;           /* the busiest: it binds, unless latency does */
    Occupancy occupancy; /* theoretical. A block that does not fit is modelled as if one did. */
    double achieved_occupancy, waves;
} Estimate;

Estimate model_estimate(const Work *work, const ModelTarget *target);
/* The verdict on a launch that in fact took this long. */
Bound estimate_bound(const Estimate *estimate, double time_ns);

/* Speed of light: the share of a unit's ceiling that a launch of this length uses. */
static inline double estimate_share(const Estimate *estimate, Unit unit, double time_ns)
{
    return MIN_OF(1, estimate->unit_ns[unit] / time_ns);
}

/* STALL(id, name in JSON, words): what a warp spends its clocks on. */
#define MODEL_STALLS(STALL)                                 \
    STALL(ISSUE, "issue", "its turn to issue")              \
    STALL(DEPENDENCY, "dependency", "an arithmetic result") \
    STALL(PIPE, "pipe", "a busy arithmetic pipe")           \
    STALL(MEMORY, "memory", "global or local memory")       \
    STALL(SHARED, "shared", "shared memory")                \
    STALL(ATOMIC, "atomic", "an atomic")                    \
    STALL(BARRIER, "barrier", "other warps at a barrier")   \
    STALL(BRANCH, "branch", "a branch")

typedef enum Stall {
#define STALL(id, name, words) STALL_##id,
    MODEL_STALLS(STALL)
#undef STALL
        STALL_COUNT
} Stall;

/* Shares of all the warps' time, which add up to 1 over a launch. A wait is charged to the instruction waited for. */
typedef struct Stalls {
    double share[STALL_COUNT];
} Stalls;

/* One for each row of the work. The caller frees them. */
Stalls *model_stalls(const Work *work, const ModelTarget *target);

const char *unit_name(Unit unit);
const char *unit_words(Unit unit);
const char *bound_name(Bound bound); /* "compute", "memory" or "latency" */
const char *stall_name(Stall stall);
const char *stall_words(Stall stall);
