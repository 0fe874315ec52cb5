#include "runtime/costs.h"

#include <math.h>

#include "runtime/runtime.h"

typedef struct Tariff {
    double fixed_ns, gbs;
} Tariff;

/* What a calibration does not hold, as measured on an H100. */
static const Tariff FAULTS_TO_DEVICE = {25000, 7.8}, FAULTS_TO_HOST = {20000, 4.4};
static const struct {
    Tariff map, unmap;
} PAGES[] = {
    [PAGES_DEVICE] = {{57000, 850}, {39000, 1500}},
    [PAGES_MANAGED] = {{28000, 1500}, {18000, 4500}},
    [PAGES_PINNED] = {{57000, 2.8}, {39000, 10}},
    [PAGES_REGISTERED] = {{65000, 19}, {37000, 55}},
};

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

static uint64_t cost_by(Tariff tariff, uint64_t bytes)
{
    return whole(tariff.fixed_ns + (double)bytes / tariff.gbs);
}

uint64_t cost_of_faults(Direction direction, uint64_t bytes)
{
    Tariff tariff = direction == DIRECTION_TO_HOST ? FAULTS_TO_HOST : FAULTS_TO_DEVICE;
    tariff.gbs = fmin(tariff.gbs, link_gbs(direction, MEMORY_PINNED));
    return cost_by(tariff, bytes);
}

uint64_t cost_of_mapping(PageKind kind, uint64_t bytes)
{
    return cost_by(PAGES[kind].map, bytes);
}

uint64_t cost_of_unmapping(PageKind kind, uint64_t bytes)
{
    return cost_by(PAGES[kind].unmap, bytes);
}
