#include "model/work.h"

#include <math.h>

#include "record/access.h"

enum { LINE_SECTORS = 4 };

static WorkRow row_of(const PtxInsn *insn, const InsnCounts *counts)
{
    const double local_bytes = (double)counts->local_lanes * ptx_type_bits(insn->types[0]) / 8 * insn->vector;
    WorkRow row = {
        .insn = insn->index,
        .warps = (double)counts->warps,
        .lanes = (double)counts->enabled,
        .divergent = (double)counts->divergent,
        .requests = (double)(counts->local_lanes ? counts->warps : counts->global_requests),
        .sectors = (double)counts->global_sectors + local_bytes / SECTOR_BYTES,
        .l2_sectors = (double)counts->global_sectors,
        .dram_sectors = (double)counts->global_sectors,
        .shared_requests = (double)counts->shared_requests,
        .wavefronts = (double)counts->shared_wavefronts,
    };
    row.lines = fmax(row.requests, row.sectors / LINE_SECTORS);
    return row;
}

Work work_of(const ModelKernel *kernel, const CountSet *counts, uint64_t launches, LaunchShape shape)
{
    const PtxModule *module = model_kernel_module(kernel);
    const Totals totals = totals_of(module, counts);
    const double mean = 1 / (double)MAX_OF(launches, 1);
    Work work = {
        .kernel = kernel,
        .shape = shape,
        .warp_imbalance = 1,
        .block_imbalance = 1,
        .flops_fp16 = (double)totals.flops_fp16 * mean,
        .flops_fp32 = (double)totals.flops_fp32 * mean,
        .flops_fp64 = (double)totals.flops_fp64 * mean,
        .flops_tensor = (double)totals.flops_tensor * mean,
    };
    VEC_RESERVE(work.rows, counts->rows.count);
    VEC_EACH (counted, counts->rows) {
        WorkRow row = row_of(&module->insns[counted->insn], &counted->counts);
        work_row_scale(&row, mean);
        VEC_PUSH(work.rows, row);
    }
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
    double *const counts[] = {&row->warps,           &row->lanes,      &row->divergent,  &row->requests,
                              &row->lines,           &row->sectors,    &row->l2_sectors, &row->dram_sectors,
                              &row->shared_requests, &row->wavefronts, &row->contended};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] *= factor;
}

void work_row_coalesce(WorkRow *row, double sectors)
{
    row->sectors = fmin(row->sectors, sectors);
    row->lines = fmin(row->lines, fmax(row->requests, row->sectors / LINE_SECTORS));
    row->l2_sectors = fmin(row->l2_sectors, row->sectors);
    row->dram_sectors = fmin(row->dram_sectors, row->sectors);
}
