#include "cache/estimate.h"

#include <math.h>

/* How often a sector misses L1, if it is loaded `loads` times in an unknown order. A kernel that works from shared
 * memory loads nothing twice in a block. In others, a few loads of a sector are mostly neighbours', and of very many a
 * block's rows or columns save a fixed share. */
static double guess_l1_misses(const Demand *demand, double loads)
{
    static const double TILED_SHARE = 0.7, NEIGHBOURS_POWER = 0.25, BLOCK_REUSE = 12;
    if (demand->shared_requests >= demand->load_requests)
        return fmax(TILED_SHARE * loads, 1);
    return fmax(pow(loads, NEIGHBOURS_POWER), loads / BLOCK_REUSE);
}

void estimate_from_footprint(Traffic *traffic, const TrafficQuery *query, const Demand *demand, CacheShape l1,
                             CacheShape l2)
{
    const double first = fmin(traffic->footprint_read, demand->loaded);
    double missed = first * guess_l1_misses(demand, fmax(demand->loaded_ideal / fmax(first, 1), 1));
    if (first < l1.reach / 2) {
        const double readers = fmin((double)query->blocks, query->device->multiprocessors);
        missed = fmin(missed, first * fmax(merges_reads(query->device) ? readers / 2 : readers, 1));
    }
    traffic->l1_misses.compulsory = fmax(missed, demand->bypassing);

    const double lost = miss_chance(l2, traffic->footprint);
    traffic->inherited = query->cold ? 0 : traffic->footprint_read * (1 - lost);
    traffic->l2_misses.compulsory = traffic->footprint_read - traffic->inherited;
    traffic->dram_written =
        traffic->footprint_written * (query->cold ? cold_written_share(query->device, traffic->footprint) : lost);
}
