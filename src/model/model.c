/* From one warp on an idle GPU to a block, a wave of blocks, and the launch. */
#include "model/model.h"

#include <math.h>

#include "model/clock.h"
#include "model/pace.h"
#include "model/stalls.h"

/* Times that overlap add up as a p-norm: nearly their maximum, and somewhat more where they are alike. */
static const double RESOURCE_OVERLAP = 6;
static const double LATENCY_OVERLAP = 3;
/* From a block's last instruction until the next block's first. */
static const double TURNAROUND_CLOCKS = 400;
static const double TURNAROUND_WARP_CLOCKS = 8;
static const double ARITHMETIC_OVERLAP = 6;
static const double ISSUE_LOSS = 1.05;
/* For each machine instruction that runs at all, since the instruction caches start cold. */
static const double FETCH_CLOCKS = 1;
static const double LAUNCH_SHARE = 1;
static const double LONGEST_START = 0.5;
static const double LONGEST_CROWDING = 1;
static const double RAMP = 0.2;
static const double RAMP_CLOCKS = 1000;
static const double START_RAMP = 0.3;
static const double START_OVERLAP = 8;
static const double LONGEST_OVERLAP = 3;
static const double LONGEST_PACE = 0.9;
static const double UNLUCKY = 1;
static const double FP64_DISPATCH = 0.35;
static const double LOCKSTEP = 0.5;
static const double BLOCK_OVERLAP = 3;
static const double MEMORY_OVERLAP = 2.3;
static const double MIXED_OVERLAP = 3;
static const double GPU_OVERLAP = 6;
/* Below this share of the time, even the busiest unit does not bind. */
static const double BINDING_SHARE = 0.6;
static const double QUARTERS = 4;

/* `alone` already holds `own`, and others' work raises that to `all`. */
static double overlap(double alone, double own, double all, double p)
{
    if (all <= own)
        return fmax(alone, all);
    return pow(pow(alone, p) - pow(fmin(own, alone), p) + pow(all, p), 1 / p);
}

static double norm_of(const double *clocks, size_t count, double p)
{
    double most = 0, sum = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, clocks[i]);
    for (size_t i = 0; i < count; i++)
        sum += clocks[i] > most / 5 ? pow(clocks[i] / most, p) : 0;
    return most * pow(sum, 1 / p);
}

/* Weights turn a demand into the time of a multiprocessor's quarters, and of the multiprocessor. */
static double sm_clocks(const Demand *demand, double of_quarters, double of_sm)
{
    double clocks[RESOURCE_FIRST_OF_GPU];
    for (Resource resource = 0; resource < RESOURCE_FIRST_OF_GPU; resource++)
        clocks[resource] = demand->clocks[resource] * (resource < RESOURCE_FIRST_OF_SM ? of_quarters : of_sm);
    clocks[RESOURCE_ISSUE] = clocks[RESOURCE_ISSUE] * ISSUE_LOSS + clocks[RESOURCE_FP64] * FP64_DISPATCH;
    clocks[RESOURCE_FIRST_OF_SM - 1] = norm_of(clocks, RESOURCE_FIRST_OF_SM, ARITHMETIC_OVERLAP);
    return norm_of(clocks + RESOURCE_FIRST_OF_SM - 1, RESOURCE_FIRST_OF_GPU - RESOURCE_FIRST_OF_SM + 1,
                   RESOURCE_OVERLAP);
}

static double gpu_clocks(const Demand *demand)
{
    return norm_of(demand->clocks + RESOURCE_FIRST_OF_GPU, RESOURCE_COUNT - RESOURCE_FIRST_OF_GPU, GPU_OVERLAP);
}

typedef struct Launch {
    Course course;
    double blocks;
    Demand demand;
    double chain[RUNNER_COUNT]; /* clocks of one warp on an idle GPU */
    double block_clocks;        /* of the mean block, alone on its multiprocessor */
    double lockstep_clocks;     /* of the first wave, if all its blocks went through each phase together */
    double code_issues;         /* machine instructions that ran at least once */
} Launch;

