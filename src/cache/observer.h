/* Collects what one host thread's blocks do to global memory, for simulate.h to replay. */
#pragma once

#include "base/map.h"
#include "cache/launch.h"
#include "record/totals.h"

enum { HASH_BITS = 32, ATOMIC_COUNTERS = 1024 };

/* Sums over some of an instruction's requests. `lines` and `turns` are those of CacheRow. */
typedef struct RequestShapes {
    uint64_t requests, sectors, lines, turns;
    uint64_t texel_sectors; /* over all of them */
} RequestShapes;

typedef struct CacheObserver {
    uint32_t l2_limit, l1_limit;          /* the greatest hash of a line that the samples take */
    uint64_t loaded_sectors[DEEPEST + 1]; /* by the depth of the block */
    Sample lines;                         /* a touch per line: the footprint */
    Sample l2;                            /* a touch per line and moment */
    Sample l1;                            /* a touch per line, multiprocessor and shorter moment */
    uint8_t l1_depths[HASH_BITS + 1];     /* of a line, by the leading zeros of its hash */
    const CacheLaunch *launch;
    Map shape_positions; /* by instruction: its position in `shapes`, plus 1 */
    VEC(struct InsnShapes {
        uint32_t insn;
        RequestShapes sum;
    })
    shapes;
    uint64_t *atomic_requests; /* ATOMIC_COUNTERS of them, by the hash of the line; or NULL */
} CacheObserver;

/* One instruction's requests, by the warps that run it together. */
typedef struct CacheAccess {
    const BlockSeat *seat;
    uint64_t issued; /* instructions of those warps so far */
    uint32_t insn;
    GlobalUse use;
} CacheAccess;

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

/* The greatest line_hash that is worth an observer_touch. */
static inline uint32_t observer_limit(const CacheObserver *observer, const CacheAccess *access)
{
    return MAX_OF(observer->l2_limit, access->seat->depth >= observer->l1.level ? observer->l1_limit : 0);
}

/* `sectors` has a bit for each that the access touches. */
void observer_touch(CacheObserver *observer, const CacheAccess *access, uint64_t line, uint32_t sectors);

/* Whether this access is among the few whose requests should go to observer_shape. */
static inline bool observer_wants_shape(const CacheAccess *access)
{
    enum { EARLY_INSNS = 2048, LATER_ONE_IN = 16 };
    const uint32_t hash = ((uint32_t)access->issued + access->insn) * LINE_HASH_STEP;
    return access->seat->depth == DEEPEST &&
           ((!access->seat->wave && access->issued < EARLY_INSNS) || hash < UINT32_MAX / LATER_ONE_IN);
}

/* Each takes the places of one warp's request; those of the lanes that are left out do not matter.
 * observer_atomic is for every atomic request. */
void observer_shape(CacheObserver *observer, const CacheAccess *access, const uint64_t places[WARP_LANES],
                    LaneMask lanes);
void observer_atomic(CacheObserver *observer, const uint64_t places[WARP_LANES], LaneMask lanes);

/* For every request of a texture or surface instruction, which the engine's counts leave out. */
void observer_texels(CacheObserver *observer, const CacheAccess *access, uint32_t sectors);

/* NULL if none of the instruction's requests went to observer_shape or observer_texels. */
const RequestShapes *observed_shapes(const CacheObserver *observer, uint32_t insn);
/* The requests to the line that had most, less what other lines add to its counter. */
uint64_t observed_hottest_atomics(const CacheObserver *observer);

/* The multiprocessor of a touch in the L1 sample. */
static inline uint32_t touch_sm(const Touch *touch)
{
    enum { SM_SHIFT = 52 };
    return (uint32_t)(touch->key.moment >> SM_SHIFT);
}
