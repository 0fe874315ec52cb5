/* Whether several threads could share the iterations that each one runs now, and what that would leave to do. */
#pragma once

#include "advice/subject.h"

enum { MOST_SHARED_LOOPS = 8 };

/* The outermost loops whose iterations may run in any order, if together they hold most of a kernel's work. */
typedef struct Sharing {
    size_t count; /* 0 if there are none */
    const Loop *loops[MOST_SHARED_LOOPS];
    LoopRun longest;
    bool sums;       /* the threads' results must then be combined */
    bool spans_grid; /* the longest strides by the grid's size, so more blocks are all it needs */
    double threads;  /* that run them, without those that repeat another's work */
} Sharing;

Sharing sharing_of(const Subject *subject);
/* Whether a loop strides by the size of the grid. */
bool loop_spans_grid(const Subject *subject, const Loop *loop);
/* Whether each lane leaves a loop when its own data says so, as in a search. */
bool loop_ends_by_data(const Subject *subject, const Loop *loop);
/* The one that a step lies in, or NULL. */
const Loop *sharing_loop(const Sharing *sharing, const Step *step);
/* As if `ways` threads shared each thread's iterations, in blocks of so many threads. */
Work work_shared(const Subject *subject, const Sharing *sharing, double ways, uint32_t threads);
