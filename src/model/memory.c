#include "model/memory.h"

#include <math.h>

#include "cache/geometry.h"
#include "model/misses.h"
#include "model/shared.h"
#include "record/access.h"

/* Fitted to an H100. Passes of L1: to look up each further line of a request, for each further word of a wide access,
 * to take in a sector, and to hand on each line and sector of a store. */
static const double TAG_PASSES = 0.31;
static const double WIDE_PASSES = 0.6;
static const double FILL_PASSES = 0.21;
static const double STORE_PASSES = 0.71;
/* Times as many for a scattered store of less than a word. */
static const double NARROW_STORE = 2.3;
/* Clocks of one warp: between its accesses at least, between its passes, and that each further pass delays a result. */
static const double ACCESS_INTERVAL = 8;
static const double PASS_INTERVAL = 2;
static const double PASS_LATENCY = 1.5;
/* Of L2's time for a whole line, the share that a lone sector takes too. */
static const double READ_LINE_SHARE = 0.3;
static const double WRITE_LINE_SHARE = 0.19;
/* More of it for a sector that is not wholly written. */
static const double PARTIAL_WRITE = 0.54;
/* More of DRAM's time for a lone sector: at a stride, and at random. */
static const double DRAM_STRIDED = 0.25;
static const double DRAM_SCATTERED = 0.9;
/* And more again for one that must be read to be partly written. */
static const double DRAM_PARTIAL = 1.2;
/* A store to an address that all warps write, against an atomic addition to it. */
static const double HOT_STORE = 0.27;
/* Clocks for a request to the texture unit, and for each address of one to the constant cache. */
static const double TEXTURE_CLOCKS = 8.1;
static const double TEXTURE_LATENCY = 120;
static const double CONSTANT_CLOCKS = 2;
static const double CONSTANT_LATENCY = 33;

enum { FRAGMENT_REGISTERS = 6, TEXEL_REGISTERS = 2 };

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

void memory_time_passes(Timing *timing, double latency, double passes, double clocks, double parts)
{
    timing->resource = RESOURCE_L1;
    timing->interval = (float)fmax(ACCESS_INTERVAL / parts, clocks * PASS_INTERVAL);
    timing->latency = (float)(latency + PASS_LATENCY * fmax(passes - 1, 0));
}

/* Of one request, on average. */
static double l1_passes(const Site *site, const WorkRow *row)
{
    const double banks = fmax(row->lines * row->line_passes, fmin(row->sectors, row->ideal_sectors) / LINE_SECTORS);
    const double tags = 1 + (row->lines / row->requests - 1) * TAG_PASSES;
    return fmax(fmax(banks / row->requests, tags), 1 + fmax(0, (double)site->bytes / BANK_BYTES - 1) * WIDE_PASSES);
}

static double line_sectors(const WorkRow *row)
{
    return fmin(LINE_SECTORS, row->sectors / row->lines);
}

static double partial_share(const WorkRow *row)
{
    return fmax(0, 1 - row->ideal_sectors / row->sectors);
}

/* A multiprocessor's way to L2 takes a line's request, or a sector of data, in a clock. */
static void add_l2(Demand *demand, const Setting *setting, const WorkRow *row, GlobalUse use)
{
    const Ceilings *ceilings = setting->ceilings;
    const double lines = row->l2_sectors / line_sectors(row);
    const double line_share = use == GLOBAL_LOAD ? READ_LINE_SHARE : WRITE_LINE_SHARE;
    const double sectors = line_share * LINE_SECTORS * lines + (1 - line_share) * row->l2_sectors;
    const double clocks_at_1_gbs = SECTOR_BYTES * setting->clocks_per_ns;
    demand->clocks[RESOURCE_TO_L2] += lines * row->merging + (use == GLOBAL_LOAD ? 0 : row->l2_sectors);
    if (use == GLOBAL_LOAD) {
        const double missed = row->l2_sectors * row->merging;
        demand->clocks[RESOURCE_L2] += sectors * clocks_at_1_gbs / ceilings->l2_read_gbs;
        demand->clocks[RESOURCE_FROM_L2] += missed * SECTOR_BYTES / ceilings->l2_bytes_per_clock;
        demand->clocks[RESOURCE_L1] += missed * FILL_PASSES;
    } else if (use == GLOBAL_STORE) {
        const double partial = partial_share(row) * row->l2_sectors;
        demand->clocks[RESOURCE_L2] += (sectors + PARTIAL_WRITE * partial) * clocks_at_1_gbs / ceilings->l2_write_gbs;
    }
}

static void add_dram(Demand *demand, const Setting *setting, const Site *site, const WorkRow *row, GlobalUse use)
{
    const double lone = (LINE_SECTORS - line_sectors(row)) / (LINE_SECTORS - 1);
    const double clocks = use == GLOBAL_STORE ? setting->dram_write_clocks : setting->dram_read_clocks;
    const double more = (site->scattered ? DRAM_SCATTERED : DRAM_STRIDED) +
                        (use == GLOBAL_LOAD ? 0 : DRAM_PARTIAL * partial_share(row));
    demand->clocks[RESOURCE_DRAM] += row->dram_sectors * (1 + lone * more) * clocks;
}

