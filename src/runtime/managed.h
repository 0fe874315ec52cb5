/* Where the pages of managed memory would be, and what moving them would take.
 *
 * The memory is a shared mapping, so its entries in the page table can be dropped without losing its contents. Those
 * that are back later show what a kernel or the host has touched since, with no signal and no effect on the program. */
#pragma once

#include "runtime/task.h"

/* Starts to track fresh, zeroed pages, and stops. False if the system has no room. */
bool managed_add(char *base, size_t size);
void managed_remove(const char *base);
/* An allocation in tracked pages begins, or ends. */
void managed_allocated(const char *base, size_t size);
void managed_freed(const char *base, size_t size);
void managed_advise(const char *base, size_t size, enum cudaMemoryAdvise advice, bool of_host);

/* These surround work on a GPU that may touch managed memory. What the host and then the work have touched is moved
 * before the work, and each returns when the work can start. */
Moment managed_begin_work(const Job *job, Moment earliest);
Moment managed_end_work(const Job *job, Moment earliest);
/* Returns its end. */
Moment managed_prefetch(const Prefetch *prefetch, const Job *job, Moment earliest);

/* The host has seen work end, and may now touch what that has moved. */
void managed_expose(void);
/* Moves what the host has touched, on the caller's clock. */
void managed_settle(void);
