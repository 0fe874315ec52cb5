#include "model/memory.h"

#include <math.h>

#include "cache/geometry.h"
#include "record/access.h"

/* Measured on an H100, in clocks unless the name says otherwise. */
static const double TAG_CLOCKS = 0.27; /* to look up each further line of a request */
static const double WIDE_PASSES = 0.5;
static const double SHARED_WIDE = 0.5;
static const double WARP_PASS_CLOCKS = 2;    /* one warp gets every other pass at most */
static const double FILL_CLOCKS = 0.25;      /* of L1, to take in a sector that missed */
static const double PASS_LATENCY = 2;        /* that each further line or wavefront adds */
static const double WARP_INTERVAL = 4;       /* between one warp's accesses */
static const double STORE_SECTOR_CLOCKS = 1; /* on a multiprocessor's way to L2 */
static const double STORE_L1 = 0.9;
static const double TEXTURE_QUEUE = 2;
static const double DRAM_LONE_COST = 1.3;
static const double REQUEST_CLOCKS = 1;     /* likewise, for a line's request */
static const double READ_LINE_SHARE = 0.27; /* of L2's time for a whole line, which a lone sector takes too */
static const double WRITE_LINE_SHARE = 0.2;
static const double PARTIAL_WRITE_COST = 0.35; /* more, for a sector that is not wholly written */
static const double DRAM_SCATTER_COST = 1.5;   /* of a sector far from all others, in sectors */
static const double MISS_SECTOR_LATENCY = 1;   /* that each further sector from L2 adds */
static const double TEXTURE_CLOCKS = 8;
static const double TEXTURE_LATENCY = 90;
static const double CONSTANT_CLOCKS = 2; /* for each address of a request */
static const double CONSTANT_LATENCY = 30;
static const double SWAP_WAVEFRONTS = 5; /* of one round of a compare-and-swap loop */
static const double SWAP_RIVALRY = 0.5;  /* other warps spoil more rounds where addresses are few */
static const double SWAP_LATENCY = 100;

void memory_set_dram_rates(Setting *setting)
{
    const Ceilings *ceilings = setting->ceilings;
    const Traffic *traffic = &setting->work->traffic;
    /* Turning the bus around costs most at an even mix, where the rate is that of a copy. */
    const double written = traffic->dram_written / fmax(traffic->dram_read + traffic->dram_written, 1);
    const double unmixed_ns = (1 / ceilings->dram_read_gbs + 1 / ceilings->dram_write_gbs) / 2;
    const double turn_ns = 2 * fmin(written, 1 - written) * (1 / ceilings->dram_copy_gbs - unmixed_ns);
    setting->dram_read_clocks = (1 / ceilings->dram_read_gbs + turn_ns) * SECTOR_BYTES * setting->clocks_per_ns;
    setting->dram_write_clocks = (1 / ceilings->dram_write_gbs + turn_ns) * SECTOR_BYTES * setting->clocks_per_ns;
}

