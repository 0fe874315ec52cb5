#include "model/demand.h"

#include <math.h>

#include "model/memory.h"

/* Fitted to an H100. The clocks of a branch, more for its predicate to reach it, and more if its lanes part. */
static const double BRANCH_CLOCKS = 12;
static const double CONDITION_CLOCKS = 8.6;
static const double DIVERGENCE_CLOCKS = 33;
/* Instructions that ptxas adds around a branch whose lanes may part: BSSY and BSYNC. */
static const double RECONVERGENCE_ISSUES = 1.2;
/* ptxas lays the code out anew, which makes most unconditional branches fall through. */
static const double JUMPS_KEPT = 0.44;
/* Of a block's warps, the share that the last has to queue behind at a barrier; and the passes of L1 that each takes.
 */
static const double BARRIER_QUEUE = 0.74;
static const double BARRIER_PASSES = 0.39;
/* A fence's trips to L2 and back. */
static const double FENCE_TRIPS = 2.4;

Setting setting_of(const Work *work, const ModelTarget *target, uint32_t blocks_per_sm)
{
    const Ceilings *ceilings = &target->ceilings;
    const double multiprocessors = target->device.multiprocessors;
    Setting self = {
        .work = work,
        .ceilings = ceilings,
        .is_debug = model_kernel_module(work->kernel)->debug,
        .blocks = fmax(1, (double)work->shape.blocks),
        .multiprocessors = multiprocessors,
        .block_warps = fmax(1, ceil((double)work->shape.threads / WARP_LANES)),
        .resident_blocks = fmax(1, fmin(blocks_per_sm, ceil((double)work->shape.blocks / multiprocessors))),
        .clocks_per_ns = ceilings->clock_mhz / 1000,
        .step_clocks = {floor(ceilings->alu_latency + 0.25), floor(ceilings->fp64_latency + 0.25),
                        ceilings->special_latency, ceilings->shuffle_latency, BRANCH_CLOCKS},
    };
    self.first_wave = fmin(self.blocks, self.resident_blocks * multiprocessors);
    const double lanes[PIPE_COUNT] = {
        [PIPE_FP32] = ceilings->fp32_per_clock,
        [PIPE_FP16] = ceilings->fp16_per_clock / 2,
        [PIPE_FP64] = ceilings->fp64_per_clock,
        [PIPE_LOGIC] = ceilings->integer_per_clock,
        [PIPE_MULTIPLY] = ceilings->integer_multiply_per_clock,
        [PIPE_SPECIAL] = ceilings->special_per_clock,
        [PIPE_CONVERT] = ceilings->conversion_per_clock,
        [PIPE_CONVERT64] = ceilings->conversion64_per_clock,
        [PIPE_SHUFFLE] = ceilings->shuffle_per_clock,
        [PIPE_TENSOR] = ceilings->tensor_per_clock > 0 ? ceilings->tensor_per_clock : ceilings->fp32_per_clock,
    };
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        self.pipe_clocks[pipe] = WARP_LANES / lanes[pipe];
    memory_set_dram_rates(&self);
    return self;
}

static Resource resource_of(const Setting *setting, Pipe pipe)
{
    static const Resource resources[PIPE_COUNT] = {
        RESOURCE_FP32,    RESOURCE_FP16,    RESOURCE_FP64,    RESOURCE_LOGIC, RESOURCE_MULTIPLY,
        RESOURCE_SPECIAL, RESOURCE_SPECIAL, RESOURCE_SPECIAL, RESOURCE_L1,    RESOURCE_TENSOR};
    /* Where double precision is slow, its few units do the conversions too. */
    const bool is_slow = setting->pipe_clocks[PIPE_FP64] > setting->pipe_clocks[PIPE_SPECIAL];
    return pipe == PIPE_CONVERT64 && is_slow ? RESOURCE_FP64 : resources[pipe];
}

static Timing add_arithmetic(Demand *demand, const Setting *setting, const Cost *cost, double warps)
{
    Timing timing = {.issue = cost->issues, .stall = STALL_DEPENDENCY};
    demand->clocks[RESOURCE_ISSUE] += warps * cost->issues / setting->ceilings->issues_per_clock;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        if (!cost->pipes[pipe])
            continue;
        const Resource resource = resource_of(setting, pipe);
        const double clocks = cost->pipes[pipe] * setting->pipe_clocks[pipe];
        demand->clocks[resource] += warps * clocks;
        if (pipe == PIPE_MULTIPLY) /* integers are multiplied by some of the FP32 lanes */
            demand->clocks[RESOURCE_FP32] += warps * cost->pipes[pipe] * setting->pipe_clocks[PIPE_FP32];
        if (clocks * SM_QUARTERS > timing.interval) {
            timing.interval = (float)(clocks * SM_QUARTERS);
            timing.resource = (uint8_t)resource;
        }
    }
    for (Step step = 0; step < STEP_COUNT; step++)
        timing.latency += cost->steps[step] * (float)setting->step_clocks[step];
    return timing;
}

