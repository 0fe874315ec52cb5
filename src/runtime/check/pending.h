/* Work that has run, but that the host has not waited for: on a GPU it might still be running. Under `lanewise check`
 * work runs as soon as it is queued, and what it touched is kept here, to be compared with other streams' work and
 * with the host's accesses. All of this needs the runtime's lock. */
#pragma once

#include "check/footprint.h"
#include "runtime/task.h"

/* For some streams, the latest work that a piece of work is known to follow. */
typedef struct Follows {
    const Context *context;
    uint32_t stream;
    uint64_t sequence;
} Follows;

typedef struct Clock {
    VEC(Follows) streams;
} Clock;

void clock_add(Clock *clock, Follows follows);
void clock_join(Clock *clock, const Clock *other);

typedef struct Pending {
    Follows place;
    TaskKind kind;
    char *kernel; /* a symbol, or NULL */
    uint32_t site;
    Footprints footprints;
} Pending;

/* Reports the races of a task that has just run, and takes its footprints over. */
void pending_add(const Task *task, const Job *job, Footprints *footprints);
/* Whether other streams have any. */
bool pending_elsewhere(const Job *job);
/* The host has waited for all that a clock follows; or for a context's work, or all if that is NULL, up to a number. */
void pending_retire(const Clock *clock);
void pending_retire_up_to(const Context *context, uint64_t sequence);
/* No work is unfinished, and the next will have a higher number. */
void pending_idle(uint64_t sequence);
/* The process ends without waiting. */
void pending_abandon(void);

/* Visits each piece of pending work that has touched an object, until the visitor returns true. */
bool pending_visit(const Object *object, bool (*visit)(void *self, const Pending *pending, const Footprint *footprint),
                   void *self);
/* Adds the places of a piece of work: the kernel's line, and the call that queued it. */
void draft_pending(Draft *draft, const Pending *pending, const Run *run, const char *role);
/* As in "kernel" or "copy". */
const char *pending_noun(const Pending *pending);
