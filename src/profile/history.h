/* Every timed launch and event of the loaded profiles, on one time axis. It is read-only, and empty unless the
 * profiles came through profile_load_history. A uint32_t that does not apply or is not known is LOG_UNKNOWN. */
#pragma once

#include "record/events.h"

typedef struct Source Source;

/* How a process's clock was tied to the others'. */
typedef enum Alignment {
    ALIGNED_START, /* not at all, as in an older profile: its first span is at 0 */
    ALIGNED_CLOCK, /* by its host's clock, which may differ from another host's */
    ALIGNED_MPI,   /* by the ends of MPI calls that all ranks leave together */
} Alignment;

typedef struct HistoryProcess {
    uint32_t index; /* in History.processes */
    Engine engine;
    uint32_t pid, parent, rank, ranks;
    const char *host, *job, *program; /* each may be NULL */
    Alignment alignment;
    int64_t skew_ns;           /* what ALIGNED_MPI found its host's clock to be ahead of the lowest rank's */
    uint64_t start_ns, end_ns; /* of its spans */
} HistoryProcess;

/* The innermost place in the user's own host code from which a call was made. */
typedef struct HostSite {
    const char *function; /* demangled, without parameters; NULL if unknown */
    const Source *source; /* NULL without debug information */
    uint32_t line;
} HostSite;

/* All that many spans have in common, so that sums over spans can be arrays by `index`. */
typedef struct Activity {
    uint32_t index; /* in History.activities */
    EventKind kind;
    const HistoryProcess *process;
    const char *name;                /* never NULL; equal names are one pointer. For a launch, the kernel's */
    uint32_t entry;                  /* of a launch: its place in Profile.entries */
    uint32_t thread, device, stream; /* as its process numbers them; a launch has no thread */
    const HostSite *site;            /* or NULL; equal sites are one pointer. Device work has none: its call has */
    Direction direction;
    MemoryKind memory;
} Activity;

typedef struct Span {
    const Activity *what;
    uint64_t start_ns, duration_ns; /* the earliest span starts at 0, and no end passes 2^62 */
    uint64_t bytes, address;
    uint32_t correlation; /* within its process; 0 for none */
} Span;

typedef struct History {
    VEC(HistoryProcess *) processes; /* file by file */
    VEC(Activity *) activities;
    VEC(Span) spans; /* by start; those of a process that start together, in the order logged and events first */
    uint64_t end_ns; /* of the span that ends last */
} History;

static inline uint64_t span_end_ns(const Span *span)
{
    return span->start_ns + span->duration_ns;
}

static inline bool kind_is_on_device(EventKind kind)
{
    return kind >= EVENT_COPY;
}
