/* What a stream or a graph's node does. */
#pragma once

#include "runtime/runtime.h"

/* Rows of memory, in slices. */
typedef struct Rows {
    char *base;
    size_t pitch, slice_pitch;
} Rows;

typedef struct Copy {
    Rows to, from;
    struct cudaExtent extent; /* the width is in bytes */
    enum cudaMemcpyKind kind; /* as the program gave it */
    Direction direction;
    MemoryKind memory;                          /* of the host's side, or else managed or device */
    bool managed;                               /* at either end */
    bool to_pageable, from_pageable, on_device; /* these decide whether the host waits for it */
    bool staged;                                /* `from` is the task's own dense copy of the source */
} Copy;

typedef struct Fill {
    Rows to;
    struct cudaExtent extent; /* the width is in elements */
    uint32_t value, element_bytes;
    bool managed;
    bool internal; /* CUDA's own bookkeeping, which takes no time */
} Fill;

typedef struct Prefetch {
    const char *base;
    size_t size;
    const Gpu *gpu; /* NULL for the host */
} Prefetch;

typedef struct Launch {
    Function *function;
    Context *context; /* in a graph, it may differ from the stream's */
    Dim3 grid, block;
    uint32_t dynamic_shared_bytes;
    bool cooperative;
    char *parameters; /* the task's own */
    uint32_t parameter_bytes;
    ExecKernel *code; /* looked up again at each launch of a graph */
} Launch;

/* One of the two functions is set. */
typedef struct HostCall {
    cudaHostFn_t function;
    cudaStreamCallback_t callback; /* runs after a fault too, and is told of it */
    cudaStream_t stream;
    void *data;
} HostCall;

/* Waits until a word of memory passes a test. */
typedef struct Watch {
    const _Atomic uint32_t *word;
    uint32_t value;
    enum { WATCH_REACHED, WATCH_EQUAL, WATCH_ANY_SET, WATCH_ANY_CLEAR } test; /* as in CUstreamWaitValue_flags */
} Watch;

typedef VEC(struct Task) Tasks;

/* A graph's conditional node, as it is launched. It owns its bodies, and is never cloned. */
typedef struct Branch {
    enum cudaGraphConditionalNodeType type;
    const uint32_t *condition;
    Tasks *bodies;
    uint32_t body_count;
} Branch;

typedef enum TaskKind {
    TASK_MARK,
    TASK_COPY,
    TASK_FILL,
    TASK_LAUNCH,
    TASK_PREFETCH,
    TASK_HOST_CALL,
    TASK_HOLD,
    TASK_WATCH,
    TASK_BRANCH
} TaskKind;

typedef struct Task {
    TaskKind kind;
    union {
        Copy copy;
        Fill fill;
        Launch launch;
        Prefetch prefetch;
        HostCall host;
        Watch watch;
        Branch branch;
        struct Allocation *held; /* a reference, which keeps the memory until the task is freed */
    };
} Task;

/* Sets one word of memory. */
Task task_of_store(void *word, uint32_t value);
Task task_clone(const Task *task);
void task_free(Task *task);

/* Whether it may wait for the host or for later work, or end a wait of theirs, without a call. */
bool task_may_signal(const Task *task);

/* The call that queued a task. */
typedef struct Origin {
    uint32_t correlation;
    uint32_t site; /* only under `lanewise check` */
    Moment called_at;
    bool recorded, counted, in_graph;
} Origin;

/* Where a task runs, and why. */
typedef struct Job {
    Stream *stream;
    Origin origin;
    uint64_t sequence;         /* among all work, from 1 */
    const struct Clock *clock; /* NULL unless under `lanewise check` */
} Job;

/* Does the task, with the lock released meanwhile, and returns its end on the modelled clock.
 * After a fault in the stream's context it does nothing. */
Moment task_run(const Task *task, const Job *job, Moment earliest);

/* Makes a copy independent of its source. */
void copy_stage(Copy *copy);
size_t extent_volume(struct cudaExtent extent);
