#include "advice/edits.h"

#include <math.h>

#include "cache/geometry.h"

static const double NEAR_TIE = 1.03;
static const double LEAST_LOOP_SHARE = 0.6; /* of the kernel's instructions */
static const double LEAST_ITERATIONS = 4;
static const double TILED_SHARE = 0.02; /* of the instructions, that use shared memory */

void row_repack(WorkRow *row, double factor)
{
    const WorkRow old = *row;
    work_row_scale(row, factor);
    row->lanes = old.lanes;
    row->l2_sectors = old.l2_sectors;
    row->dram_sectors = old.dram_sectors;
    row->contended = old.contended;
    /* Lanes that shared a sector still do; the others keep theirs. */
    row->sectors = fmax(row->sectors, old.sectors > old.requests ? old.sectors : old.l2_sectors);
    row->lines = fmax(row->lines, row->sectors / LINE_SECTORS);
}

void row_to_shared(WorkRow *row, double passes)
{
    row->shared_requests += row->requests;
    row->wavefronts += row->requests * passes;
    row->requests = row->lines = row->sectors = row->l2_sectors = row->dram_sectors = row->contended = 0;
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
    return (double)threads / ROUND_UP(threads, (uint32_t)WARP_LANES);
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
        if (estimate.occupancy.blocks_per_sm && estimate.time_ns * NEAR_TIE < best_ns) {
            best = sizes[i];
            best_ns = estimate.time_ns;
        }
        work_free(&work);
    }
    return best;
}

bool has_fixed_tiles(const Subject *subject)
{
    const bool is_pinned = subject->kernel->max_threads.x || subject->kernel->required_threads.x;
    return is_pinned && subject->cooperates &&
           entry_per_launch(subject->entry, subject->entry->totals.shared_requests) >
               TILED_SHARE * subject->instructions;
}

static bool stays_put(const Step *step, const Loop *loop, PtxOp op)
{
    return step->loop == loop && step_is_plain_global(step, op) && step_stride(step, loop, PTX_GLOBAL) == 0;
}

static bool same_address(const Step *a, const Step *b)
{
    const PtxOperand *first = insn_address(a->insn, PTX_GLOBAL), *second = insn_address(b->insn, PTX_GLOBAL);
    return first->value == second->value && first->items[0].kind == second->items[0].kind &&
           first->items[0].reg == second->items[0].reg && first->items[0].variable == second->items[0].variable;
}

void work_hoist(Work *work, const Subject *subject, const Loop *loop, double trips)
{
    VEC_EACH (step, subject->steps) {
        if (!stays_put(step, loop, PTX_OP_LD) && !stays_put(step, loop, PTX_OP_ST))
            continue;
        WorkRow *row = &work->rows.items[step->row];
        const double dram_sectors = row->dram_sectors;
        work_row_scale(row, 1 / fmax(trips, 1));
        row->dram_sectors = fmin(dram_sectors, row->sectors);
    }
}

/* Whether the loop reads an array that it writes, other than the element that the iteration itself updates. */
static bool reads_own_results(const Subject *subject, const Loop *loop, const Step *store)
{
    const Origin origin = step_address(store, PTX_GLOBAL).origin;
    VEC_EACH (load, subject->steps) {
        if (!loop_is_within(load->loop, loop) || !step_is_plain_global(load, PTX_OP_LD) ||
            !origin_equals(step_address(load, PTX_GLOBAL).origin, origin) || load->place.line != store->place.line)
            continue;
        const Step *next = load + 1, *end = subject->steps.items + subject->steps.count;
        while (next < end && !(step_is_plain_global(next, PTX_OP_ST) && same_address(load, next)))
            next++;
        if (next == end && origin.variable)
            return true;
    }
    return false;
}

static SharedLoop try_loop(const Subject *subject, const FunctionCode *code, const Loop *loop)
{
    SharedLoop shared = {.loop = loop, .run = loop_run(subject, code, loop), .sums = loop->sums};
    if (loop->recurs || !shared.run.end || shared.run.iterations < LEAST_ITERATIONS ||
        shared.run.instructions < LEAST_LOOP_SHARE * subject->instructions)
        return (SharedLoop){0};
    bool walks = false;
    VEC_EACH (step, subject->steps) {
        if (!loop_is_within(step->loop, loop) || !step->counts->global_requests)
            continue;
        const bool moves = step_stride(step, loop, PTX_GLOBAL) != 0;
        walks |= moves;
        shared.spans_grid |= moves && step_address(step, PTX_GLOBAL).inputs & INPUT_GRID_DIM;
        if (!step_is_plain_global(step, PTX_OP_ST))
            continue;
        shared.sums |= !moves;
        if (moves && reads_own_results(subject, loop, step))
            return (SharedLoop){0};
    }
    VEC_EACH (step, subject->steps)
        if (loop_is_within(step->loop, loop) && step_is_barrier(step) && !shared.spans_grid)
            return (SharedLoop){0};
    const double launched = (double)subject->shape.blocks * subject->shape.threads;
    shared.threads = fmax(1, fmin(shared.run.entry_lanes, launched) / subject_repeats(subject));
    return walks || shared.sums ? shared : (SharedLoop){0};
}

SharedLoop shareable_loop(const Subject *subject, const Step *step)
{
    if (step)
        return step->loop ? try_loop(subject, step->code, step->loop) : (SharedLoop){0};
    const Step *hottest = subject->steps.items;
    VEC_EACH (each, subject->steps)
        hottest = each->work->warps > hottest->work->warps ? each : hottest;
    SharedLoop outermost = {0};
    for (const Loop *loop = hottest->loop; loop; loop = loop->parent) {
        const SharedLoop shared = try_loop(subject, hottest->code, loop);
        outermost = shared.loop ? shared : outermost;
    }
    return outermost;
}

Work work_split(const Subject *subject, const SharedLoop *shared, double ways, uint32_t threads)
{
    Work work = work_copy(&subject->model->work);
    const double repeats = subject_repeats(subject), warps = ceil(shared->threads * ways / WARP_LANES);
    const double fill = fmin(1, shared->run.entry_lanes / shared->run.entries / WARP_LANES);
    work.shape.threads = threads;
    work.shape.blocks = (uint64_t)ceil(warps * WARP_LANES / threads);
    work.warp_imbalance = work.block_imbalance = 1;
    VEC_EACH (step, subject->steps) {
        WorkRow *row = &work.rows.items[step->row];
        if (loop_is_within(step->loop, shared->loop)) {
            row_repack(row, fill / repeats);
            row->sectors = fmax(fmin(row->sectors, step->work->sectors / repeats), row->l2_sectors);
            row->lines = fmin(row->lines, row->sectors);
        } else if (step->code == shared->run.end->code) {
            /* Each thread sets itself up. */
            row_repack(row, fmax(1 / repeats, warps / fmax(subject->warps * fill, shared->run.entries)));
        }
    }
    if (shared->sums)
        work_hoist(&work, subject, shared->loop, shared->run.iterations / ways);
    return work;
}
