#pragma once

#include <stdint.h>

typedef struct LaunchShape {
    uint64_t blocks;
    uint32_t threads;      /* per block */
    uint32_t registers;    /* per thread; 0 if unknown */
    uint32_t shared_bytes; /* per block, static and dynamic */
    uint32_t local_bytes;  /* of a thread's stack frame; 0 if unknown */
} LaunchShape;
