/* Streams and events. */
#pragma once

#include "runtime/context.h"
#include "runtime/queue.h"

typedef VEC(Node *) Nodes;

struct CUstream_st {
    Context *context;
    uint32_t id; /* 0 for a legacy stream */
    unsigned flags;
    int priority;
    uint64_t thread; /* the caller_id whose default stream this is, or 0 */
    unsigned references;
    Chain chain;
    CacheStream *caches;
    size_t pending_free_bytes; /* freed by the program, but not yet in the stream's order */
    struct Capture *capture;   /* while its work goes into a graph */
    Nodes frontier;            /* what the next captured node depends on */
    cudaLaunchAttributeValue access_policy, synchronization_policy; /* hints, kept only to be read back */
};

/* An event's latest record is either work or a place in a capture. */
struct CUevent_st {
    unsigned flags;
    Context *context;
    Work *record;
    uint64_t capture_id;
    Nodes frontier;
    struct Allocation *tally; /* the EventTally of an interprocess event's records */
    uint32_t known_records;
};

typedef struct EventTally {
    _Atomic uint32_t made, reached;
} EventTally;

enum { HIGHEST_PRIORITY = -5 };

Stream *stream_create(Context *context, unsigned flags, int priority);
/* Its work goes on. */
void stream_destroy(Stream *stream);
Stream *stream_retain(Stream *stream);
void stream_release(Stream *stream);
bool stream_is_blocking(const Stream *stream);
/* For its running work. A blocking stream also finds in L2 what the legacy stream, which is then idle, has left. */
CacheStream *stream_caches(const Stream *stream);

/* The stream that a program's handle means in the call in progress. */
cudaError_t stream_find(cudaStream_t handle, Stream **stream);
/* The same, to put work into: fails if a capture or a fault forbids that. */
cudaError_t stream_for_work(cudaStream_t handle, Stream **stream);

/* Takes the task over, and queues or captures it. */
void stream_add(Stream *stream, const Task *task);
/* The same for a handle. The task is freed on failure. */
cudaError_t stream_submit(cudaStream_t handle, Task *task);
/* Waits for the stream's work so far. */
cudaError_t stream_synchronize(Stream *stream);

/* `tally` is NULL unless the event is an interprocess one. */
Event *event_create(unsigned flags, struct Allocation *tally);
void event_destroy(Event *event);
/* Its latest record, by any process. NULL if there is none. */
Work *event_latest(Event *event);
/* For a stream that is not being captured. */
void event_record(Event *event, Stream *stream);
void event_wait(Event *event, Stream *stream);
