/* Collects what one host thread's blocks do to global memory, for simulate.h to replay. */
#pragma once

#include "cache/requests.h"

enum { HASH_BITS = 32 };

typedef struct CacheObserver {
    uint32_t l2_limit, l1_limit;          /* the greatest hash of a line that the samples take */
    uint32_t accesses;                    /* so far, modulo 2^32 */
    uint64_t loaded_sectors[DEEPEST + 1]; /* by the depth of the block */
    Sample lines;                         /* a touch per line: the footprint */
    Sample l2;                            /* a touch per line and moment */
    Sample l1;                            /* a touch per line, multiprocessor and shorter moment */
    uint8_t l1_depths[HASH_BITS + 1];     /* of a line, by the leading zeros of its hash */
    const CacheLaunch *launch;
    Requests requests;
} CacheObserver;

/* The launch must outlive it. */
CacheObserver *observer_create(const CacheLaunch *launch);
/* Takes NULL. */
void observer_destroy(CacheObserver *observer);
/* Afterwards `sum` is as if it had seen both's accesses. */
void observer_merge(CacheObserver *sum, const CacheObserver *part);

/* For every access, with about as many sectors as its requests have. */
static inline void observer_count(CacheObserver *observer, const CacheAccess *access, uint32_t sectors)
{
    observer->loaded_sectors[access->seat->depth] += access->use == GLOBAL_LOAD ? sectors : 0;
}

/* Begins an access, and returns the greatest line_hash that is worth an observer_touch. */
static inline uint32_t observer_begin(CacheObserver *observer, const CacheAccess *access)
{
    observer->accesses++;
    return MAX_OF(observer->l2_limit, access->seat->depth >= observer->l1.level ? observer->l1_limit : 0);
}

/* `sectors` has a bit for each that the access touches. It may show a line in several parts, or several times. */
void observer_touch(CacheObserver *observer, const CacheAccess *access, uint64_t line, uint32_t sectors);

/* A moment holds, from the top: the multiprocessor (only for L1), the wave, a step of instructions, and the turn. */
enum { MOMENT_WAVE_BITS = 20, MOMENT_STEP_BITS = 32 };

static inline uint32_t touch_sm(const Touch *touch)
{
    return (uint32_t)(touch->key.moment >> (MOMENT_WAVE_BITS + MOMENT_STEP_BITS));
}

static inline bool touch_is_scattered(const Touch *touch)
{
    return touch->key.moment % (1u << TURN_BITS) != 0;
}