static Timing add_branch(Demand *demand, const Setting *setting, const Site *site, const WorkRow *row, double warps)
{
    const PtxInsn *insn = site->insn;
    const bool is_jump = insn->op == PTX_OP_BRA && insn->guard == PTX_NONE;
    const double share = is_jump ? JUMPS_KEPT : 1;
    Timing timing = add_arithmetic(demand, setting, &site->cost, warps * share);
    if (site->varies & VARIES_THREAD)
        demand->clocks[RESOURCE_ISSUE] += warps * RECONVERGENCE_ISSUES / setting->ceilings->issues_per_clock;
    const double divergent = row && row->warps > 0 ? row->divergent / row->warps : 0;
    timing.latency = (float)(timing.latency * share + (insn->guard != PTX_NONE ? CONDITION_CLOCKS : 0) +
                             divergent * DIVERGENCE_CLOCKS);
    timing.issue = timing.latency;
    timing.stall = STALL_BRANCH;
    return timing;
}

Timing demand_add(Demand *demand, const Setting *setting, const Site *site, const WorkRow *row, double visits,
                  double turns)
{
    const Ceilings *ceilings = setting->ceilings;
    const double reached = row ? row->warps : 0, issued = site->predicated && (!row || reached > 0) ? visits : reached;
    if (site->cost.issues <= 0 || issued <= 0)
        return (Timing){0};
    const double warps = site->counts_loop ? issued / turns : issued;
    const bool is_single = row && row->as_fp32 && site->kind == SITE_ARITHMETIC;
    const Cost *cost = &site->cost;
    Cost single;
    if (is_single) {
        single = cost_of(site->insn, (CostContext){.as_fp32 = true});
        cost = &single;
    }
    Timing timing = site->kind == SITE_BRANCH ? add_branch(demand, setting, site, row, warps)
                                              : add_arithmetic(demand, setting, cost, warps);
    if (site->kind >= SITE_LOAD && reached > 0) {
        memory_add(demand, &timing, setting, site, row);
    } else if (site->kind == SITE_BARRIER) {
        timing.issue = (float)(ceilings->barrier_clocks +
                               ceilings->barrier_warp_clocks * (setting->block_warps - 1) * BARRIER_QUEUE);
        timing.stall = STALL_BARRIER;
        demand->clocks[RESOURCE_L1] += warps * BARRIER_PASSES;
        demand->clocks[RESOURCE_BARRIER] += warps * ceilings->barrier_warp_clocks;
    } else if (site->kind == SITE_FENCE) {
        timing.issue = (float)(FENCE_TRIPS * ceilings->l2_latency);
        timing.stall = STALL_MEMORY;
    } else if (cost->branches || setting->is_debug) {
        timing.issue = fmaxf(timing.issue, timing.latency);
    }
    /* Where a warp's place in the block decides whether it makes an access, the block waits for those that do. */
    const double lead = site->condition & VARIES_THREAD && !(site->condition & (VARIES_BLOCK | VARIES_LOADED))
                            ? setting->block_warps
                            : 1;
    const float share = (float)fmin(1, (site->kind >= SITE_LOAD ? reached * lead : issued) / visits);
    timing.issue *= (float)fmin(1, issued / visits);
    timing.interval *= share;
    timing.latency *= share;
    timing.l1_miss *= share;
    timing.l2_miss *= share;
    timing.lines *= share;
    timing.registers *= share;
    return timing;
}

Unit resource_unit(Resource resource)
{
    static const Unit units[RESOURCE_COUNT] = {
        [RESOURCE_ISSUE] = UNIT_ISSUE,       [RESOURCE_FP32] = UNIT_FP32,        [RESOURCE_FP16] = UNIT_FP16,
        [RESOURCE_FP64] = UNIT_FP64,         [RESOURCE_LOGIC] = UNIT_INTEGER,    [RESOURCE_MULTIPLY] = UNIT_INTEGER,
        [RESOURCE_SPECIAL] = UNIT_SPECIAL,   [RESOURCE_TENSOR] = UNIT_TENSOR,    [RESOURCE_L1] = UNIT_L1,
        [RESOURCE_FROM_L2] = UNIT_L2,        [RESOURCE_TO_L2] = UNIT_L2,         [RESOURCE_TEXTURE] = UNIT_TEXTURE,
        [RESOURCE_CONSTANT] = UNIT_CONSTANT, [RESOURCE_BARRIER] = UNIT_BARRIERS, [RESOURCE_L2] = UNIT_L2,
        [RESOURCE_DRAM] = UNIT_DRAM,         [RESOURCE_ATOMICS] = UNIT_ATOMICS,  [RESOURCE_HOT_ADDRESS] = UNIT_ATOMICS,
    };
    return units[resource];
}
