/* The cache model's memory of one stream: what its work has left in L2, and what its kernels did when last followed.
 * It is per stream because only there is the order of work the same in every run. One thread uses it at a time. */
#pragma once

#include <stdbool.h>

#include "record/counts.h"

typedef struct CacheStream CacheStream;
struct CacheLaunch;
struct CacheObserver;

CacheStream *cache_stream_create(void);
void cache_stream_destroy(CacheStream *stream);
/* Takes over what is in L2 after a stream that this one waits for, if that has done anything since the last call. */
void cache_stream_follow(CacheStream *stream, const CacheStream *leader);
/* A copy or a fill. */
void cache_stream_transfer(CacheStream *stream, uint64_t place, uint64_t bytes);

/* Whether a launch should be observed. A kernel's first always is, and later ones as far as they can be afforded. */
bool cache_stream_wants(const CacheStream *stream, const struct CacheLaunch *launch);
/* Fills in counts->cache from the launch's rows and its observer, which it uses up. Without one, it scales an earlier
 * launch. */
void cache_stream_finish(CacheStream *stream, const struct CacheLaunch *launch, struct CacheObserver *observer,
                         CountSet *counts);
