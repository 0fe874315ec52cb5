#include "model/misses.h"

#include <math.h>

/* How many of `all`, which stand in rows of `width`, have the same address. */
static double sharers(bool varies_along, bool varies_across, double all, double width)
{
    const double along = width > 0 ? fmin(fmax(width, 1), all) : all;
    return (varies_along ? 1 : along) * (varies_across ? 1 : all / along);
}

/* Warps that want the same data travel in convoy: whoever misses first holds up those that follow and "hit". */
static double convoy_in_sm(const Setting *setting, const Site *site)
{
    const double warps = sharers(site->varies & VARIES_THREAD_X, site->varies & VARIES_THREAD_YZ, setting->block_warps,
                                 (double)setting->work->shape.block_width / WARP_LANES);
    return site->varies & VARIES_BLOCK ? warps : warps * setting->resident_blocks;
}

static double convoy_of_sms(const Setting *setting, const Site *site)
{
    return fmin(setting->multiprocessors, sharers(site->varies & VARIES_BLOCK_X, site->varies & VARIES_BLOCK_YZ,
                                                  setting->first_wave, setting->work->shape.grid_width));
}

/* That a request waits for at least one of its sectors, if they miss in so many independent lots. */
static double chance_of_any(const Site *site, const WorkRow *row, double missed, double lots)
{
    const double share = fmin(1, missed / row->sectors);
    return site->scattered && share > 0 ? 1 - pow(1 - share, lots) : fmin(1, share * fmin(row->phases, lots));
}

/* Scattered first reads crowd into the first requests, and leave the later ones to hit. */
static double lots_in_l1(const Setting *setting, const Site *site, double lines)
{
    const Misses misses = setting->work->traffic.l1_misses;
    const double first = misses.compulsory / fmax(misses.compulsory + misses.capacity + misses.conflict, 1);
    return site->scattered ? first * (1 + log(lines)) + (1 - first) * lines : lines;
}

void misses_fill(Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const double convoy = convoy_in_sm(setting, site), lines = fmax(1, row->lines / row->requests);
    const double missed = fmin(row->sectors, row->l2_sectors * row->merging);
    const double l1_miss = fmin(1, chance_of_any(site, row, missed, lots_in_l1(setting, site, lines)) * convoy);
    /* Where data chooses the address, warps far apart seldom want the same at the same time. */
    const double far_convoy = site->varies & VARIES_LOADED ? 1 : convoy_of_sms(setting, site);
    const double l2_miss = chance_of_any(site, row, row->dram_sectors, lines) * convoy * far_convoy;
    timing->l1_miss = (float)l1_miss;
    timing->l2_miss = (float)fmin(l1_miss, l2_miss);
    timing->lines = (float)(lines * missed / row->sectors);
    timing->latency += (float)(missed / row->requests); /* L1 takes in a sector a clock */
}
