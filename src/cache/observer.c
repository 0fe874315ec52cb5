#include "cache/observer.h"

enum {
    /* A warp issues a batch of loads before it waits for any, so within one no line is lost. */
    L1_MOMENT_INSNS = 32,
    L2_MOMENT_INSNS = 64,
    L2_MOMENTS_PER_DOUBLING = 64, /* late in a long block moments get longer, which bounds their number */
    FOOTPRINT_EFFORT = 1 << 29,
    REUSE_EFFORT = 1 << 27,
};

static uint32_t limit_for(uint32_t halvings)
{
    return halvings < HASH_BITS ? UINT32_MAX >> halvings : 0;
}

static void set_limits(CacheObserver *observer)
{
    observer->l2_limit = limit_for(MIN_OF(observer->lines.level, observer->l2.level));
    observer->l1_limit = limit_for(l1_line_halvings(observer->launch, observer->l1.level));
}

CacheObserver *observer_create(const CacheLaunch *launch)
{
    CacheObserver *observer = alloc_zeroed(1, sizeof *observer);
    observer->launch = launch;
    observer->lines.effort = FOOTPRINT_EFFORT;
    observer->l2.effort = observer->l1.effort = REUSE_EFFORT;
    for (uint32_t zeros = 0, depth = 0; zeros <= HASH_BITS; zeros++) {
        while (depth < DEEPEST && l1_line_halvings(launch, depth + 1) <= zeros)
            depth++;
        observer->l1_depths[zeros] = (uint8_t)depth;
    }
    set_limits(observer);
    return observer;
}

void observer_destroy(CacheObserver *observer)
{
    if (!observer)
        return;
    sample_free(&observer->lines);
    sample_free(&observer->l2);
    sample_free(&observer->l1);
    requests_free(&observer->requests);
    free(observer);
}

/* Moments sort by multiprocessor, and then by time. */
static uint64_t moment_of(uint32_t sm, const CacheAccess *access, uint64_t step)
{
    const uint64_t wave = MIN_OF(access->seat->wave, (1u << MOMENT_WAVE_BITS) - 1);
    return ((uint64_t)sm << MOMENT_WAVE_BITS | wave) << MOMENT_STEP_BITS |
           MIN_OF(step, UINT32_MAX >> TURN_BITS) << TURN_BITS | access->turn;
}

static uint64_t l2_step(uint64_t issued)
{
    const uint64_t step = issued / L2_MOMENT_INSNS, excess = step / (2 * L2_MOMENTS_PER_DOUBLING);
    const int coarser = excess ? 64 - __builtin_clzll(excess) : 0;
    return step >> coarser << coarser;
}

/* Returns whether the sample's level rose. */
static bool add_touch(uint32_t serial, Sample *sample, TouchKey key, uint32_t depth, const CacheAccess *access,
                      uint32_t sectors)
{
    const Stamp stamp = stamp_of(access->seat->wave, access->issued, access->insn, access->use == GLOBAL_STORE);
    Touch *touch = sample_touch(sample, key, depth, serial);
    EACH_LANE (sector, sectors) {
        touch->first[sector] = MIN_OF(touch->first[sector], stamp);
        touch->readers[sector] |= access->use == GLOBAL_LOAD ? access->seat->reader : 0;
    }
    touch->written |= access->use == GLOBAL_LOAD ? 0 : (uint8_t)sectors;
    return sample_thin(sample);
}

void observer_touch(CacheObserver *observer, const CacheAccess *access, uint64_t line, uint32_t sectors)
{
    const BlockSeat *seat = access->seat;
    const uint32_t hash = line_hash(line), zeros = hash ? (uint32_t)__builtin_clz(hash) : HASH_BITS;
    const uint32_t l1_depth = MIN_OF(seat->depth, observer->l1_depths[zeros]);
    bool thinned = false;
    if (zeros >= observer->lines.level)
        thinned |= add_touch(observer->accesses, &observer->lines, (TouchKey){line, 0}, zeros, access, sectors);
    if (zeros >= observer->l2.level)
        thinned |= add_touch(observer->accesses, &observer->l2,
                             (TouchKey){line, moment_of(0, access, l2_step(access->issued))}, zeros, access, sectors);
    if (l1_depth >= observer->l1.level && access->use != GLOBAL_ATOMIC)
        thinned |= add_touch(observer->accesses, &observer->l1,
                             (TouchKey){line, moment_of(seat->sm, access, access->issued / L1_MOMENT_INSNS)}, l1_depth,
                             access, sectors);
    if (thinned)
        set_limits(observer);
}

void observer_merge(CacheObserver *sum, const CacheObserver *part)
{
    sample_merge(&sum->lines, &part->lines);
    sample_merge(&sum->l2, &part->l2);
    sample_merge(&sum->l1, &part->l1);
    set_limits(sum);
    for (size_t depth = 0; depth <= DEEPEST; depth++)
        sum->loaded_sectors[depth] += part->loaded_sectors[depth];
    requests_merge(&sum->requests, &part->requests);
}
