#include "model/work.h"

#include <math.h>

#include "cache/geometry.h"
#include "device/occupancy.h"
#include "model/kernel_parts.h"
#include "record/access.h"

/* Measured on an H100. */
static const double LOCAL_SCATTER = 0.7;
static const double SLICE_LINES = 4;
static const double SECTOR_ROUND = 0.4; /* of an atomic, against an FP32 addition to a busy word */

/* Without a count of lines: sectors beyond the fewest that would do are taken to lie in lines of their own. */
static double likely_lines(const InsnCounts *counts)
{
    const double sectors = (double)counts->global_sectors, ideal = (double)counts->global_sectors_ideal;
    const double stride = fmax(1, sectors / fmax(ideal, 1) / 2);
    return fmax((double)counts->global_requests, sectors / LINE_SECTORS * fmin(stride, LINE_SECTORS));
}

/* Local memory interleaves its lanes' words, so only lanes at the same place of their arrays share a line. The
 * engines do not tell where they are. Returns how many times more sectors that takes than the bytes would fill. */
static double add_local(WorkRow *row, const Site *site, const InsnCounts *counts, uint32_t frame_bytes)
{
    const uint64_t elsewhere = MIN_OF(counts->warps, counts->global_requests + counts->shared_requests);
    const double requests = fmax(1, (double)(counts->warps - elsewhere)),
                 lanes = (double)counts->local_lanes / requests;
    const double words = fmax(1, site->bytes / 4.0),
                 slots = frame_bytes ? fmax(1, (double)frame_bytes / site->bytes) : lanes;
    const double at_random = slots * (1 - pow(1 - 1 / slots, lanes));
    const double places = site->lanes_differ ? fmax(1, LOCAL_SCATTER * at_random) : 1;
    const double filled = fmax(1, lanes * words * 4 / SECTOR_BYTES),
                 sectors = fmin(lanes * words, filled * pow(places, 0.75));
    row->requests += requests;
    row->lines += requests * places * words;
    row->sectors += requests * sectors;
    row->ideal_sectors += requests * filled;
    row->line_passes = 1 / places;
    return requests * sectors / fmax((double)counts->local_lanes * site->bytes / SECTOR_BYTES, 1);
}

static WorkRow row_of(const Work *work, const Site *site, const CountRow *counted, const CacheRow *cached, double mean)
{
    const InsnCounts *counts = &counted->counts;
    const InsnTraffic traffic =
        site->kind >= SITE_LOAD ? traffic_of_insn(&work->traffic, site->insn, counts) : (InsnTraffic){0};
    const bool is_shared_by_lanes = site->kind == SITE_ATOMIC && !(site->varies & VARIES_THREAD);
    WorkRow row = {
        .insn = counted->insn,
        .warps = (double)counts->warps,
        .active_lanes = (double)counts->lanes,
        .lanes = (double)counts->enabled,
        .divergent = (double)counts->divergent,
        .requests = (double)counts->global_requests,
        .lines = cached && cached->lines ? (double)cached->lines : likely_lines(counts),
        .sectors = (double)counts->global_sectors,
        .line_passes = 1,
        .phases = 1,
        .ideal_sectors = (double)counts->global_sectors_ideal,
        .shared_requests = (double)counts->shared_requests,
        .wavefronts = (double)counts->shared_wavefronts,
        .turns = (double)(cached && cached->turns ? cached->turns
                          : is_shared_by_lanes    ? counts->enabled
                                                  : counts->warps),
    };
    const double spread = counts->local_lanes ? add_local(&row, site, counts, work->shape.local_bytes) : 1;
    work_row_scale(&row, mean);
    if (site->kind == SITE_TEXTURE && traffic.l1 > 0) {
        row.requests = row.warps;
        row.sectors = row.ideal_sectors = traffic.l1 / SECTOR_BYTES;
        row.lines = fmax(row.requests, row.sectors / LINE_SECTORS);
    }
    row.l2_sectors = traffic.l2 / SECTOR_BYTES * (counts->global_requests ? 1 : spread);
    row.merging = traffic.l2 > 0 ? traffic.l1_missed / traffic.l2 : 1;
    row.dram_sectors = traffic.dram / SECTOR_BYTES;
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

/* The cache model gives two figures only for the whole launch: the writes to DRAM, and the atomics at the busiest line.
 */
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
        if (site->kind != SITE_ATOMIC || row->requests <= 0)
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
    VEC_EACH (counted, counts->rows) {
        const Site *site = kernel_site_of(kernel, counted->insn);
        const CacheRow *cached =
            site && site->kind >= SITE_LOAD ? cache_counts_row(&counts->cache, counted->insn) : NULL;
        VEC_PUSH(work.rows, site ? row_of(&work, site, counted, cached, mean) : (WorkRow){.insn = counted->insn});
    }
    VEC_EACH (sample, counts->samples) {
        WorkRow *row = sample->space == PTX_GLOBAL ? work_row(&work, sample->insn) : NULL;
        if (row)
            apply_sample(row, sample, cache_counts_row(&counts->cache, sample->insn));
    }
    share_out(&work, (double)counts->cache.figures.hottest_atomics * mean);
    find_imbalance(&work, &counts->cache.figures, &totals);
    return work;
}

Work work_copy(const Work *work)
{
    Work copy = *work;
    memset(&copy.rows, 0, sizeof copy.rows);
    VEC_RESERVE(copy.rows, work->rows.count);
    VEC_EACH (row, work->rows)
        VEC_PUSH(copy.rows, *row);
    return copy;
}

void work_free(Work *work)
{
    VEC_FREE(work->rows);
}

void work_repeat(Work *work, const Device *device)
{
    const double lost = miss_chance(l2_shape(device), fmax(work->traffic.footprint, work->traffic.dram_read));
    work->traffic.dram_read *= lost;
    work->traffic.dram_written *= lost;
    VEC_EACH (row, work->rows)
        row->dram_sectors *= lost;
}

static int by_insn(const void *key, const void *row)
{
    const uint32_t wanted = *(const uint32_t *)key, found = ((const WorkRow *)row)->insn;
    return (wanted > found) - (wanted < found);
}

WorkRow *work_row(Work *work, uint32_t insn)
{
    return work->rows.count ? bsearch(&insn, work->rows.items, work->rows.count, sizeof(WorkRow), by_insn) : NULL;
}

void work_row_scale(WorkRow *row, double factor)
{
    double *const counts[] = {&row->warps,           &row->lanes,        &row->divergent,  &row->requests,
                              &row->lines,           &row->sectors,      &row->l2_sectors, &row->dram_sectors,
                              &row->shared_requests, &row->wavefronts,   &row->contended,  &row->active_lanes,
                              &row->turns,           &row->ideal_sectors};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] *= factor;
}

void work_row_coalesce(WorkRow *row, double sectors)
{
    row->sectors = fmin(row->sectors, sectors);
    row->lines = fmin(row->lines, fmax(row->requests, row->sectors / LINE_SECTORS));
    row->phases = 1;
    row->ideal_sectors = fmin(row->ideal_sectors, row->sectors);
    row->l2_sectors = fmin(row->l2_sectors, row->sectors);
    row->dram_sectors = fmin(row->dram_sectors, row->sectors);
}
