/* What surrounds every call of the program: its place on the thread's clock, and its event in the log. */
#pragma once

#include "runtime/task.h"

/* The gate calls these two without the lock, for all but the calls that need none. `result` is a cudaError_t unless
 * the entry is NEEDS_RAW. */
void call_begin(const Entry *entry, const void *return_address);
void call_end(Word result);

/* Moves the thread's clock on by what the call in progress costs by itself, and by any more. */
void call_charge(void);
void call_spend(uint64_t ns);
/* Says what the call in progress allocates or frees. */
void call_concerns_memory(MemoryKind memory, const void *address, size_t bytes);
/* For work that the call in progress queues. */
Origin call_origin(void);

/* An event of the calling thread that starts now, with all else unknown. */
LogEvent caller_event(EventKind kind);

/* A forked child has a log of its own, in which no name or site is known yet. */
void calls_forget_log(void);
