/* Where a run's time went, from the events of either engine. Times are modelled on the cpu engine, but for the
 * program's own host code, and measured on the gpu engine. Those of several processes are summed. */
#pragma once

#include "analysis/analysis.h"

typedef enum RunBound {
    RUN_COMPUTE,   /* kernels that their instructions hold back */
    RUN_MEMORY,    /* kernels that memory holds back, and copies and memsets within a GPU */
    RUN_KERNELS,   /* kernels that have neither counts nor a known name to tell which */
    RUN_TRANSFERS, /* copies and migrations that no kernel hides */
    RUN_LAUNCHES,  /* what starting work, and waiting for it, costs whatever its size */
    RUN_HOST,      /* the GPU waits for host code, MPI, allocation or other calls */
    RUN_BOUND_COUNT
} RunBound;

/* What the host does while the GPU waits for it. */
typedef enum HostPart {
    HOST_CODE,  /* the program's own */
    HOST_CALLS, /* allocations, and CUDA's other calls that queue nothing */
    HOST_MPI,
    HOST_HELD, /* it waits too: a callback holds up the stream, or another process has the GPU */
    HOST_PART_COUNT
} HostPart;

/* "compute", "memory", "kernels", "transfers", "launches" or "host" */
const char *run_bound_name(RunBound bound);
/* "code", "calls", "mpi" or "held" */
const char *host_part_name(HostPart part);

/* "host to device", "device to host", "within a device", "peer to peer" or "within the host" */
const char *direction_name(Direction direction);
/* "pageable", "pinned", "managed" or "device" */
const char *memory_kind_name(MemoryKind memory);
/* Whether an NVTX range is on its thread's stack, and so nests, unlike one of nvtxRangeStart. */
bool range_was_pushed(const Span *range);

/* One GPU, as one process used it. */
typedef struct DeviceUse {
    uint32_t process; /* in Timeline.processes */
    uint32_t ordinal;
    double busy_ns, kernel_ns, transfer_ns; /* with any work, with at least one kernel, with at least one transfer */
} DeviceUse;

typedef struct StreamUse {
    uint32_t device; /* in Timeline.devices */
    uint32_t stream;
    uint64_t launches, copies, memsets;
    double time_ns; /* the sum over those */
} StreamUse;

/* Copies of one kind. */
typedef struct CopyUse {
    const char *direction, *memory; /* in the words above; the second is "migrated" for managed pages that moved */
    uint64_t copies, bytes;
    double time_ns;
} CopyUse;

/* The calls of one function of CUDA or MPI. */
typedef struct CallUse {
    const char *name;
    bool is_mpi;
    uint64_t calls;
    double time_ns;
} CallUse;

/* The NVTX ranges of one name. Work belongs to the ranges that were open where it was queued. */
typedef struct RangeUse {
    const char *name;
    uint64_t ranges, launches;
    double host_ns;                /* from start to end */
    double kernel_ns, transfer_ns; /* the sum over their work */
} RangeUse;

/* A range that only queues work ends long before that work does. */
static inline double range_time_ns(const RangeUse *use)
{
    return MAX_OF(use->host_ns, use->kernel_ns + use->transfer_ns);
}

typedef struct ProcessUse {
    uint32_t pid, rank; /* the rank is LOG_UNKNOWN without MPI */
    const char *host;   /* or NULL */
    double span_ns, busy_ns, mpi_ns;
    double work_ns; /* its time from MPI_Init to MPI_Finalize, less mpi_ns, which leaves those two out */
} ProcessUse;

/* The processes of one rank. */
typedef struct RankUse {
    uint32_t rank;
    const char *host; /* or NULL */
    double busy_ns, mpi_ns, work_ns;
} RankUse;

typedef struct TimelineFinding {
    const char *rule;
    Place place;              /* of the host's call; the source is NULL without debug information */
    const char *evidence;     /* a sentence without its full stop */
    const char *fix;          /* whole sentences */
    double saved_ns, speedup; /* estimated, of span_ns and not of a kernel's time */
} TimelineFinding;

typedef struct Timeline {
    bool known; /* false if the profile has no events or no work on a GPU; there is then no verdict */
    RunBound verdict;
    const char *summary; /* the verdict in a sentence or two */

    /* The span is the GPUs' work and the idle time between, less the host's set-up: see docs/timeline.md. */
    double span_ns, bound_ns[RUN_BOUND_COUNT]; /* the parts add up to the span */
    double host_ns[HOST_PART_COUNT];           /* these add up to RUN_HOST */
    double by_name_ns;  /* of the parts: uncounted library kernels that were placed by their names */
    double modelled_ns; /* first work to last if host code took no time: the same in every run. NaN on a GPU */
    double outside_ns;  /* the host's set-up */
    double removed_ns;  /* lanewise's own work and CUDA's start-up, which are in no other figure */

    /* Each is NaN where there is nothing to measure. */
    double utilisation, kernel_utilisation; /* of the span, on the mean GPU: by any work, and by kernels */
    double overlap;                         /* the share of transfer time during which a kernel ran on the same GPU */
    double concurrency;                     /* the mean number of kernels on a GPU, while it runs any */
    uint32_t peak_concurrency;
    double imbalance, gpu_imbalance; /* between ranks: the most work_ns, or busy_ns, over the mean, less 1 */

    VEC(ProcessUse) processes;
    VEC(RankUse) ranks; /* in order */
    VEC(DeviceUse) devices;
    VEC(StreamUse) streams; /* in order of first use */
    VEC(CopyUse) copies;    /* these three by time, the longest first */
    VEC(CallUse) calls;
    VEC(RangeUse) ranges;
    VEC(TimelineFinding) findings; /* in order of time saved */
    Arena arena;
} Timeline;

/* It refers to the profile's names and sources. */
Timeline timeline_of(const Profile *profile, Analysis *analysis);
void timeline_free(Timeline *timeline);
