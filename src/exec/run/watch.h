/* Shows a launch's global accesses to the cache model. vector/watch.c does it for those that have a plan. */
#pragma once

#include "cache/observer.h"
#include "exec/run/atomic.h"
#include "exec/run/request.h"

enum { WATCHED_RANGES = 64 };

typedef struct WatchedRange {
    uint64_t low;   /* the range's */
    uint64_t shift; /* see memory_place_shift */
    bool is_device_memory;
} WatchedRange;

/* One worker's. */
typedef struct Watch {
    CacheObserver *observer;
    ExecMemory *memory;
    WatchedRange ranges[WATCHED_RANGES]; /* the latest, by a hash of their start */
} Watch;

/* Asks the launch's stream whether to watch it. */
void watch_begin(Launch *launch);
Watch *watch_create(const Launch *launch);
/* Once the counts are collected: adds the caches' to them, and frees the workers' watches. */
void watch_finish(Launch *launch);

static inline const WatchedRange *watched_range(Watch *watch, AddressRange range)
{
    WatchedRange *known = &watch->ranges[(range.low * UINT64_C(0x9e3779b97f4a7c15) >> 32) % WATCHED_RANGES];
    if (known->low != range.low) {
        known->low = range.low;
        known->is_device_memory = memory_place_shift(watch->memory, range.low, &known->shift);
    }
    return known;
}

static inline GlobalUse watched_use(const Op *op, bool stores)
{
    return op->access.atomic ? GLOBAL_ATOMIC : stores ? GLOBAL_STORE : GLOBAL_LOAD;
}

static inline CacheAccess watched_access(const Gang *gang, const Op *op, GlobalUse use)
{
    return (CacheAccess){.seat = &gang->block->seat,
                         .issued = gang->issued,
                         .insn = op->insn->index,
                         .use = use,
                         .uniform = !op->operands[OPERAND_ADDRESS].stride};
}

void watch_request(Gang *gang, const Request *request, const Resolved *resolved);
void watch_texels(Gang *gang, const Op *op, LaneMask lanes, const uint8_t *const texels[WARP_LANES]);
/* For an access that is, or may be, to local memory. */
void watch_local(const Gang *gang, const Op *op);
