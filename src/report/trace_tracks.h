/* Where a trace draws each span. A viewer drops spans of one track that overlap without nesting, so those get more. */
#pragma once

#include <stdio.h>

#include "base/map.h"
#include "profile/history.h"
#include "timeline/intervals.h"

/* The format's process and thread. Ours are numbered from 1, since the system's ids repeat between hosts. */
typedef struct TracePlace {
    uint32_t pid, tid;
} TracePlace;

/* A zeroed one, with `out` set, is empty. */
typedef struct TraceTracks {
    FILE *out; /* gets an event to name each new process and track */
    bool has_events;
    Map groups, row_numbers;
    VEC(struct Row) rows;
    VEC(uint32_t) row_of; /* by activity: a place in `rows`, from 1 */
    uint32_t track_count;
} TraceTracks;

/* Prints what separates the next event from the one before. */
void trace_next_event(TraceTracks *tracks);
/* Spans must come by start, and the longer first where they start together. */
TracePlace trace_place(TraceTracks *tracks, const Span *span);
/* The pid of a process's GPU, or of its host for LOG_UNKNOWN. */
uint32_t trace_group(TraceTracks *tracks, const HistoryProcess *process, uint32_t device);
void trace_tracks_free(TraceTracks *tracks);
