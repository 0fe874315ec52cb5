/* The place from which the program made the call in progress, cheaply enough to ask at every launch. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "record/events.h"

/* The stacks that one log has been told of. A zeroed one is empty, and threads may share it. */
typedef struct SiteCache {
    pthread_mutex_t lock;
    Map lists; /* of the stacks whose innermost frames lie at one address */
    size_t stacks;
} SiteCache;

/* The id, in `log`, of the calling thread's stack. The first call from a stack unwinds it and may take the loader's
 * lock. Later ones only compare its return addresses. */
uint32_t site_of_caller(SiteCache *cache, LogWriter *log);
