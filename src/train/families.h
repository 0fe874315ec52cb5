/* How each kernel of the workload may be launched. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "train/workload/contents.h"

/* How threads are spread over the items, of which a plane has n squared and the others n. */
typedef enum Spread {
    LINE,    /* a thread for each */
    STRIDE,  /* fewer threads than items */
    WARPS,   /* a warp for each */
    BLOCKS,  /* a block for each */
    PLANE,   /* a thread for each, in blocks of two dimensions */
    SQUARES, /* a block for each 32 by 32 */
} Spread;

/* What an array's size is a multiple of. */
typedef enum Extent { NOTHING, ITEMS, DEPTH, ITEMS_BY_DEPTH, SIDE_BY_DEPTH, TABLE } Extent;

typedef struct Array {
    Content content;
    Extent extent;
    uint32_t bytes; /* for each of the extent */
} Array;

typedef struct Family {
    const char *kernel;
    Spread spread;
    uint32_t most_work;       /* the binary logarithm of items times m, in the largest launch */
    Array arrays[3];          /* a, b and out */
    uint32_t least_m, most_m; /* both 0 if it has no depth */
    uint32_t block;           /* threads, or on a plane its width; 0 if any will do */
    uint32_t m_unit;          /* that m is a multiple of; 0 for any */
    bool m_is_free;           /* the work does not grow with m */
} Family;

extern const Family families[]; /* ends with a NULL kernel */
