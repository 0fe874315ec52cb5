/* What calls, copies and migrations take in modelled time. docs/timeline.md lists the figures. */
#pragma once

#include "record/events.h"

/* The host's time in a call that does little. */
enum { PLAIN_CALL_NS = 500, ORDERING_CALL_NS = 1000, ALLOCATING_CALL_NS = 2000 };
/* What a kernel's first fault takes, beyond cost_of_faults. */
enum { FIRST_FAULT_NS = 200000 };

/* The host's time to queue a kernel, a copy, a fill or a graph. */
uint64_t cost_of_queuing(void);
/* From when work in a stream could start until it does. */
uint64_t cost_of_dispatch(void);
/* From the end of work until a thread that waits for it goes on. */
uint64_t cost_of_waking(void);

uint64_t cost_of_copy(Direction direction, MemoryKind memory, uint64_t bytes);
uint64_t cost_of_fill(uint64_t bytes);
/* Of managed pages that move because they were touched, and not because they were asked for. */
uint64_t cost_of_faults(Direction direction, uint64_t bytes);

typedef enum PageKind { PAGES_DEVICE, PAGES_MANAGED, PAGES_PINNED, PAGES_REGISTERED } PageKind;

/* The host's time to get memory from the system, or to give it back. */
uint64_t cost_of_mapping(PageKind kind, uint64_t bytes);
uint64_t cost_of_unmapping(PageKind kind, uint64_t bytes);
