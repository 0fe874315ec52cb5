#include "model/stalls.h"

#include <math.h>

void stalls_add_barriers(Stalls *waits, const Course *course)
{
    const Setting *setting = &course->setting;
    const double warps = (double)setting->work->shape.blocks * setting->block_warps;
    VEC_EACH (part, setting->work->kernel->parts) {
        double lag = 0;
        for (uint32_t index = 0; index < part->outline.stretch_count; index++) {
            const Leg *leg = &course->legs[part->first_stretch + index];
            const uint32_t last = part->outline.stretches[index].end - 1;
            lag += (leg->runs[RUNNER_SLOWEST_IN_BLOCK] - leg->runs[RUNNER_MEAN_WARP]) * leg->clocks;
            if (leg->visits > 0 && part->outline.sites[last].kind == SITE_BARRIER) {
                waits[part->first_site + last].share[STALL_BARRIER] += fmax(lag, 0) * warps;
                lag = 0;
            }
        }
    }
}

/* Queues grow steeply with load, so nearly all of the waiting is for the busiest resources. */
static Demand waiting_per_clock(const Setting *setting, const Demand *total, double clocks)
{
    const double busy = fmin((double)setting->work->shape.blocks, setting->multiprocessors);
    Demand weights;
    double sum = 0;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const double load = total->clocks[resource] / (resource < RESOURCE_FIRST_OF_GPU ? fmax(busy, 1) : 1);
        sum += weights.clocks[resource] = load * load * load;
    }
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (weights.clocks[resource] > 0)
            weights.clocks[resource] *= clocks / sum / total->clocks[resource];
    return weights;
}

void stalls_add_queues(Stalls *waits, const Course *course, const Demand *total, double clocks)
{
    const Demand waiting = waiting_per_clock(&course->setting, total, clocks);
    VEC_EACH (part, course->setting.work->kernel->parts)
        for (uint32_t index = 0; index < part->outline.stretch_count; index++) {
            const Stretch *stretch = &part->outline.stretches[index];
            const Leg *leg = &course->legs[part->first_stretch + index];
            for (uint32_t at = stretch->begin; at < stretch->end && leg->visits > 0; at++) {
                const uint32_t site = part->first_site + at;
                Demand own = {0};
                const Timing timing = demand_add(&own, &course->setting, &part->outline.sites[at], course->rows[site],
                                                 leg->visits, leg->turns);
                const Stall stall = timing.stall == STALL_DEPENDENCY ? STALL_PIPE : timing.stall;
                for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                    waits[site].share[resource == RESOURCE_ISSUE ? STALL_ISSUE : stall] +=
                        own.clocks[resource] * waiting.clocks[resource];
            }
        }
}

Stalls *stalls_by_row(const Stalls *waits, const Course *course)
{
    const Work *work = course->setting.work;
    Stalls *shares = alloc_zeroed(work->rows.count + 1, sizeof *shares);
    double total = 0;
    for (uint32_t site = 0; site < work->kernel->site_count; site++)
        for (Stall stall = 0; stall < STALL_COUNT && course->rows[site]; stall++)
            total += waits[site].share[stall];
    for (uint32_t site = 0; site < work->kernel->site_count && total > 0; site++)
        for (Stall stall = 0; stall < STALL_COUNT && course->rows[site]; stall++)
            shares[course->rows[site] - work->rows.items].share[stall] = waits[site].share[stall] / total;
    return shares;
}
