/* What happens between kernels. Both engines put these on the clock of their launches: the virtual GPU's on the cpu
 * engine, and CUPTI's on the gpu engine. A uint32_t that does not apply or is not known is LOG_UNKNOWN. */
#pragma once

#include "record/log.h"

typedef enum EventKind {
    /* On a host thread. A call is one event, of the first of these four kinds that fits. */
    EVENT_SYNC,     /* a call whose purpose is to wait for the device */
    EVENT_ALLOCATE, /* with bytes, address and memory */
    EVENT_FREE,     /* with address */
    EVENT_CALL,     /* any other call of the runtime or driver API */
    EVENT_RANGE,    /* an NVTX range, logged when it ends */
    EVENT_MARK,     /* an NVTX mark */
    EVENT_MPI,      /* a call of MPI */
    EVENT_OVERHEAD, /* lanewise's own work, such as a twin, which the program alone would not have done */
    EVENT_MODELLED, /* by the cpu engine, of no thread: how long a recording's work takes if host code takes no time */
    /* On a device. */
    EVENT_COPY,
    EVENT_MEMSET,
    EVENT_MIGRATION, /* of managed memory, by faults or by a prefetch */
    EVENT_UNLISTED,  /* a launch that --kernel leaves out; the name is its symbol */
    EVENT_LAUNCH,    /* only in a loaded History: engines call log_launch */
} EventKind;

typedef enum Direction {
    DIRECTION_NONE,
    DIRECTION_TO_DEVICE,
    DIRECTION_TO_HOST,
    DIRECTION_IN_DEVICE,
    DIRECTION_IN_HOST,
    DIRECTION_PEER,
} Direction;

/* Of an allocation, or of the host's side of a copy. */
typedef enum MemoryKind { MEMORY_NONE, MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_MANAGED, MEMORY_DEVICE } MemoryKind;

/* The stream number of the legacy default stream, in launches too. */
enum { STREAM_DEFAULT = 0 };

struct LogEvent {
    EventKind kind;
    uint32_t name;           /* from log_name: the function or the range; for a migration, its cause */
    uint32_t thread;         /* the system's id of the host thread */
    uint32_t device, stream; /* also of the work that a call queues or waits for */
    uint32_t correlation;    /* shared by a call and the launches, copies and memsets that it queued; 0 for none */
    uint32_t site;           /* from log_site */
    Direction direction;
    MemoryKind memory;
    uint64_t start_ns, duration_ns;
    uint64_t bytes, address;
};

struct LogName {
    uint32_t id;
    const char *text;
};

enum { SITE_FRAMES = 40 }; /* enough to get out of an unoptimised Thrust call */

/* A return address, as an offset that a reader can look up in the file's debug information. */
typedef struct SiteFrame {
    uint32_t object; /* from log_name: the path of the executable or library */
    uint64_t offset; /* the address less the object's load bias */
} SiteFrame;

/* Where the host made a call, innermost frame first. */
struct LogSite {
    uint32_t id, frame_count;
    SiteFrame frames[SITE_FRAMES];
};

/* One moment, on the process's clock and in nanoseconds since 1970. */
struct LogClock {
    uint64_t own_ns, wall_ns;
};

typedef enum MpiRole {
    MPI_ROLE_LOCAL,   /* it waits for no other rank */
    MPI_ROLE_POLL,    /* it only asks; a run of such calls is logged as one */
    MPI_ROLE_WAIT,    /* it may wait for other ranks */
    MPI_ROLE_MEETING, /* no rank of the job leaves it before all have come */
} MpiRole;

/* It is loaded as an event of the kind EVENT_MPI. */
struct LogMpiCall {
    uint32_t name, thread, site;
    MpiRole role;
    LogClock start;
    uint64_t duration_ns, wall_duration_ns;
};

/* Equal names, and equal sites, get one id. Both cost a hash lookup under the log's lock. */
uint32_t log_name(LogWriter *log, const char *name);
/* From return addresses in this process, innermost first, as backtrace() gives them. Frames in lanewise, CUDA and
 * the system need not be taken out. LOG_UNKNOWN if there is no frame. */
uint32_t log_site(LogWriter *log, void *const *addresses, size_t count);
void log_event(LogWriter *log, const LogEvent *event);
void log_mpi_call(LogWriter *log, const LogMpiCall *call);
/* Ties the process's clock to the machine's: `now_ns` is the present on the clock of its events. Call it
 * once, after log_open. */
void log_clock(LogWriter *log, uint64_t now_ns);
