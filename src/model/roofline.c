#include "model/roofline.h"

#include <math.h>

#include "record/access.h"

/* The shortest kernels take this long on an H100, whatever they do. */
static const double LAUNCH_NS = 2500;

/* Per multiprocessor and clock. */
static const double ISSUES_PER_CLOCK = 4;  /* warp instructions */
static const double SECTORS_PER_CLOCK = 4; /* through the L1 cache: one 128-byte line */
static const double TENSOR_LANES = 512;    /* dense half-precision FMAs, as on the first tensor cores */

static double arithmetic_clocks(const Device *device, const Totals *totals)
{
    const double single = ((double)totals->flops_fp32 + (double)totals->flops_fp16 / 2) / device->fp32_lanes;
    const double twice = (double)totals->flops_fp64 / device->fp64_lanes;
    const double tensor = (double)totals->flops_tensor / TENSOR_LANES;
    return fmax(single, fmax(twice, tensor)) / 2; /* a lane does an FMA a clock */
}

double roofline_time_ns(const Device *device, const Totals *totals, uint64_t blocks)
{
    const double sectors = (double)totals->global_load_sectors + (double)totals->global_store_sectors +
                           (double)totals->global_atomic_sectors + (double)totals->local_bytes / (double)SECTOR_BYTES;
    const double issue = (double)totals->warp_instructions / ISSUES_PER_CLOCK;
    const double l1 = (double)totals->shared_wavefronts + sectors / SECTORS_PER_CLOCK;
    const double clocks = fmax(arithmetic_clocks(device, totals), fmax(issue, l1));
    const double busy_multiprocessors = fmax(1, fmin((double)blocks, device->multiprocessors));
    const double core_ns = clocks / busy_multiprocessors * 1000 / device->boost_mhz;
    /* With no cache model, every sector is taken to come from DRAM. */
    const double memory_ns = sectors * (double)SECTOR_BYTES / device->bandwidth_gbs;
    return LAUNCH_NS + fmax(core_ns, memory_ns);
}

Roofline roofline_of(const Work *work, const ModelTarget *target, double time_ns)
{
    const Device *device = &target->device;
    const double sm_ghz = device->multiprocessors * (device->boost_mhz / 1000.0);
    const struct {
        const char *name;
        double flops, lanes;
    } precisions[] = {
        {"fp32", work->flops_fp32, device->fp32_lanes},
        {"fp64", work->flops_fp64, device->fp64_lanes},
        {"fp16", work->flops_fp16, 2.0 * device->fp32_lanes},
        {"tensor", work->flops_tensor, TENSOR_LANES},
    };
    Roofline self = {.levels = {{.peak_gbs = SECTORS_PER_CLOCK * SECTOR_BYTES * sm_ghz},
                                {.peak_gbs = 2.0 * device->bandwidth_gbs},
                                {.peak_gbs = device->bandwidth_gbs}}};
    double longest = -1;
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        self.flops += precisions[i].flops;
        if (precisions[i].flops / precisions[i].lanes > longest) {
            longest = precisions[i].flops / precisions[i].lanes;
            self.precision = precisions[i].name;
            self.peak_gflops = 2 * precisions[i].lanes * sm_ghz;
        }
    }
    self.gflops = self.flops / time_ns;
    VEC_EACH (row, work->rows) {
        self.levels[LEVEL_L1].bytes += row->sectors * SECTOR_BYTES + row->wavefronts * SHARED_BANKS * BANK_BYTES;
        self.levels[LEVEL_L2].bytes += row->l2_sectors * SECTOR_BYTES;
        self.levels[LEVEL_DRAM].bytes += row->dram_sectors * SECTOR_BYTES;
    }
    for (RooflineLevel *level = self.levels; level < self.levels + LEVEL_COUNT; level++) {
        level->intensity = level->bytes > 0 ? self.flops / level->bytes : NAN;
        level->gbs = level->bytes / time_ns;
    }
    return self;
}
