/* Findings about the program's calls and allocations. Without `lanewise check`, these do nothing. */
#pragma once

#include "check/object.h"
#include "runtime/memory.h"

/* Of the call in progress. */
Trace check_call_trace(void);
/* Reports its error, unless that is harmless or one of the next four has said more. */
void check_call_end(cudaError_t error);
/* Gives the cause of the error that it is about to return. `kernel` is the symbol of one that it launches, or NULL. */
void check_failure(const char *kernel, const char *cause);
/* It copies or fills these bytes. */
void check_copied_range(const void *address, size_t size);
/* It cannot free this pointer. */
void check_failed_free(const void *pointer);

/* What the checker is to know of an allocation that the call in progress makes. It lacks only a place. */
Object check_describe(const Allocation *allocation);
/* `moment` is as in "at exit". */
void check_leak(const Object *object, const char *moment);
void check_at_exit(void);
