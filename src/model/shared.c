#include "model/shared.h"

#include <math.h>

#include "model/memory.h"
#include "record/access.h"

/* Fitted to an H100: for one round of a compare-and-swap loop, which serves one lane in each bank. */
static const double SWAP_PASSES = 7.2;
static const double SWAP_CLOCKS = 100;
static const double SWAP_ISSUES = 4;
/* More passes for each e-fold of lanes on one address, since other warps then spoil more rounds. */
static const double SWAP_RIVALRY = 0.7;

/* Where lanes share their words, one wide access takes half the passes of its parts. */
static double merged_passes(const Site *site, double passes)
{
    const double whole = site->merge.size / (double)site->bytes / site->merge.members;
    return site->varies & VARIES_THREAD_X ? fmax(passes / site->merge.members, fmin(passes, whole))
                                          : passes * whole / 2;
}

void shared_add(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const Ceilings *ceilings = setting->ceilings;
    const double rivals = fmax(1, row->turns / row->warps);
    double passes = row->wavefronts / row->shared_requests;
    if (site->merge.members > 1)
        passes = merged_passes(site, passes);
    if (site->kind == SITE_ATOMIC && !site->swaps)
        passes =
            fmax(1, site->combined ? passes / rivals : passes) * WARP_LANES / ceilings->shared_atomic_spread_per_clock;
    const double pass_clocks = SHARED_BANKS * BANK_BYTES / ceilings->shared_bytes_per_clock;
    memory_time_passes(timing, ceilings->shared_latency, passes, passes * pass_clocks, site->merge.members);
    timing->stall = site->kind == SITE_ATOMIC ? STALL_ATOMIC : STALL_SHARED;
    if (site->kind == SITE_ATOMIC && site->swaps) {
        timing->issue = timing->latency = (float)(passes * SWAP_CLOCKS);
        demand->clocks[RESOURCE_ISSUE] += row->shared_requests * passes * SWAP_ISSUES / ceilings->issues_per_clock;
        passes *= SWAP_PASSES * (1 + SWAP_RIVALRY * log(rivals));
    }
    demand->clocks[RESOURCE_L1] += row->shared_requests * passes * pass_clocks;
}
