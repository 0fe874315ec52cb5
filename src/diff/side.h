/* One of the two profiles, summed per kernel and per line over all launch shapes. */
#pragma once

#include "report/digest.h"
#include "report/json_out.h"

typedef enum Figure {
#define TOTAL(name) FIGURE_##name,
    TOTALS(TOTAL)
#undef TOTAL
        FIGURE_COUNT
} Figure;

/* Its name in JSON. */
const char *figure_name(Figure figure);

/* Counts and time_ns are per launch of the kernel. */
typedef struct SideLine {
    Place place;
    double counts[FIGURE_COUNT];
    double time_ns; /* its share, by the model, of the kernel's time */
} SideLine;

typedef struct SideKernel {
    const ProfileKernel *kernel;
    const char *label; /* its name, short and told from the others' */
    VEC(const ProfileEntry *) entries;
    const ProfileEntry *longest; /* the one that takes the most time */
    uint64_t launches;
    double total_ns; /* NaN if no launch was timed */
    bool counted, depends_on_scheduling;
    double counts[FIGURE_COUNT]; /* per launch */
    VEC(SideLine) lines;         /* in order of file and line */
} SideKernel;

typedef struct Transfers {
    uint64_t count, bytes;
    double total_ns;
} Transfers;

typedef struct Side {
    const char *path;
    Digest digest;
    VEC(SideKernel) kernels;
    size_t *kernel_at; /* by ProfileKernel.index: its place in `kernels`, from 1; else 0 */
    uint64_t launches;
    double kernels_ns;         /* of those that were timed */
    Transfers copies, memsets; /* migrations are copies */
    /* From the first work to the last, by the model, if host code took no time. NaN where it could vary between
     * runs: on a GPU, or if several threads call CUDA. */
    double elapsed_ns;
    char *shortfall; /* why the run may have done less than its whole work, to follow "The run "; or NULL */
    Arena arena;
} Side;

/* With a filter, only kernels count. */
Side side_of(const Profile *profile, const char *path, const KernelFilter *filter);
void side_free(Side *side);

/* Of its kernels, copies and memsets. */
double side_run_ns(const Side *side);
/* "modelled" or "measured"; NULL if it has both or neither. */
const char *side_time_source(const Side *side);
/* NULL for a kernel that was not launched, or that the filter leaves out. */
static inline const SideKernel *side_kernel(const Side *side, const ProfileKernel *kernel)
{
    const size_t number = side->kernel_at[kernel->index];
    return number ? &side->kernels.items[number - 1] : NULL;
}

typedef enum Resource {
    RESOURCE_BLOCKS,
    RESOURCE_THREADS,
    RESOURCE_REGISTERS,
    RESOURCE_SHARED,
    RESOURCE_COUNT
} Resource;

/* What a kernel's longest shape takes. NaN where it is unknown. */
typedef struct Resources {
    double amounts[RESOURCE_COUNT];
} Resources;

Resources resources_of(const SideKernel *kernel);
/* Its name in JSON. */
const char *resource_name(Resource resource);

/* Both return a new reference. The second takes NULL. */
json_t *side_json(const Side *side, double run_ns);
json_t *side_kernel_json(const SideKernel *kernel);

/* NULL if nothing ran there. */
const SideLine *side_line(const SideKernel *kernel, Place place);