/* Of a multiprocessor with that many blocks. */
static double load_clocks(const Launch *self, const Demand *demand, double blocks)
{
    const double warps = ceil(blocks) * self->course.setting.block_warps, share = blocks / self->blocks;
    const double uneven = ceil(warps / QUARTERS - 1e-9) * QUARTERS / warps;
    return sm_clocks(demand, share * uneven, share);
}

/* Of a block that takes `alone` by itself, among `blocks` on its multiprocessor and `all_blocks` on the GPU. */
static double crowded_clocks(const Launch *self, const Demand *demand, double alone, double blocks, double all_blocks)
{
    const double load = load_clocks(self, demand, blocks), memory = gpu_clocks(demand) * all_blocks / self->blocks;
    const double in_sm = overlap(alone, load_clocks(self, demand, 1), load, LATENCY_OVERLAP);
    const double p = MEMORY_OVERLAP + (MIXED_OVERLAP - MEMORY_OVERLAP) * (in_sm > 0 ? load / in_sm : 0);
    return overlap(in_sm, 0, memory, p);
}

static void add_demand(Demand *sum, const Demand *demand)
{
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        sum->clocks[resource] += demand->clocks[resource];
}

/* A block's warps go through a phase together, so what they do in one cannot overlap with the next. */
typedef struct Phase {
    double chain;
    Demand demand;
} Phase;

static void end_phase(Launch *self, Phase *phase)
{
    const double warp = 1 / (self->blocks * self->course.setting.block_warps);
    if (phase->chain > 0) {
        const Setting *setting = &self->course.setting;
        const double alone = overlap(phase->chain, sm_clocks(&phase->demand, QUARTERS * warp, warp),
                                     load_clocks(self, &phase->demand, 1), BLOCK_OVERLAP);
        self->block_clocks += alone;
        self->lockstep_clocks +=
            crowded_clocks(self, &phase->demand, alone, setting->resident_blocks,
                           fmin(self->blocks, setting->resident_blocks * setting->multiprocessors));
    }
    add_demand(&self->demand, &phase->demand);
    *phase = (Phase){0};
}

/* Loops whose warps make different numbers of turns. */
typedef struct Uneven {
    double clocks, insns;
} Uneven;

static bool trips_vary(const Stretch *stretches, const Stretch *stretch)
{
    for (uint32_t loop = stretch->loop; loop != PTX_NONE; loop = stretches[loop].outer_loop)
        if (stretches[loop].trips_vary & (VARIES_THREAD | VARIES_BLOCK))
            return true;
    return false;
}

static void add_up_legs(Launch *self)
{
    const Work *work = self->course.setting.work;
    Phase phase = {0};
    Uneven uneven = {0};
    double insns[RUNNER_COUNT] = {0};
    VEC_EACH (part, work->kernel->parts) {
        const Stretch *stretches = part->outline.stretches;
        for (uint32_t index = 0; index < part->outline.stretch_count; index++) {
            const Stretch *stretch = &stretches[index];
            const Leg *leg = &self->course.legs[part->first_stretch + index];
            if (leg->visits <= 0)
                continue;
            const double length = stretch->end - stretch->begin;
            for (Runner runner = 0; runner < RUNNER_COUNT; runner++) {
                self->chain[runner] += leg->runs[runner] * leg->clocks;
                insns[runner] += leg->runs[runner] * length;
            }
            if (trips_vary(stretches, stretch)) {
                uneven.clocks += leg->visits * leg->clocks;
                uneven.insns += leg->visits * length;
            }
            if (stretch->loop == index && stretch->outer_loop == PTX_NONE && leg->visits > 4 * leg->entries)
                end_phase(self, &phase);
            self->code_issues += length * leg->turns;
            phase.chain += leg->runs[RUNNER_SLOWEST_IN_BLOCK] * leg->clocks;
            add_demand(&phase.demand, &leg->demand);
            if (part->outline.sites[stretch->end - 1].kind == SITE_BARRIER)
                end_phase(self, &phase);
        }
    }
    end_phase(self, &phase);
    /* The engine has counted how far the slowest ran. What branches do not explain is turns of uneven loops. */
    if (uneven.insns > 0) {
        const double in_block = insns[RUNNER_MEAN_WARP] * work->warp_imbalance, pace = uneven.clocks / uneven.insns;
        const double more = fmax(0, in_block - insns[RUNNER_SLOWEST_IN_BLOCK]) * pace;
        self->chain[RUNNER_SLOWEST_IN_BLOCK] += more;
        self->block_clocks += more;
        self->chain[RUNNER_SLOWEST] += fmax(0, in_block * work->block_imbalance - insns[RUNNER_SLOWEST]) * pace;
    }
    self->chain[RUNNER_SLOWEST] = fmax(self->chain[RUNNER_SLOWEST], self->chain[RUNNER_SLOWEST_IN_BLOCK]);
}

