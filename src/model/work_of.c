/* From the counts of launches to the work of one. */
#include "model/work.h"

#include <math.h>

#include "cache/geometry.h"
#include "device/occupancy.h"
#include "model/kernel_parts.h"
#include "record/access.h"

/* Measured on an H100: the lines that share a slice of L2, and an atomic's round at a sector against an FP32 addition.
 */
static const double SLICE_LINES = 4;
static const double SECTOR_ROUND = 0.4;
/* A guess: of the lines that random places in an array would take, the share that a program's places do. */
static const double LOCAL_SCATTER = 0.7;

/* Without a count of lines: sectors beyond the fewest that would do are taken to lie in lines of their own. */
static double likely_lines(const InsnCounts *counts)
{
    const double sectors = (double)counts->global_sectors, ideal = (double)counts->global_sectors_ideal;
    const double stride = fmax(1, sectors / fmax(ideal, 1) / 2);
    return fmax((double)counts->global_requests, sectors / LINE_SECTORS * fmin(stride, LINE_SECTORS));
}

/* Local memory interleaves its lanes' words, so only lanes at the same place of their arrays share a line. */
static double likely_places(const Site *site, double lanes, uint32_t frame_bytes)
{
    const double places = frame_bytes ? fmax(1, (double)frame_bytes / site->bytes) : lanes;
    return site->lanes_differ ? fmax(1, LOCAL_SCATTER * places * (1 - pow(1 - 1 / places, lanes))) : 1;
}

/* The row holds its global requests so far, and all of its traffic. */
static void add_local(WorkRow *row, const Site *site, double sectors, bool is_simulated, uint32_t frame_bytes)
{
    const double requests =
        fmax(row->warps - row->requests - row->shared_requests, sectors / WARP_LANES / LINE_SECTORS);
    const double lanes = fmax(1, row->lanes / row->warps), words = fmax(1, (double)site->bytes / BANK_BYTES);
    const double filled = requests * fmax(1, lanes * site->bytes / SECTOR_BYTES);
    if (!is_simulated) {
        const double places = likely_places(site, lanes, frame_bytes);
        const double spread = fmin(requests * lanes * words, filled * pow(places, 0.75)) / sectors;
        row->l2_sectors *= row->requests > 0 ? 1 : spread;
        row->lines += requests * places * words;
        sectors *= spread;
    }
    row->requests += requests;
    row->sectors += sectors;
    row->ideal_sectors += fmin(filled, sectors);
    row->line_passes = 0; /* each lane has a bank of its own */
}

static void add_traffic(WorkRow *row, const Work *work, const Site *site, const InsnCounts *counts,
                        const CacheRow *cached)
{
    const InsnTraffic traffic = traffic_of_insn(&work->traffic, site->insn, counts);
    const double uncounted = traffic.l1 / SECTOR_BYTES - row->sectors;
    row->l2_sectors = traffic.l2 / SECTOR_BYTES;
    row->merging = traffic.l2 > 0 ? traffic.l1_missed / traffic.l2 : 1;
    row->dram_sectors = traffic.dram / SECTOR_BYTES;
    if (counts->local_lanes && uncounted > 0 && row->warps > 0) {
        add_local(row, site, uncounted, cached && cached->local_sectors, work->shape.local_bytes);
    } else if (site->kind == SITE_TEXTURE && uncounted > 0) {
        row->requests = row->warps;
        row->sectors = row->ideal_sectors = uncounted;
        row->lines = fmax(row->requests, row->sectors / LINE_SECTORS);
    }
}

static WorkRow row_of(const Work *work, const CountSet *set, const CountRow *counted, double mean)
{
    const InsnCounts *counts = &counted->counts;
    const Site *site = kernel_site_of(work->kernel, counted->insn);
    WorkRow row = {
        .insn = counted->insn,
        .warps = (double)counts->warps * mean,
        .active_lanes = (double)counts->lanes * mean,
        .lanes = (double)counts->enabled * mean,
        .divergent = (double)counts->divergent * mean,
        .line_passes = 1,
        .phases = 1,
        .merging = 1,
    };
    if (!site || site->kind < SITE_LOAD)
        return row;
    const CacheRow *cached = cache_counts_row(&set->cache, counted->insn);
    const bool has_one_address = site->kind == SITE_ATOMIC && !(site->varies & VARIES_THREAD);
    row.requests = (double)counts->global_requests * mean;
    row.lines = (cached && cached->lines ? (double)cached->lines : likely_lines(counts)) * mean;
    row.sectors = (double)counts->global_sectors * mean;
    row.ideal_sectors = (double)counts->global_sectors_ideal * mean;
    row.shared_requests = (double)counts->shared_requests * mean;
    row.wavefronts = (double)counts->shared_wavefronts * mean;
    row.turns = cached && cached->turns ? (double)cached->turns * mean : has_one_address ? row.lanes : row.warps;
    add_traffic(&row, work, site, counts, cached);
    return row;
}

/* A slice of L2 serves a few neighbouring lines, a sector at a time, and each of a sector's words once in a round.
 * A float must wait for the addition before it. */
