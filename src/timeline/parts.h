/* The parts of timeline_of. Each adds up one track at a time, and is then finished. */
#pragma once

#include "base/map.h"
#include "timeline/timeline.h"
#include "timeline/track.h"

/* verdict.c */
typedef struct Verdict {
    Analysis *analysis;
    struct KernelBound *entries; /* NULL at first */
} Verdict;

void verdict_add(Timeline *timeline, Verdict *verdict, const Track *track);
/* Frees `verdict`. */
void verdict_finish(Timeline *timeline, Verdict *verdict);

/* usage.c: GPUs, copies and calls. A zeroed one is empty. */
typedef struct Usage {
    Map rows; /* by what a row of copies or calls is about, its number from 1 */
    double gpu_span_ns, overlap_ns, kernel_sum_ns;
} Usage;

void usage_add(Timeline *timeline, Usage *usage, const Track *track);
/* Frees `usage`. */
void usage_finish(Timeline *timeline, Usage *usage);

/* ranges.c. `rows` starts empty, and is freed at the finish. */
void ranges_add(Timeline *timeline, Map *rows, const Track *track);
void ranges_finish(Timeline *timeline, Map *rows);

/* ranks.c */
void ranks_add(Timeline *timeline, const Track *track);
void ranks_finish(Timeline *timeline);

/* The place of the largest, from `first` to `last`. */
unsigned largest_of(const double *values, unsigned first, unsigned last);
/* For qsort: the larger first, and by name where they are equal. */
int compare_times(double a_ns, double b_ns, const char *a_name, const char *b_name);
