#include "model/work.h"

#include <math.h>

#include "cache/geometry.h"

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
