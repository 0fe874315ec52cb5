/* What changed between two profiles, and whether the new one passes the gate. */
#pragma once

#include "diff/side.h"

/* In each kind of change, `old` is NULL for what was added, and `new` for what was removed. */
typedef struct LineChange {
    const SideLine *old, *new;
} LineChange;

typedef struct KernelChange {
    const SideKernel *old, *new;
    double percent;             /* of the total time; NaN unless both are timed */
    bool differs;               /* in time, launches or counts */
    bool depends_on_scheduling; /* in either */
    bool excused; /* for that reason, since its code, launches and output are the same: the gate ignores it */
    bool fails;
    VEC(LineChange) lines;  /* those whose counts differ, by the change in their time */
    const SideLine **moved; /* by old line: the new one, or NULL */
} KernelChange;

typedef enum FindingState { FINDING_NEW, FINDING_FIXED, FINDING_SILENCED, FINDING_KEPT, FINDING_STATES } FindingState;

typedef VEC(const Finding *) FindingList;
typedef VEC(char *) Sentences;

typedef struct Diff {
    Side old, new;
    VEC(KernelChange) kernels;            /* those that fail, then by the size of the change */
    FindingList findings[FINDING_STATES]; /* the old profile's for FINDING_FIXED, else the new one's */
    double old_ns, new_ns, percent;       /* of the run: kernels, copies and memsets */
    double limit;                         /* in percent; NaN for no gate */
    bool with_transfers;                  /* false if only one profile has a timeline: the run is then its kernels */
    bool run_fails, elapsed_fails;
    Sentences warnings, failures;
} Diff;

/* It takes over the sides. The caller frees it with diff_free. */
Diff *diff_of(Side old, Side new, double limit);
void diff_free(Diff *diff);

/* NaN if either is unknown, and infinite for something from nothing. */
double percent_change(double old, double new);
/* Beyond the rounding of their sums. */
bool figures_differ(double old, double new);

static inline const SideKernel *latest_kernel(const KernelChange *change)
{
    return change->new ? change->new : change->old;
}

/* A failed write is left in the stream's error indicator. */
void diff_print(const Diff *diff, bool markdown, bool everything, FILE *out);
json_t *diff_json(const Diff *diff);