static void add_hot(Demand *demand, const Setting *setting, double additions)
{
    demand->clocks[RESOURCE_HOT_ADDRESS] += additions / setting->ceilings->atomic_same_per_ns * setting->clocks_per_ns;
}

static void add_atomic(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const Ceilings *ceilings = setting->ceilings;
    const double lanes = site->combined ? row->requests : row->lanes * row->requests / row->warps;
    const double sectors = fmax(row->sectors, row->l2_sectors);
    const double ns = fmax(sectors / ceilings->atomic_scattered_per_ns, lanes / ceilings->atomic_spread_per_ns);
    demand->clocks[RESOURCE_ATOMICS] += ns * setting->clocks_per_ns;
    add_hot(demand, setting, row->contended);
    timing->latency += (float)(ceilings->atomic_latency - ceilings->l2_latency);
    timing->stall = STALL_ATOMIC;
}

static double store_passes(const Site *site, const WorkRow *row)
{
    const bool is_narrow = site->bytes < BANK_BYTES && row->sectors > row->ideal_sectors;
    return STORE_PASSES * (row->lines + row->sectors) * (is_narrow ? NARROW_STORE : 1);
}

static void add_global(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    const GlobalUse use = global_use_of(site->insn);
    const double passes = l1_passes(site, row), clocks = passes * LINE_BYTES / setting->ceilings->l1_bytes_per_clock;
    demand->clocks[RESOURCE_L1] += fmax(row->requests * clocks, use == GLOBAL_LOAD ? 0 : store_passes(site, row));
    add_l2(demand, setting, row, use);
    add_dram(demand, setting, site, row, use);

    memory_time_passes(timing, setting->ceilings->l1_latency, passes, clocks, 1);
    timing->interval *= (float)fmax(1, row->requests / row->warps); /* a matrix fragment takes several */
    timing->stall = STALL_MEMORY;
    if (site->is_awaited) {
        misses_fill(timing, setting, site, row);
        timing->registers =
            site->insn->op == PTX_OP_WMMA ? FRAGMENT_REGISTERS : (float)MAX_OF(site->bytes / BANK_BYTES, 1);
    }
    if (site->kind == SITE_ATOMIC)
        add_atomic(demand, timing, setting, site, row);
    else if (site->kind == SITE_STORE && !site->varies) /* L1 merges those that a warp makes in a row */
        add_hot(demand, setting, HOT_STORE * fmin(row->requests, setting->blocks * setting->block_warps));
}

static void add_other_cache(Demand *demand, Timing *timing, const WorkRow *row, Resource cache, double clocks,
                            double latency)
{
    demand->clocks[cache] += row->warps * clocks;
    timing->resource = (uint8_t)cache;
    timing->interval = (float)clocks;
    timing->latency = (float)latency;
    timing->stall = STALL_MEMORY;
}

void memory_add(Demand *demand, Timing *timing, const Setting *setting, const Site *site, const WorkRow *row)
{
    Timing global = *timing;
    if (row->shared_requests > 0)
        shared_add(demand, timing, setting, site, row);
    if (row->requests > 0 && row->sectors > 0 && row->lines > 0) {
        add_global(demand, &global, setting, site, row);
        if (row->requests >= row->shared_requests)
            *timing = global;
    }
    if (site->kind == SITE_TEXTURE) {
        add_other_cache(demand, timing, row, RESOURCE_TEXTURE, TEXTURE_CLOCKS, TEXTURE_LATENCY);
        timing->registers = TEXEL_REGISTERS;
    } else if (site->kind == SITE_CONSTANT) {
        const double clocks = fmax(1, row->turns / row->warps) * CONSTANT_CLOCKS;
        add_other_cache(demand, timing, row, RESOURCE_CONSTANT, clocks, CONSTANT_LATENCY + clocks);
    }
}

double memory_add_frame(Demand *demand, const Setting *setting, double visits, double words)
{
    enum { LOADS_AT_ONCE = 4 };
    const Ceilings *ceilings = setting->ceilings;
    const double requests = visits * words, sectors = requests * LINE_SECTORS;
    const double l1_miss = setting->work->traffic.local_read_share, l2_miss = setting->work->traffic.local_fetch_share;
    WorkRow row = {
        .lines = requests, .sectors = sectors, .ideal_sectors = sectors, .l2_sectors = sectors, .merging = 1};
    add_l2(demand, setting, &row, GLOBAL_STORE);
    row.l2_sectors *= l1_miss;
    add_l2(demand, setting, &row, GLOBAL_LOAD);
    demand->clocks[RESOURCE_ISSUE] += 2 * requests / ceilings->issues_per_clock;
    demand->clocks[RESOURCE_L1] += requests + STORE_PASSES * (requests + sectors);
    demand->clocks[RESOURCE_DRAM] +=
        sectors * l2_miss * (setting->dram_write_clocks + l1_miss * setting->dram_read_clocks);
    const double latency = ceilings->l1_latency + l1_miss * ceilings->l2_latency;
    return words * ACCESS_INTERVAL + ceil(words / LOADS_AT_ONCE) * latency;
}
