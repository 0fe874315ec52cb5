#include "advice/edits.h"

#include <math.h>

#include "cache/geometry.h"

static const double NEAR_TIE = 1.03, NEAR_TIE_IF_LARGE = 1.15;
static const double TILE_USES = 2; /* shared requests for each global one */

void row_repack(WorkRow *row, double factor)
{
    const WorkRow old = *row;
    work_row_scale(row, factor);
    row->lanes = old.lanes;
    row->active_lanes = old.active_lanes;
    row->l2_sectors = old.l2_sectors;
    row->dram_sectors = old.dram_sectors;
    row->contended = old.contended;
    /* Lanes that shared a sector still do; the others keep theirs. */
    row->sectors = fmax(row->sectors, old.sectors > old.requests ? old.sectors : old.l2_sectors);
    row->ideal_sectors = old.sectors > 0 ? old.ideal_sectors * row->sectors / old.sectors : 0;
    row->lines = fmax(row->lines, row->sectors / LINE_SECTORS);
}

void row_to_shared(WorkRow *row, double passes)
{
    row->shared_requests += row->requests;
    row->wavefronts += row->requests * passes;
    row->requests = row->lines = row->sectors = row->ideal_sectors = row->l2_sectors = row->dram_sectors =
        row->contended = 0;
}

Dim3 block_like(const Subject *subject, uint32_t threads)
{
    const Dim3 block = subject->entry->block;
    if (block.y * block.z == subject_repeats(subject))
        return (Dim3){threads, 1, 1};
    const bool keeps_rows = block.x >= WARP_LANES / 2 && threads % block.x == 0;
    const uint32_t width = keeps_rows ? block.x : WARP_LANES;
    return (Dim3){width, MAX_OF(threads / width, 1), 1};
}

static double lane_fill(uint32_t threads)
{
    return threads / (WARP_LANES * ceil((double)threads / WARP_LANES));
}

Work work_regrouped(const Subject *subject, uint32_t threads)
{
    Work work = work_copy(&subject->model->work);
    const double growth = (double)threads / subject->shape.threads;
    const double packing = lane_fill(subject->shape.threads) / lane_fill(threads);
    work.shape.threads = threads;
    work.shape.blocks = (uint64_t)ceil((double)subject->shape.blocks / growth);
    work.shape.shared_bytes = (uint32_t)fmin(subject->shape.shared_bytes * growth, UINT32_MAX);
    if (packing != 1)
        VEC_EACH (row, work.rows)
            row_repack(row, packing);
    return work;
}

uint32_t best_block_size(const Subject *subject, uint32_t least, uint32_t most)
{
    static const uint32_t sizes[] = {256, 128, 512, 64, 1024, 32};
    uint32_t best = 0;
    double best_ns = INFINITY;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i] < least || sizes[i] > most)
            continue;
        Work work = work_regrouped(subject, sizes[i]);
        const Estimate estimate = model_estimate(&work, subject->model->target);
        if (estimate.occupancy.blocks_per_sm &&
            estimate.time_ns * (sizes[i] > sizes[0] ? NEAR_TIE_IF_LARGE : NEAR_TIE) < best_ns) {
            best = sizes[i];
            best_ns = estimate.time_ns;
        }
        work_free(&work);
    }
    return best;
}

bool is_tiled(const Subject *subject)
{
    const Totals *totals = &subject->entry->totals;
    return (double)totals->shared_requests >
           TILE_USES * (double)(totals->global_load_requests + totals->global_store_requests);
}

bool has_fixed_shape(const Subject *subject)
{
    const bool is_pinned = subject->kernel->max_threads.x || subject->kernel->required_threads.x;
    return is_pinned && (!(subject->inputs & INPUT_BLOCK_DIM) || subject->cooperates);
}

static bool stays_put(const Step *step, const Loop *loop, PtxOp op)
{
    return step->loop == loop && step_is_plain_global(step, op) && step_stride(step, loop, PTX_GLOBAL) == 0;
}

void work_hoist(Work *work, const Subject *subject, const Loop *loop, double iterations)
{
    VEC_EACH (step, subject->steps) {
        if (!stays_put(step, loop, PTX_OP_LD) && !stays_put(step, loop, PTX_OP_ST))
            continue;
        WorkRow *row = &work->rows.items[step->row];
        const double dram_sectors = row->dram_sectors;
        work_row_scale(row, 1 / fmax(iterations, 1));
        row->dram_sectors = fmin(dram_sectors, row->sectors);
    }
}
