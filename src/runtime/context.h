/* Contexts: the owners of streams, memory and loaded modules, and the scope of a fault. */
#pragma once

#include "runtime/check/pending.h"
#include "runtime/runtime.h"

enum { LIMIT_COUNT = cudaLimitPersistingL2CacheSize + 1 };

/* Never freed, since threads may still name it. */
struct CUctx_st {
    Gpu *gpu;
    uint64_t id; /* new at each activation */
    bool active;
    cudaError_t fault; /* sticky: every later call returns it */
    unsigned flags;
    unsigned retains; /* of a primary context, by the driver API */
    bool held_by_runtime;
    size_t limits[LIMIT_COUNT];
    enum cudaFuncCache cache_config;
    Stream *legacy;
    VEC(Stream *) streams;
    Moment end, blocking_end; /* of its finished work, and of that which the legacy stream waits for */
    Clock blocking_clock;     /* the checker's, of the latter */
};

/* An inactive context. */
Context *context_create(Gpu *gpu);
void context_activate(Context *context);
/* Finishes its work, releases all that it owns, and leaves it inactive. */
void context_reset(Context *context);
/* Makes sure that the caller has an active context, and returns its fault. The runtime API, unlike the driver's,
 * takes the first GPU if the thread has chosen none. */
cudaError_t context_enter(void);
/* The thread's context, or the one that the runtime API would take. It may be inactive. */
Context *context_current(void);
cudaError_t context_synchronize(Context *context);