static double queue_of_request(const Site *site, const WorkRow *row, double hot_lines)
{
    const double turns = site->combined ? 1 : fmax(1, row->turns / row->requests);
    const double fullest = fmin(turns, row->lanes / row->sectors);
    const double rounds = 1 + (fullest - 1) * (1 + row->requests / row->sectors) / 2;
    const double at_slice = row->sectors / row->lines * rounds * fmin(hot_lines, SLICE_LINES) * SECTOR_ROUND;
    return ptx_type_kind(site->insn->types[0]) == PTX_KIND_FLOAT ? fmax(turns, at_slice) : at_slice;
}

/* L1 has the banks of shared memory. The engines do not count their conflicts, but keep one request's addresses. */
static void apply_sample(WorkRow *row, const AccessSample *sample, bool knows_lines)
{
    uint64_t lines[WARP_LANES];
    uint32_t count = 0, offsets = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        if (!(sample->lanes >> lane & 1))
            continue;
        uint32_t at = count;
        while (at && lines[at - 1] != sample->addresses[lane] / LINE_BYTES)
            at--;
        if (at)
            continue;
        lines[count++] = sample->addresses[lane] / LINE_BYTES;
        offsets |= 1u << sample->addresses[lane] % SECTOR_BYTES;
    }
    if (count < 2 || !sample->cost)
        return;
    if (!knows_lines)
        row->lines = fmax(row->requests, row->sectors * count / sample->cost);
    row->phases = sample->cost > sample->ideal + 1 ? __builtin_popcount(offsets) : 1;
    const uint32_t passes = access_wavefronts(sample->addresses, sample->lanes, sample->size, BANKS_LOAD).actual;
    row->line_passes = fmin(1, (double)passes / count);
}

/* Two figures are known only for the whole launch: the writes to DRAM, and the atomics at the busiest line. */
static void share_out(Work *work, double hottest_requests)
{
    double written = 0, atomic_lines = 0;
    VEC_EACH (row, work->rows) {
        const GlobalUse use = global_use_of(&work->kernel->module->insns[row->insn]);
        written += use != GLOBAL_LOAD ? row->l2_sectors : 0;
        atomic_lines += use == GLOBAL_ATOMIC ? row->lines : 0;
    }
    /* Without the cache model, atomics are taken to spread evenly over all that is written. */
    if (work->traffic.source == TRAFFIC_ESTIMATED && work->traffic.footprint_written > 0)
        hottest_requests = atomic_lines / ceil(work->traffic.footprint_written / LINE_BYTES);
    VEC_EACH (row, work->rows) {
        if (row->l2_sectors <= 0 || global_use_of(&work->kernel->module->insns[row->insn]) == GLOBAL_LOAD)
            continue;
        row->dram_sectors += work->traffic.dram_written / SECTOR_BYTES * row->l2_sectors / written;
        const Site *site = kernel_site_of(work->kernel, row->insn);
        if (!site || site->kind != SITE_ATOMIC || row->requests <= 0)
            continue;
        if (!site->varies && work->traffic.source >= TRAFFIC_ESTIMATED)
            row->contended = row->requests * queue_of_request(site, row, 1);
        else if (hottest_requests > 0)
            row->contended = hottest_requests * row->lines / atomic_lines *
                             queue_of_request(site, row, atomic_lines / hottest_requests);
    }
}

static void find_imbalance(Work *work, const CacheFigures *figures, const Totals *totals)
{
    const double blocks = (double)work->shape.blocks, block_warps = ceil((double)work->shape.threads / WARP_LANES);
    work->warp_imbalance = work->block_imbalance = 1;
    if (!figures->block_weight || !totals->warp_instructions)
        return;
    work->warp_imbalance = fmax(1, (double)figures->block_weight * block_warps / (double)totals->warp_instructions);
    work->block_imbalance = fmax(1, (double)figures->longest_block_weight * blocks / (double)figures->block_weight);
}

Work work_of(const ModelKernel *kernel, const CountSet *counts, uint64_t launches, LaunchShape shape,
             const Device *device)
{
    const Totals totals = totals_of(kernel->module, counts);
    const double mean = 1 / (double)MAX_OF(launches, 1);
    const TrafficQuery query = {
        .module = kernel->module,
        .counts = counts,
        .launches = launches,
        .device = device,
        .blocks = shape.blocks,
        .block_threads = shape.threads,
        .shared_bytes = shape.shared_bytes,
        .local_bytes = shape.local_bytes,
        .blocks_per_sm = occupancy_of(device, shape.threads, shape.registers, shape.shared_bytes).blocks_per_sm,
    };
    Work work = {
        .kernel = kernel,
        .shape = shape,
        .traffic = traffic_of(&query),
        .flops_fp16 = (double)totals.flops_fp16 * mean,
        .flops_fp32 = (double)totals.flops_fp32 * mean,
        .flops_fp64 = (double)totals.flops_fp64 * mean,
        .flops_tensor = (double)totals.flops_tensor * mean,
    };
    VEC_RESERVE(work.rows, counts->rows.count);
    VEC_EACH (counted, counts->rows)
        VEC_PUSH(work.rows, row_of(&work, counts, counted, mean));
    VEC_EACH (sample, counts->samples) {
        WorkRow *row = sample->space == PTX_GLOBAL ? work_row(&work, sample->insn) : NULL;
        if (row)
            apply_sample(row, sample, cache_counts_row(&counts->cache, sample->insn));
    }
    share_out(&work, (double)counts->cache.figures.hottest_atomics * mean);
    find_imbalance(&work, &counts->cache.figures, &totals);
    return work;
}
