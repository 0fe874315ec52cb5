/* The launches of the training workload. They are the same on every GPU, and no two share a kernel and a shape. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "base/warp.h"
#include "train/workload/contents.h"

enum { CASE_ARRAY_BYTES = 256 << 20 }; /* the most of each input, and of the output */

enum { WORKLOAD_SIZES = 7 };

typedef struct Input {
    Content content;
    size_t bytes;
} Input;

typedef struct Case {
    const char *kernel;
    Dim3 grid, block;
    int32_t n, m;
    Input inputs[2];
    Grain grain;
} Case;

typedef VEC(Case) Cases;

/* So many sizes of each kernel, from small to large. `shrink` divides the largest. The caller frees the list. */
Cases workload_cases(uint32_t sizes, uint32_t shrink);
