/* Lays a history's spans out in tracks, one for each thread and stream, and in rows whose spans do not overlap. */
#pragma once

#include "profile/history.h"

typedef enum TrackKind { TRACK_RANGES, TRACK_CALLS, TRACK_STREAM, TRACK_MIGRATIONS } TrackKind;

typedef VEC(const Span *) SpanRow; /* by start */

typedef struct Track {
    const HistoryProcess *process;
    TrackKind kind;
    uint32_t device; /* 0 on the host */
    uint32_t owner;  /* the stream, or the thread, numbered from 0 by its first span; LOG_UNKNOWN for all the rest */
    VEC(SpanRow) rows;
} Track;

typedef VEC(Track) Tracks;

/* Process by process: the threads, and then each GPU. */
Tracks tracks_of(const History *history);
void tracks_free(Tracks *tracks);

static inline bool track_is_on_device(const Track *track)
{
    return track->kind >= TRACK_STREAM;
}
