#include "model/model.h"

#include <math.h>

#include "model/clock.h"
#include "record/access.h"

static const double LAUNCH_NS = 1500;

static Unit pipe_of(const PtxInsn *insn, const WorkRow *row)
{
    if (!(ptx_op_properties(insn->op) & PTX_PURE) || insn->op == PTX_OP_MOV)
        return UNIT_ISSUE;
    if (ptx_type_kind(insn->types[0]) != PTX_KIND_FLOAT)
        return UNIT_INTEGER;
    return insn->types[0] == PTX_F64 && !row->as_fp32 ? UNIT_FP64 : UNIT_FP32;
}

static Stalls waits_of(const WorkRow *row)
{
    return (Stalls){{[STALL_ISSUE] = row->warps,
                     [STALL_DEPENDENCY] = 2 * row->warps,
                     [STALL_MEMORY] = 200 * row->requests,
                     [STALL_SHARED] = 8 * row->shared_requests + 2 * row->wavefronts}};
}

Estimate model_estimate(const Work *work, const ModelTarget *target)
{
    const Device *device = &target->device;
    const LaunchShape shape = work->shape;
    Estimate self = {.launch_ns = LAUNCH_NS,
                     .occupancy = occupancy_of(device, shape.threads, shape.registers, shape.shared_bytes)};
    const double clock_ns = 1000.0 / device->boost_mhz, sms = device->multiprocessors, blocks = (double)shape.blocks;
    const double lanes[UNIT_COUNT] = {
        [UNIT_FP32] = device->fp32_lanes, [UNIT_FP64] = device->fp64_lanes, [UNIT_INTEGER] = 64};
    double waits = 0;
    VEC_EACH (row, work->rows) {
        const Unit pipe = pipe_of(&model_kernel_module(work->kernel)->insns[row->insn], row);
        if (pipe != UNIT_ISSUE)
            self.unit_ns[pipe] += row->warps * WARP_LANES / lanes[pipe] * clock_ns / sms;
        self.unit_ns[UNIT_ISSUE] += row->warps / 4 * clock_ns / sms;
        self.unit_ns[UNIT_L1] += (row->lines + row->wavefronts) * clock_ns / sms;
        self.unit_ns[UNIT_L2] += row->l2_sectors * SECTOR_BYTES / (2.0 * device->bandwidth_gbs);
        self.unit_ns[UNIT_DRAM] += row->dram_sectors * SECTOR_BYTES / device->bandwidth_gbs;
        self.unit_ns[UNIT_ATOMICS] += row->contended * 2 * clock_ns;
        const Stalls stalls = waits_of(row);
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            waits += stalls.share[stall];
    }
    const double slots = MAX_OF(1, self.occupancy.blocks_per_sm) * sms, busy = fmin(blocks, sms);
    const double resident = fmin(blocks, slots) * ceil((double)shape.threads / WARP_LANES);
    self.waves = blocks / slots;
    self.achieved_occupancy = resident / busy * WARP_LANES / device->max_threads_per_sm;
    self.latency_ns = waits / resident * clock_ns;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        self.unit = self.unit_ns[unit] > self.unit_ns[self.unit] ? unit : self.unit;
        self.body_ns = fmax(self.body_ns, self.unit_ns[unit] * (unit <= UNIT_CONSTANT ? sms / busy : 1));
    }
    self.body_ns = fmax(self.body_ns, self.latency_ns);
    self.tail_ns = self.body_ns * (ceil(blocks / busy) * busy / blocks - 1);
    self.time_ns = self.launch_ns + self.body_ns + self.tail_ns;
    self.bound = self.unit_ns[self.unit] < 0.6 * self.time_ns ? BOUND_LATENCY
                 : self.unit >= UNIT_L1                       ? BOUND_MEMORY
                                                              : BOUND_COMPUTE;
    return self;
}

double model_launch_ns(const ModelKernel *kernel, const CountSet *counts, LaunchShape shape, const ModelTarget *target)
{
    Work work = work_of(kernel, counts, 1, shape);
    const double time_ns = model_estimate(&work, target).time_ns;
    work_free(&work);
    return time_ns;
}

Stalls *model_stalls(const Work *work, const ModelTarget *target)
{
    (void)target;
    Stalls *stalls = alloc_zeroed(work->rows.count + 1, sizeof *stalls);
    double total = 0;
    for (size_t i = 0; i < work->rows.count; i++) {
        stalls[i] = waits_of(&work->rows.items[i]);
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            total += stalls[i].share[stall];
    }
    for (size_t i = 0; total > 0 && i < work->rows.count; i++)
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            stalls[i].share[stall] /= total;
    return stalls;
}
