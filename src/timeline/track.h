/* One process's part of a history, made ready for the verdict and the rules. Its clock leaves out the time in which
 * lanewise kept the GPU idle. */
#pragma once

#include "analysis/analysis.h"
#include "timeline/intervals.h"

/* A GPU that is idle for less is between two pieces of work. For longer, it waits for the host. */
enum { LONG_GAP_NS = 50000 };

/* A call of CUDA or MPI. */
typedef struct Call {
    const Span *span;
    uint64_t start_ns, end_ns;
    uint64_t idle_ns; /* for which it left the GPUs idle */
    uint32_t op_count;
    bool stages;    /* it copies through pageable memory, which is the host's work too */
    bool churns;    /* it allocates, or frees, where memory was allocated and freed before */
    bool disturbed; /* lanewise worked in it, or just before */
} Call;

typedef enum OpKind { OP_KERNEL, OP_LOCAL, OP_UPLOAD, OP_DOWNLOAD, OP_KIND_COUNT } OpKind;

/* Work on a GPU. Copies and fills within it are OP_LOCAL, and copies from a peer are uploads. */
typedef struct Op {
    const Span *span;
    Call *call; /* that queued it, or NULL */
    uint64_t start_ns, end_ns;
    uint64_t lead_ns;    /* for which the GPUs were idle because it had to be started */
    uint64_t staging_ns; /* and because the host was moving it through the driver's buffer */
    uint64_t stall_ns;   /* of a fault: the wait that it added */
    OpKind kind;
    uint32_t gpu;      /* in Track.gpus */
    float share;       /* of the multiprocessors that it can use; 1 where that is unknown */
    bool is_first;     /* the first launch of its kernel in its shape */
    bool follows_host; /* the GPUs had waited for MPI, or for the program's code longer than they worked */
    bool is_fault;     /* a migration that something waited for */
    bool is_set_up;    /* before or after the loop of a run that has one */
} Op;

typedef enum Cause {
    CAUSE_STARTING, /* launch calls and latencies */
    CAUSE_STAGING,
    CAUSE_CHURN,
    CAUSE_CALLS, /* CUDA's other calls */
    CAUSE_HELD,  /* the host waits too: a callback holds up the stream, or another process has the GPU */
    CAUSE_MPI,
    CAUSE_CODE, /* the program's own */
    CAUSE_COUNT
} Cause;

/* A time in which none of the process's GPUs works. */
typedef struct Gap {
    uint64_t start_ns, end_ns;
    Op *before, *after;       /* NULL at the ends of the run */
    uint64_t ns[CAUSE_COUNT]; /* these leave out what is set-up, and so outside the span */
    bool loads_code, is_set_up;
} Gap;

typedef struct TrackGpu {
    uint32_t ordinal;
    Intervals busy, kernels, transfers;
    Intervals faults;
} TrackGpu;

typedef struct Track {
    const Profile *profile;
    const HistoryProcess *process;
    const Span *const *spans; /* all of its own */
    size_t span_count;
    Ceilings ceilings; /* of its GPU, or of the default one */
    Intervals cuts;    /* on the history's clock */
    VEC(Call) calls;   /* these three by start */
    VEC(Op) ops;
    VEC(Gap) gaps;
    VEC(TrackGpu) gpus;
    uint64_t busy_ns, idle_ns[CAUSE_COUNT], span_ns; /* the last is the sum of the others */
    uint64_t outside_ns;
} Track;

/* `spans` are in order of start, and outlive it. */
Track track_of(const Profile *profile, Analysis *analysis, const Span *const *spans, size_t count);
void track_free(Track *track);
/* From the history's clock to the track's. */
uint64_t track_time_ns(const Track *track, uint64_t ns);

/* In idle.c: fills in the gaps, and all that follows from them. */
void track_explain_idle_time(Track *track);

/* The span without the parts that the cpu engine measures, which differ from run to run. */
static inline uint64_t track_steady_ns(const Track *track)
{
    const uint64_t *idle_ns = track->idle_ns;
    const uint64_t measured_ns = idle_ns[CAUSE_CODE] + idle_ns[CAUSE_MPI] + idle_ns[CAUSE_HELD];
    return track->span_ns - (track->process->engine == ENGINE_CPU ? measured_ns : 0);
}

static inline uint64_t op_ns(const Op *op)
{
    return op->end_ns - op->start_ns;
}

static inline bool op_is_transfer(const Op *op)
{
    return op->kind == OP_UPLOAD || op->kind == OP_DOWNLOAD;
}