static void add_shared(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const Ceilings *ceilings = setting->ceilings;
    const double pass_clocks = SHARED_BANKS * BANK_BYTES / ceilings->shared_bytes_per_clock;
    double passes = row->wavefronts / row->shared_requests, latency = ceilings->shared_latency;
    if (site->merge.members > 1) {
        /* Lanes that share words need half as many passes for a wide access as for its parts. */
        const double whole = site->merge.size / (double)site->bytes / site->merge.members;
        passes = site->varies & VARIES_THREAD_X ? fmax(passes / site->merge.members, fmin(passes, whole))
                                                : passes * whole * (site->bytes > BANK_BYTES ? SHARED_WIDE : 0.5);
    }
    if (site->kind == SITE_ATOMIC && site->swaps) {
        latency = passes * SWAP_LATENCY;
        timing->issue = (float)latency;
        demand->clocks[RESOURCE_ISSUE] += row->shared_requests * passes * 4 / ceilings->issues_per_clock;
        passes *= SWAP_WAVEFRONTS * (1 + SWAP_RIVALRY * log(fmax(1, row->turns / row->warps)));
    } else if (site->kind == SITE_ATOMIC) {
        passes = site->combined ? fmax(1, passes / fmax(row->turns / row->warps, 1)) : passes;
        passes *= WARP_LANES / ceilings->shared_atomic_spread_per_clock;
    }
    demand->clocks[RESOURCE_L1] += row->shared_requests * passes * pass_clocks;
    timing->interval = (float)fmax(WARP_INTERVAL / site->merge.members, passes * pass_clocks * WARP_PASS_CLOCKS);
    timing->latency = (float)(latency + PASS_LATENCY * fmax(passes - 1, 0));
    timing->stall = site->kind == SITE_ATOMIC ? STALL_ATOMIC : STALL_SHARED;
}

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
    const LaunchShape *shape = &setting->work->shape;
    const double at_once = fmin((double)shape->blocks, setting->multiprocessors * setting->resident_blocks);
    return fmin(setting->multiprocessors,
                sharers(site->varies & VARIES_BLOCK_X, site->varies & VARIES_BLOCK_YZ, at_once, shape->grid_width));
}

/* That a request waits for at least one of its sectors. In order, its lanes' sectors miss together. */
static double chance_of_any(const Site *site, const WorkRow *row, double missed)
{
    const double share = fmin(1, missed / row->sectors);
    return site->scattered && share > 0 ? 1 - pow(1 - share, fmax(1, row->lines / row->requests))
                                        : fmin(1, share * row->phases);
}

static void time_load(Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const double convoy = convoy_in_sm(setting, site), missed = fmin(row->sectors, row->l2_sectors * row->merging);
    timing->l1_miss = (float)fmin(1, chance_of_any(site, row, missed) * convoy);
    timing->l2_miss = (float)fmin(timing->l1_miss,
                                  chance_of_any(site, row, row->dram_sectors) * convoy * convoy_of_sms(setting, site));
    timing->latency += (float)(MISS_SECTOR_LATENCY * missed / row->requests);
    timing->lines = (float)(row->lines / row->requests * fmin(1, missed / row->sectors / fmax(timing->l1_miss, 1e-9)));
    timing->registers = (float)MAX_OF(site->bytes / 4, 1);
}

static void add_atomic(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const Ceilings *ceilings = setting->ceilings;
    const double lanes = site->combined ? row->requests : row->lanes * row->requests / row->warps;
    const double ns = fmax(row->sectors / ceilings->atomic_scattered_per_ns, lanes / ceilings->atomic_spread_per_ns);
    demand->clocks[RESOURCE_ATOMICS] += ns * setting->clocks_per_ns;
    demand->clocks[RESOURCE_HOT_ADDRESS] += row->contended / ceilings->atomic_same_per_ns * setting->clocks_per_ns;
    timing->latency += (float)(ceilings->atomic_latency - ceilings->l2_latency);
    timing->stall = STALL_ATOMIC;
}

static void add_beyond_l1(Demand *demand, const Setting *setting, const WorkRow *row, GlobalUse use)
{
    const bool writes = use != GLOBAL_LOAD;
    const Ceilings *ceilings = setting->ceilings;
    const double line_sectors = fmin(LINE_SECTORS, row->sectors / row->lines), lines = row->l2_sectors / line_sectors;
    const double line_share = writes ? WRITE_LINE_SHARE : READ_LINE_SHARE;
    const double l2_sectors = line_share * LINE_SECTORS * lines + (1 - line_share) * row->l2_sectors;
    const double partial = writes ? fmax(0, 1 - row->ideal_sectors / row->sectors) : 0;
    const double l2_gbs = writes ? ceilings->l2_write_gbs : ceilings->l2_read_gbs;
    if (use != GLOBAL_ATOMIC)
        demand->clocks[RESOURCE_L2] += (l2_sectors + PARTIAL_WRITE_COST * partial * row->l2_sectors) * SECTOR_BYTES /
                                       l2_gbs * setting->clocks_per_ns;
    demand->clocks[RESOURCE_TO_L2] +=
        lines * row->merging * REQUEST_CLOCKS + (writes ? row->l2_sectors * STORE_SECTOR_CLOCKS : 0);
    if (!writes) {
        demand->clocks[RESOURCE_FROM_L2] +=
            row->l2_sectors * row->merging * SECTOR_BYTES / ceilings->l2_bytes_per_clock;
        demand->clocks[RESOURCE_L1] += row->l2_sectors * row->merging * FILL_CLOCKS;
    }
}

