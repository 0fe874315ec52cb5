#include "model/roofline.h"

#include <math.h>

#include "record/access.h"

static void fill_peak(Roofline *self, const Work *work, const ModelTarget *target, double sm_ghz)
{
    const Ceilings *ceilings = &target->ceilings;
    const struct {
        const char *name;
        double flops, lanes;
    } precisions[] = {
        {"fp32", work->flops_fp32, target->device.fp32_lanes},
        {"fp64", work->flops_fp64, target->device.fp64_lanes},
        {"fp16", work->flops_fp16, ceilings->fp16_per_clock},
        {"tensor", work->flops_tensor, fmax(ceilings->tensor_per_clock, ceilings->fp32_per_clock)},
    };
    double longest = -1;
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        self->flops += precisions[i].flops;
        if (precisions[i].flops / precisions[i].lanes > longest) {
            longest = precisions[i].flops / precisions[i].lanes;
            self->precision = precisions[i].name;
            self->peak_gflops = 2 * precisions[i].lanes * sm_ghz; /* an FMA is two */
        }
    }
}

Roofline roofline_of(const Work *work, const ModelTarget *target, double time_ns)
{
    const Ceilings *ceilings = &target->ceilings;
    const double sm_ghz = target->device.multiprocessors * (ceilings->clock_mhz / 1000);
    Roofline self = {
        .levels = {{.peak_gbs = fmax(ceilings->l1_bytes_per_clock, ceilings->shared_bytes_per_clock) * sm_ghz},
                   {.peak_gbs = ceilings->l2_read_gbs},
                   {.peak_gbs = target->device.bandwidth_gbs}}};
    fill_peak(&self, work, target, sm_ghz);
    self.gflops = self.flops / time_ns;
    VEC_EACH (row, work->rows) {
        /* Of shared memory, the words that lanes get: a conflict or a broadcast moves less than a whole wavefront. */
        const PtxInsn *insn = &model_kernel_module(work->kernel)->insns[row->insn];
        const double asked = row->lanes * ptx_type_bits(insn->types[0]) / 8 * insn->vector;
        self.levels[LEVEL_L1].bytes +=
            row->sectors * SECTOR_BYTES + fmin(asked, row->wavefronts * SHARED_BANKS * BANK_BYTES);
        self.levels[LEVEL_L2].bytes += row->l2_sectors * SECTOR_BYTES;
        self.levels[LEVEL_DRAM].bytes += row->dram_sectors * SECTOR_BYTES;
    }
    for (RooflineLevel *level = self.levels; level < self.levels + LEVEL_COUNT; level++) {
        level->intensity = level->bytes >= 1 ? self.flops / level->bytes : NAN;
        level->gbs = level->bytes / time_ns;
    }
    return self;
}
