#include "cache/observer.h"

#include "record/access.h"

enum {
    /* A warp issues a batch of loads before it waits for any, so within one no line is lost. */
    L1_MOMENT_INSNS = 32,
    L2_MOMENT_INSNS = 128,
    L2_MOMENTS_PER_DOUBLING = 64, /* late in a long block moments get longer, which bounds their number */
    FOOTPRINT_EFFORT = 1 << 29,
    REUSE_EFFORT = 1 << 27,
    MOMENT_STEP_BITS = 32,
    MOMENT_WAVE_BITS = 20,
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
    map_free(&observer->shape_positions);
    VEC_FREE(observer->shapes);
    free(observer->atomic_requests);
    free(observer);
}

/* Moments sort by multiprocessor, and then by time. */
static uint64_t moment_of(uint32_t sm, uint64_t wave, uint64_t step)
{
    return ((uint64_t)sm << MOMENT_WAVE_BITS | MIN_OF(wave, (1u << MOMENT_WAVE_BITS) - 1)) << MOMENT_STEP_BITS |
           MIN_OF(step, UINT32_MAX);
}

static uint64_t l2_step(uint64_t issued)
{
    const uint64_t step = issued / L2_MOMENT_INSNS, excess = step / (2 * L2_MOMENTS_PER_DOUBLING);
    const int coarser = excess ? 64 - __builtin_clzll(excess) : 0;
    return step >> coarser << coarser;
}

/* Returns whether the sample's level rose. */
static bool add_touch(Sample *sample, TouchKey key, uint32_t depth, const CacheAccess *access, uint32_t sectors)
{
    const Stamp stamp = stamp_of(access->seat->wave, access->issued, access->insn, access->use == GLOBAL_STORE);
    Touch *touch = sample_touch(sample, key, depth);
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
        thinned |= add_touch(&observer->lines, (TouchKey){line, 0}, zeros, access, sectors);
    if (zeros >= observer->l2.level)
        thinned |= add_touch(&observer->l2, (TouchKey){line, moment_of(0, seat->wave, l2_step(access->issued))}, zeros,
                             access, sectors);
    if (l1_depth >= observer->l1.level && access->use != GLOBAL_ATOMIC)
        thinned |= add_touch(&observer->l1,
                             (TouchKey){line, moment_of(seat->sm, seat->wave, access->issued / L1_MOMENT_INSNS)},
                             l1_depth, access, sectors);
    if (thinned)
        set_limits(observer);
}

/* The lanes whose place lies in the same unit of memory as that of the first. */
static LaneMask lanes_like_first(const uint64_t places[WARP_LANES], LaneMask lanes, uint64_t unit)
{
    const uint64_t first = places[__builtin_ctz(lanes)];
    LaneMask like = 0;
    EACH_LANE (lane, lanes)
        like |= (LaneMask)((places[lane] ^ first) < unit) << lane;
    return like;
}

static void add_shapes(CacheObserver *observer, uint32_t insn, RequestShapes added)
{
    uint64_t *position = map_entry(&observer->shape_positions, &insn, sizeof insn);
    if (!*position) {
        VEC_PUSH(observer->shapes, (struct InsnShapes){.insn = insn});
        *position = observer->shapes.count;
    }
    RequestShapes *sum = &observer->shapes.items[*position - 1].sum;
    sum->requests += added.requests;
    sum->sectors += added.sectors;
    sum->lines += added.lines;
    sum->turns += added.turns;
    sum->texel_sectors += added.texel_sectors;
}

static uint64_t turns_of(const PtxInsn *insn, const uint64_t places[WARP_LANES], LaneMask lanes)
{
    const bool is_constant = insn->spaces[0] == PTX_CONST;
    if (!is_constant && global_use_of(insn) != GLOBAL_ATOMIC)
        return 0;
    uint32_t addresses = 0, most = 0;
    for (LaneMask like; lanes; lanes &= ~like, addresses++) {
        like = lanes_like_first(places, lanes, 1);
        most = MAX_OF(most, lane_count(like));
    }
    return is_constant ? addresses : most;
}

void observer_shape(CacheObserver *observer, const CacheAccess *access, const uint64_t places[WARP_LANES],
                    LaneMask lanes)
{
    RequestShapes shape = {.requests = 1,
                           .turns = turns_of(&observer->launch->module->insns[access->insn], places, lanes)};
    for (LaneMask like; lanes; lanes &= ~like, shape.lines++) {
        like = lanes_like_first(places, lanes, LINE_BYTES);
        uint32_t sectors = 0;
        EACH_LANE (lane, like)
            sectors |= 1u << places[lane] / SECTOR_BYTES % LINE_SECTORS;
        shape.sectors += lane_count(sectors);
    }
    add_shapes(observer, access->insn, shape);
}

void observer_texels(CacheObserver *observer, const CacheAccess *access, uint32_t sectors)
{
    add_shapes(observer, access->insn, (RequestShapes){.texel_sectors = sectors});
}

const RequestShapes *observed_shapes(const CacheObserver *observer, uint32_t insn)
{
    const uint64_t *position = map_find(&observer->shape_positions, &insn, sizeof insn);
    return position ? &observer->shapes.items[*position - 1].sum : NULL;
}

static uint64_t *atomic_counters(CacheObserver *observer)
{
    if (!observer->atomic_requests)
        observer->atomic_requests = alloc_zeroed(ATOMIC_COUNTERS, sizeof *observer->atomic_requests);
    return observer->atomic_requests;
}

void observer_atomic(CacheObserver *observer, const uint64_t places[WARP_LANES], LaneMask lanes)
{
    uint64_t *counters = atomic_counters(observer), counted[ATOMIC_COUNTERS / 64] = {0};
    EACH_LANE (lane, lanes) {
        const uint32_t counter = (uint32_t)((uint64_t)line_hash(places[lane] / LINE_BYTES) * ATOMIC_COUNTERS >> 32);
        counters[counter] += ~counted[counter / 64] >> counter % 64 & 1;
        counted[counter / 64] |= UINT64_C(1) << counter % 64;
    }
}

uint64_t observed_hottest_atomics(const CacheObserver *observer)
{
    if (!observer->atomic_requests)
        return 0;
    uint64_t most = 0, least = UINT64_MAX;
    for (size_t i = 0; i < ATOMIC_COUNTERS; i++) {
        most = MAX_OF(most, observer->atomic_requests[i]);
        least = MIN_OF(least, observer->atomic_requests[i]);
    }
    return MAX_OF(most - least, 1u);
}

void observer_merge(CacheObserver *sum, const CacheObserver *part)
{
    sample_merge(&sum->lines, &part->lines);
    sample_merge(&sum->l2, &part->l2);
    sample_merge(&sum->l1, &part->l1);
    set_limits(sum);
    for (size_t depth = 0; depth <= DEEPEST; depth++)
        sum->loaded_sectors[depth] += part->loaded_sectors[depth];
    VEC_EACH (shapes, part->shapes)
        add_shapes(sum, shapes->insn, shapes->sum);
    for (size_t i = 0; part->atomic_requests && i < ATOMIC_COUNTERS; i++)
        atomic_counters(sum)[i] += part->atomic_requests[i];
}
