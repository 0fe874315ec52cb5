/* Several runs of a program side by side, as over block sizes or problem sizes. */
#pragma once

#include "diff/side.h"
#include "report/json_out.h"

typedef struct SweepPoint {
    Profile *profile;
    Side side;
    char *label; /* what sets it apart from the others */
    double x;    /* the same as a number; NaN for all points or for none */
} SweepPoint;

/* One kernel, through all runs. */
typedef struct SweepSeries {
    char *name;
    const char *label;     /* a short one */
    const SideKernel **at; /* by point; NULL where it was not launched */
    double total_ns;
} SweepSeries;

typedef struct Sweep {
    char *axis;              /* what varies: "--size", "threads per block" or "profile" */
    VEC(SweepPoint) points;  /* by x, or else as given */
    VEC(SweepSeries) series; /* by time, the longest first */
} Sweep;

/* Whether a merged profile is of several runs, and not of the ranks of one. */
bool is_sweep(const Profile *merged);
/* The paths must outlive it. The caller frees it, also after a failure. */
bool sweep_load(Sweep *sweep, const char *const *paths, size_t count, const KernelFilter *filter, Error *error);
void sweep_free(Sweep *sweep);

/* What the tables say of a kernel at one point, by its longest shape. Each figure is NaN if unknown. */
typedef struct SweepCell {
    const ProfileEntry *entry;
    double occupancy, gflops, dram_gbs;
    const char *bound;      /* or NULL */
    const Finding *finding; /* the first that is not minor, or NULL */
} SweepCell;

SweepCell sweep_cell(const SweepPoint *point, const SideKernel *kernel);

/* Shows up to `most` kernels. A failed write is left in the stream's error indicator. */
void sweep_print_text(const Sweep *sweep, size_t most, FILE *out);
void sweep_print_csv(const Sweep *sweep, FILE *out);
json_t *sweep_json(const Sweep *sweep);