static double turnaround_clocks(const Setting *setting)
{
    return TURNAROUND_CLOCKS + TURNAROUND_WARP_CLOCKS * setting->block_warps;
}

static double wave_clocks(const Launch *self, double blocks, double all_blocks, double turnaround)
{
    return crowded_clocks(self, &self->demand, self->block_clocks + turnaround, blocks, all_blocks);
}

static void fill_units(Estimate *estimate, const Launch *self)
{
    const Setting *setting = &self->course.setting;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const double copies = resource < RESOURCE_FIRST_OF_GPU ? setting->multiprocessors : 1;
        double *ns = &estimate->unit_ns[resource_unit(resource)];
        *ns = fmax(*ns, self->demand.clocks[resource] / copies / setting->clocks_per_ns);
    }
    estimate->unit_ns[UNIT_BLOCKS] =
        self->blocks * fmax(setting->ceilings->block_ns, setting->block_warps * setting->ceilings->warp_ns);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        estimate->unit = estimate->unit_ns[unit] > estimate->unit_ns[estimate->unit] ? unit : estimate->unit;
}

static void fill_times(Estimate *estimate, const Launch *self)
{
    const Setting *setting = &self->course.setting;
    const double resident = setting->resident_blocks, slots = resident * setting->multiprocessors;
    const double full_waves = ceil(self->blocks / slots) - 1, left = self->blocks - full_waves * slots;
    const double busy = fmin(self->blocks, setting->multiprocessors), ns = 1 / setting->clocks_per_ns;
    const double full = full_waves > 0 ? wave_clocks(self, resident, slots, turnaround_clocks(setting)) : 0;
    const double each = ceil(left / setting->multiprocessors), excess = setting->work->block_imbalance - 1;
    const double last =
        wave_clocks(self, each + fmin(excess * (each - 1), UNLUCKY * sqrt(fmin(excess, 2) * (each - 1))), left, 0);
    const double even = full_waves > 0 ? full * self->blocks / slots : wave_clocks(self, left / busy, left, 0);

    const double first = wave_clocks(self, resident, fmin(self->blocks, slots), 0);
    const double in_step = LOCKSTEP * fmax(0, self->lockstep_clocks - first);
    const double stretch = self->chain[RUNNER_SLOWEST] / fmax(self->chain[RUNNER_SLOWEST_IN_BLOCK], 1);
    const double heavy = fmin(stretch, setting->work->block_imbalance), own = load_clocks(self, &self->demand, 1);
    const double longest = overlap(
        self->block_clocks + LONGEST_PACE * (self->chain[RUNNER_SLOWEST] - self->chain[RUNNER_SLOWEST_IN_BLOCK]), own,
        own * (1 + (heavy - 1) * LONGEST_CROWDING), LATENCY_OVERLAP);
    const double start = LONGEST_START * full_waves * full;
    const double all = overlap(full_waves * full + last, start + self->block_clocks, start + longest, LONGEST_OVERLAP);

    const double starts = estimate->unit_ns[UNIT_BLOCKS] / ns, life = fmin(self->block_clocks, RAMP_CLOCKS);
    const double memory = gpu_clocks(&self->demand);
    const double ramp = in_step + RAMP * fmin(life, memory) + START_RAMP * fmin(life, starts);
    const double total_ns = (overlap(all, 0, starts, START_OVERLAP) + ramp) * ns;
    estimate->launch_ns = LAUNCH_SHARE * setting->ceilings->kernel_ns + FETCH_CLOCKS * self->code_issues * ns;
    estimate->body_ns = fmin(total_ns, (overlap(even, 0, starts, START_OVERLAP) + ramp) * ns);
    estimate->tail_ns = total_ns - estimate->body_ns;
    estimate->time_ns = estimate->launch_ns + total_ns;
    const double chain = self->chain[RUNNER_SLOWEST_IN_BLOCK];
    estimate->latency_ns = (full_waves > 0 ? (chain + turnaround_clocks(setting)) * self->blocks / slots : chain) * ns;
}

