#pragma once

#include "device/device.h"

typedef enum OccupancyLimit { LIMIT_WARPS, LIMIT_REGISTERS, LIMIT_SHARED, LIMIT_BLOCKS } OccupancyLimit;

typedef struct Occupancy {
    uint32_t blocks_per_sm; /* 0 if the block does not fit */
    double theoretical;     /* resident warps over the most that a multiprocessor holds */
    OccupancyLimit limit;
} Occupancy;

/* `shared_bytes` is static plus dynamic. `registers` is 0 where unknown, and then limits nothing. */
Occupancy occupancy_of(const Device *device, uint32_t threads, uint32_t registers, uint32_t shared_bytes);
const char *occupancy_limit_name(OccupancyLimit limit);

/* The blocks that one resource alone would allow on a multiprocessor; UINT32_MAX if the kernel uses none of it. */
uint32_t occupancy_allowed(const Device *device, OccupancyLimit limit, uint32_t threads, uint32_t registers,
                           uint32_t shared_bytes);

/* What a block asks for, and so the axes along which occupancy is traced. */
typedef enum OccupancyAxis { AXIS_THREADS, AXIS_REGISTERS, AXIS_SHARED, AXIS_COUNT } OccupancyAxis;

typedef struct BlockNeeds {
    uint32_t of[AXIS_COUNT];
} BlockNeeds;

typedef struct OccupancyPoint {
    uint32_t value;
    double theoretical;
} OccupancyPoint;

enum { OCCUPANCY_MOST_REGISTERS = 255, OCCUPANCY_MOST_POINTS = 130 };

typedef struct OccupancyCurve {
    uint32_t count;
    OccupancyPoint points[OCCUPANCY_MOST_POINTS];
} OccupancyCurve;

/* With the other two needs as they are. It has a point for each block of whole warps; along the other axes, a point
 * holds for all values above the one before it. */
OccupancyCurve occupancy_curve(const Device *device, BlockNeeds needs, OccupancyAxis axis);
/* The largest block with the highest occupancy, as CUDA's own calculator chooses; its value is 0 if none fits. */
OccupancyPoint occupancy_best_block(const Device *device, uint32_t registers, uint32_t shared_bytes);
