/* The caches of a GPU, and the chance that they still hold a line. */
#pragma once

#include "device/device.h"

enum { LINE_BYTES = 128, LINE_SECTORS = 4 };

typedef struct CacheShape {
    double bytes; /* of distinct lines that it can hold */
    double ways;
} CacheShape;

/* One multiprocessor's, beside the shared memory of that many blocks. */
CacheShape l1_shape(const Device *device, uint32_t shared_bytes, uint32_t blocks_per_sm);
CacheShape l2_shape(const Device *device);
/* For a line last used `distance` bytes of other lines ago. */
double miss_chance(CacheShape cache, double distance);
