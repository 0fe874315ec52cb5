#include "runtime/costs.h"

#include <math.h>

#include "runtime/runtime.h"

/* What a calibration does not hold. */
static const double FAULT_NS = 25000, FAULT_TO_DEVICE_GBS = 8, FAULT_TO_HOST_GBS = 5;
static const double MAP_NS = 100000, UNMAP_NS = 100000, PIN_GBS = 4, UNPIN_GBS = 10;

static const Ceilings *const ceilings = &runtime.target.ceilings;

static uint64_t whole(double ns)
{
    return ns > 0 ? (uint64_t)(ns + 0.5) : 0;
}

uint64_t cost_of_queuing(void)
{
    return whole(ceilings->launch_call_ns);
}

uint64_t cost_of_dispatch(void)
{
    return whole(ceilings->launch_ns - ceilings->kernel_ns);
}

uint64_t cost_of_waking(void)
{
    return whole(ceilings->launch_wait_ns - ceilings->launch_call_ns - ceilings->launch_ns);
}

static double link_gbs(Direction direction, MemoryKind memory)
{
    if (memory == MEMORY_PAGEABLE || direction == DIRECTION_IN_HOST)
        return direction == DIRECTION_TO_HOST ? ceilings->pageable_to_host_gbs : ceilings->pageable_to_device_gbs;
    return direction == DIRECTION_TO_HOST ? ceilings->pinned_to_host_gbs : ceilings->pinned_to_device_gbs;
}

uint64_t cost_of_copy(Direction direction, MemoryKind memory, uint64_t bytes)
{
    if (direction == DIRECTION_IN_DEVICE)
        return whole(ceilings->kernel_ns + 2 * (double)bytes / ceilings->dram_copy_gbs);
    const double least_ns = fmax(ceilings->pinned_copy_ns - (double)cost_of_dispatch(), ceilings->kernel_ns);
    return whole(least_ns + (double)bytes / link_gbs(direction, memory));
}

uint64_t cost_of_fill(uint64_t bytes)
{
    return whole(ceilings->kernel_ns + (double)bytes / ceilings->dram_write_gbs);
}

uint64_t cost_of_faults(Direction direction, uint64_t bytes)
{
    const double gbs = direction == DIRECTION_TO_HOST ? FAULT_TO_HOST_GBS : FAULT_TO_DEVICE_GBS;
    return whole(FAULT_NS + (double)bytes / fmin(gbs, link_gbs(direction, MEMORY_PINNED)));
}

uint64_t cost_of_mapping(MemoryKind memory, uint64_t bytes)
{
    return whole(MAP_NS + (memory == MEMORY_PINNED ? (double)bytes / PIN_GBS : 0));
}

uint64_t cost_of_unmapping(MemoryKind memory, uint64_t bytes)
{
    return whole(UNMAP_NS + (memory == MEMORY_PINNED ? (double)bytes / UNPIN_GBS : 0));
}