static void add_global(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const Ceilings *ceilings = setting->ceilings;
    const GlobalUse use = global_use_of(site->insn);
    /* A wide access goes back to the registers in several passes, however few lines it touches. */
    const double banks =
        fmax(fmax(row->lines * row->line_passes, row->requests + (row->lines - row->requests) * TAG_CLOCKS),
             fmin(row->sectors, row->ideal_sectors) / LINE_SECTORS);
    const double passes = fmax(banks / row->requests, 1 + fmax(0, site->bytes / 4.0 - 1) * WIDE_PASSES);
    const double clocks = passes * LINE_BYTES / ceilings->l1_bytes_per_clock;
    demand->clocks[RESOURCE_L1] +=
        fmax(row->requests * clocks, use != GLOBAL_LOAD ? STORE_L1 * (row->lines + row->sectors) : 0);
    add_beyond_l1(demand, setting, row, use);
    const double apart = (LINE_SECTORS - fmin(LINE_SECTORS, row->sectors / row->lines)) / 3;
    demand->clocks[RESOURCE_DRAM] += row->dram_sectors *
                                     (1 + ((site->scattered ? DRAM_SCATTER_COST : DRAM_LONE_COST) - 1) * apart) *
                                     (use == GLOBAL_STORE ? setting->dram_write_clocks : setting->dram_read_clocks);

    const double requests = fmax(1, row->requests / row->warps); /* a matrix fragment takes several */
    timing->interval = (float)(requests * fmax(WARP_INTERVAL, clocks * WARP_PASS_CLOCKS));
    timing->latency = (float)(ceilings->l1_latency + PASS_LATENCY * fmax(passes - 1, 0));
    timing->stall = STALL_MEMORY;
    if (site->kind != SITE_STORE)
        time_load(timing, setting, site, row);
    if (site->kind == SITE_ATOMIC)
        add_atomic(demand, timing, setting, site, row);
}

void memory_add(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    timing->resource = RESOURCE_L1;
    if (row->shared_requests > 0)
        add_shared(demand, timing, setting, site, row);
    if (row->requests > 0 && row->sectors > 0 && row->lines > 0) {
        Timing global = *timing;
        add_global(demand, &global, setting, site, row);
        if (row->requests >= row->shared_requests)
            *timing = global;
    }
    if (site->kind == SITE_TEXTURE) {
        demand->clocks[RESOURCE_TEXTURE] += row->warps * TEXTURE_CLOCKS;
        *timing =
            (Timing){timing->issue, (float)TEXTURE_CLOCKS, (float)TEXTURE_LATENCY, timing->l1_miss, timing->l2_miss,
                     timing->lines, (float)TEXTURE_QUEUE,  RESOURCE_TEXTURE,       STALL_MEMORY};
    } else if (site->kind == SITE_CONSTANT) {
        const double clocks = fmax(1, row->turns / row->warps) * CONSTANT_CLOCKS;
        demand->clocks[RESOURCE_CONSTANT] += row->warps * clocks;
        *timing = (Timing){timing->issue, (float)clocks, (float)(CONSTANT_LATENCY + clocks),
                           .resource = RESOURCE_CONSTANT, .stall = STALL_MEMORY};
    }
}
