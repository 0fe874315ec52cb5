#include "device/occupancy.h"

#include "base/alloc.h"
#include "base/warp.h"

enum { REGISTER_UNIT = 256 /* per warp */, SCHEDULERS = 4 };

static uint32_t warps_of(uint32_t threads)
{
    return threads / WARP_LANES + (threads % WARP_LANES != 0);
}

static uint32_t allowed_by_warps(const Device *device, uint32_t threads)
{
    return threads > DEVICE_THREADS_PER_BLOCK ? 0 : device->max_threads_per_sm / WARP_LANES / warps_of(threads);
}

/* Each scheduler has its own share of the registers, and a warp must fit in one. A P100 has two schedulers,
 * but launches only what would fit on four. */
static uint32_t allowed_by_registers(const Device *device, uint32_t threads, uint32_t registers)
{
    if (!registers)
        return UINT32_MAX;
    if (registers > (device->sm >= 70 ? 256u : 255u))
        return 0;
    const uint32_t warps = warps_of(threads), per_warp = ROUND_UP(registers * WARP_LANES, REGISTER_UNIT);
    if ((uint64_t)per_warp * ROUND_UP(warps, SCHEDULERS) > DEVICE_REGISTERS_PER_BLOCK)
        return 0;
    const uint32_t schedulers = device->sm == 60 ? 2 : SCHEDULERS;
    return device->registers_per_sm / schedulers / per_warp * schedulers / warps;
}

static uint32_t allowed_by_shared(const Device *device, uint32_t shared_bytes)
{
    if (shared_bytes > device->max_shared_per_block)
        return 0;
    const uint32_t unit = device->sm >= 80 ? 128 : 256;
    const uint32_t per_block = ROUND_UP(shared_bytes + device->reserved_shared_per_block, unit);
    return per_block ? device->shared_per_sm / per_block : UINT32_MAX;
}

uint32_t occupancy_allowed(const Device *device, OccupancyLimit limit, uint32_t threads, uint32_t registers,
                           uint32_t shared_bytes)
{
    if (!threads)
        return 0;
    switch (limit) {
    case LIMIT_WARPS: return allowed_by_warps(device, threads);
    case LIMIT_REGISTERS: return allowed_by_registers(device, threads, registers);
    case LIMIT_SHARED: return allowed_by_shared(device, shared_bytes);
    default: return device->max_blocks_per_sm;
    }
}

/* Of limits that tie, the first is named. */
Occupancy occupancy_of(const Device *device, uint32_t threads, uint32_t registers, uint32_t shared_bytes)
{
    Occupancy occupancy = {.blocks_per_sm = UINT32_MAX};
    for (OccupancyLimit limit = LIMIT_WARPS; limit <= LIMIT_BLOCKS; limit++) {
        const uint32_t allowed = occupancy_allowed(device, limit, threads, registers, shared_bytes);
        if (allowed < occupancy.blocks_per_sm)
            occupancy = (Occupancy){.blocks_per_sm = allowed, .limit = limit};
    }
    occupancy.theoretical =
        (double)(occupancy.blocks_per_sm * warps_of(threads) * WARP_LANES) / device->max_threads_per_sm;
    return occupancy;
}

const char *occupancy_limit_name(OccupancyLimit limit)
{
    static const char *const names[] = {
        [LIMIT_WARPS] = "warps", [LIMIT_REGISTERS] = "registers", [LIMIT_SHARED] = "shared", [LIMIT_BLOCKS] = "blocks"};
    return (size_t)limit < COUNT_OF(names) ? names[limit] : "unknown";
}

static Occupancy occupancy_with(const Device *device, BlockNeeds needs, OccupancyAxis axis, uint32_t value)
{
    needs.of[axis] = value;
    return occupancy_of(device, needs.of[AXIS_THREADS], needs.of[AXIS_REGISTERS], needs.of[AXIS_SHARED]);
}

OccupancyCurve occupancy_curve(const Device *device, BlockNeeds needs, OccupancyAxis axis)
{
    const struct {
        uint32_t first, step, last;
    } ranges[AXIS_COUNT] = {
        [AXIS_THREADS] = {WARP_LANES, WARP_LANES, DEVICE_THREADS_PER_BLOCK},
        [AXIS_REGISTERS] = {1, 1, OCCUPANCY_MOST_REGISTERS},
        [AXIS_SHARED] = {0, 128, device->max_shared_per_block},
    };
    const uint32_t step = ranges[axis].step, last = ranges[axis].last;
    OccupancyCurve curve = {0};
    for (uint32_t value = ranges[axis].first; value <= last && curve.count < OCCUPANCY_MOST_POINTS; value += step) {
        const Occupancy here = occupancy_with(device, needs, axis, value);
        if (axis == AXIS_THREADS || value == last ||
            here.blocks_per_sm != occupancy_with(device, needs, axis, value + step).blocks_per_sm)
            curve.points[curve.count++] = (OccupancyPoint){value, here.theoretical};
    }
    return curve;
}

OccupancyPoint occupancy_best_block(const Device *device, uint32_t registers, uint32_t shared_bytes)
{
    OccupancyPoint best = {0};
    for (uint32_t threads = DEVICE_THREADS_PER_BLOCK; threads; threads -= WARP_LANES) {
        const double theoretical = occupancy_of(device, threads, registers, shared_bytes).theoretical;
        if (theoretical > best.theoretical)
            best = (OccupancyPoint){threads, theoretical};
    }
    return best;
}
