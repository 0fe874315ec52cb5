/* The kernels as the page numbers them: by time, the longest first. */
#pragma once

#include "predict/predict.h"
#include "report/digest.h"

typedef struct PageKernel {
    const ProfileKernel *kernel;
    VEC(const ProfileEntry *) shown; /* the shapes that get details: the longest, and those that findings describe */
    size_t shapes;
    uint64_t launches;
    double time_ns; /* NaN if no launch was timed */
} PageKernel;

typedef struct Catalog {
    const Digest *digest;
    VEC(PageKernel) kernels;
    uint32_t *number_of; /* by ProfileKernel.index; LOG_UNKNOWN for a kernel that is not on the page */
    const char **names;  /* short, as `kernels` */
    Arena arena;
    VEC(Destination) targets; /* every GPU of the table */
} Catalog;

Catalog catalog_of(const Digest *digest);
void catalog_free(Catalog *catalog);
/* The entry's position among those shown; their count if it is not one of them. */
size_t shown_position(const PageKernel *kernel, const ProfileEntry *entry);