/* As Nsight Compute has it: resident warps over the time that their multiprocessor has any. */
static double achieved_occupancy(const Estimate *estimate, const Launch *self, const Device *device)
{
    const Setting *setting = &self->course.setting;
    const double busy = fmin(self->blocks, setting->multiprocessors);
    const double resident = fmin(setting->resident_blocks, self->blocks / busy), waves = self->blocks / busy / resident;
    const double turnaround = waves > 1 ? turnaround_clocks(setting) : 0;
    const double life = wave_clocks(self, resident, resident * busy, turnaround) - turnaround;
    const double warp_clocks = life * waves * resident * setting->block_warps;
    const double clocks = fmax((estimate->body_ns + estimate->tail_ns / 2) * setting->clocks_per_ns, life * waves);
    return clocks > 0 ? warp_clocks / clocks * WARP_LANES / device->max_threads_per_sm : 0;
}

Bound estimate_bound(const Estimate *estimate, double time_ns)
{
#define UNIT(id, name, words, is_memory) is_memory,
    static const bool is_memory[] = {MODEL_UNITS(UNIT)};
    if (estimate->unit >= UNIT_BARRIERS || estimate->unit_ns[estimate->unit] < BINDING_SHARE * time_ns)
        return BOUND_LATENCY;
    return is_memory[estimate->unit] ? BOUND_MEMORY : BOUND_COMPUTE;
}

static Estimate estimate_launch(Launch *self, const Work *work, const ModelTarget *target, Stalls *waits)
{
    const LaunchShape shape = work->shape;
    Estimate estimate = {.occupancy =
                             occupancy_of(&target->device, shape.threads, shape.registers, shape.shared_bytes)};
    const uint32_t blocks_per_sm = MAX_OF(estimate.occupancy.blocks_per_sm, 1);
    *self = (Launch){.course = course_of(work, target, blocks_per_sm), .blocks = fmax((double)shape.blocks, 1)};
    pace_course(&self->course, waits);
    add_up_legs(self);
    fill_units(&estimate, self);
    fill_times(&estimate, self);
    estimate.waves = self->blocks / blocks_per_sm / target->device.multiprocessors;
    estimate.achieved_occupancy = achieved_occupancy(&estimate, self, &target->device);
    estimate.bound = estimate_bound(&estimate, estimate.time_ns);
    return estimate;
}

Estimate model_estimate(const Work *work, const ModelTarget *target)
{
    Launch launch;
    const Estimate estimate = estimate_launch(&launch, work, target, NULL);
    course_free(&launch.course);
    return estimate;
}

double model_launch_ns(const ModelKernel *kernel, const CountSet *counts, LaunchShape shape, const ModelTarget *target)
{
    Work work = work_of(kernel, counts, 1, shape, &target->device);
    const double time_ns = model_estimate(&work, target).time_ns;
    work_free(&work);
    return time_ns;
}

Stalls *model_stalls(const Work *work, const ModelTarget *target)
{
    Launch launch;
    Stalls *waits = alloc_zeroed(work->kernel->site_count + 1, sizeof *waits);
    estimate_launch(&launch, work, target, waits);
    const Setting *setting = &launch.course.setting;
    const double resident = setting->resident_blocks,
                 all_blocks = fmin(launch.blocks, resident * setting->multiprocessors);
    const double queued = wave_clocks(&launch, resident, all_blocks, 0) - launch.chain[RUNNER_SLOWEST_IN_BLOCK];
    stalls_add_barriers(waits, &launch.course);
    stalls_add_queues(waits, &launch.course, &launch.demand, fmax(queued, 0) * launch.blocks * setting->block_warps);
    Stalls *shares = stalls_by_row(waits, &launch.course);
    course_free(&launch.course);
    free(waits);
    return shares;
}
