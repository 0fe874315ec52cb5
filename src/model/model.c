/* From a block to waves of blocks, and the launch. */
#include "model/model.h"

#include <math.h>

#include "model/block.h"
#include "model/clock.h"
#include "model/overlap.h"
#include "model/pace.h"
#include "model/stalls.h"

/* Fitted to an H100. From a block's last instruction until the next block's first, and more for each of its warps. */
static const double TURNAROUND_CLOCKS = 270;
static const double TURNAROUND_WARP_CLOCKS = 10;
/* The constant and instruction caches start cold: for the parameters, and for each instruction that runs at all. */
static const double PARAMETER_CLOCKS = 210;
static const double FETCH_CLOCKS = 0.91;
/* Of a block's life, up to RAMP_CLOCKS, which passes before memory is busy and after the last block has started. */
static const double MEMORY_RAMP = 0.2;
static const double START_RAMP = 0.34;
static const double RAMP_CLOCKS = 770;
/* How far the first wave's blocks keep in step, from 0 to 1. */
static const double IN_STEP = 0.35;
/* Standard deviations by which the busiest multiprocessor of the last wave is above the mean. */
static const double UNLUCKY = 1.03;
/* The p for the slowest block with the others, and for the blocks' time with that of starting them. */
static const double SLOWEST_OVERLAP = 1.6;
static const double START_OVERLAP = 9.1;
/* The scheduler favours old warps, so those that queue end one after the other: this share of their life is lost. */
static const double STAGGER = 0.3;
/* Below this share of the time, even the busiest unit does not bind. */
static const double BINDING_SHARE = 0.6;

typedef struct Launch {
    Course course;
    BlockTimes block;
    double full_waves, last_wave; /* the waves before the last, and the blocks of the last */
    double turnaround;
} Launch;

static double wave_clocks(const Launch *self, double blocks, double all_blocks, double turnaround)
{
    return crowded_clocks(&self->course.setting, &self->block.demand, self->block.alone + turnaround, blocks,
                          all_blocks);
}

static void fill_units(Estimate *estimate, const Launch *self)
{
    const Setting *setting = &self->course.setting;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const double copies = resource < RESOURCE_FIRST_OF_GPU ? setting->multiprocessors : 1;
        double *ns = &estimate->unit_ns[resource_unit(resource)];
        *ns = fmax(*ns, self->block.demand.clocks[resource] / copies / setting->clocks_per_ns);
    }
    estimate->unit_ns[UNIT_BLOCKS] =
        setting->blocks * fmax(setting->ceilings->block_ns, setting->block_warps * setting->ceilings->warp_ns);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        estimate->unit = estimate->unit_ns[unit] > estimate->unit_ns[estimate->unit] ? unit : estimate->unit;
}

/* Earlier waves even out, since a multiprocessor takes a block when it has room. The last is dealt out as it comes. */
static double last_wave_clocks(const Launch *self)
{
    const Setting *setting = &self->course.setting;
    const double others = ceil(self->last_wave / setting->multiprocessors) - 1;
    const double excess = setting->work->block_imbalance - 1, variance = fmin(excess, 2);
    return wave_clocks(self, 1 + others + fmin(excess * others, UNLUCKY * sqrt(variance * others)), self->last_wave, 0);
}

static double ramp_clocks(const Launch *self, double starts)
{
    const Setting *setting = &self->course.setting;
    const double life = fmin(self->block.alone, RAMP_CLOCKS);
    const double mixed = wave_clocks(self, setting->resident_blocks, setting->first_wave, 0);
    return IN_STEP * fmax(0, self->block.in_step - mixed) + MEMORY_RAMP * fmin(life, gpu_load(&self->block.demand)) +
           START_RAMP * fmin(life, starts);
}

static void fill_times(Estimate *estimate, const Launch *self)
{
    const Setting *setting = &self->course.setting;
    const BlockTimes *block = &self->block;
    const double ns = 1 / setting->clocks_per_ns, waves = setting->blocks / setting->first_wave;
    const double resident = setting->first_wave / fmin(setting->blocks, setting->multiprocessors);
    const double wave = wave_clocks(self, resident, setting->first_wave, self->turnaround);
    const double before = self->full_waves * wave;
    /* The slowest block starts halfway through, on average. */
    const double whole = overlap_of(before + last_wave_clocks(self), before / 2 + block->alone,
                                    before / 2 + block->slowest, SLOWEST_OVERLAP);
    const double starts = estimate->unit_ns[UNIT_BLOCKS] / ns, ramp = ramp_clocks(self, starts);
    const double total_ns = (overlap_of(whole, 0, starts, START_OVERLAP) + ramp) * ns;

    const double parameters = block->code_issues > 1 ? PARAMETER_CLOCKS : 0;
    estimate->launch_ns = setting->ceilings->kernel_ns + (parameters + FETCH_CLOCKS * block->code_issues) * ns;
    estimate->body_ns = fmin(total_ns, (overlap_of(waves * wave, 0, starts, START_OVERLAP) + ramp) * ns);
    estimate->tail_ns = total_ns - estimate->body_ns;
    estimate->time_ns = estimate->launch_ns + total_ns;
    estimate->latency_ns = (block->chain[RUNNER_SLOWEST_IN_BLOCK] + self->turnaround) * waves * ns;
}

/* As Nsight Compute has it: resident warps over the time that their multiprocessor has any. */
static double achieved_occupancy(const Estimate *estimate, const Launch *self, const Device *device)
{
    const Setting *setting = &self->course.setting;
    const double resident = setting->first_wave / fmin(setting->blocks, setting->multiprocessors);
    const double waves = setting->blocks / setting->first_wave;
    const double life = wave_clocks(self, resident, setting->first_wave, self->turnaround) - self->turnaround;
    if (life <= 0 || self->block.alone <= 0)
        return 0;
    const double queued = fmax(0, 1 - self->block.chain[RUNNER_SLOWEST_IN_BLOCK] / life);
    const double stagger = self->block.has_barriers ? 0 : STAGGER * queued / sqrt(waves);
    const double alive = (1 - stagger) * (1 - fmin(fmax(self->block.drain / self->block.alone, 0), 1));
    const double tail_ns =
        estimate->tail_ns /
        (resident < 2 ? 16 : 2 * setting->work->block_imbalance); /* few multiprocessors are left by then */
    const double busy = fmin(1, life * waves / ((estimate->body_ns + tail_ns) * setting->clocks_per_ns));
    const double warps = fmax(1, resident * setting->block_warps * alive * busy);
    return fmin(1, warps * WARP_LANES / device->max_threads_per_sm);
}

Bound estimate_bound(const Estimate *estimate, double time_ns)
{
#define UNIT(id, name, words, bound) BOUND_##bound,
    static const Bound bounds[] = {MODEL_UNITS(UNIT)};
    return estimate->unit_ns[estimate->unit] < BINDING_SHARE * time_ns ? BOUND_LATENCY : bounds[estimate->unit];
}

/* The caller frees the course. `waits` is as for pace_course. */
static Launch launch_of(const Work *work, const ModelTarget *target, Occupancy occupancy, Stalls *waits)
{
    Launch self = {.course = course_of(work, target, MAX_OF(occupancy.blocks_per_sm, 1))};
    const Setting *setting = &self.course.setting;
    pace_course(&self.course, waits);
    self.block = block_times(&self.course);
    self.full_waves = ceil(setting->blocks / setting->first_wave) - 1;
    self.last_wave = setting->blocks - self.full_waves * setting->first_wave;
    self.turnaround = self.full_waves > 0 ? TURNAROUND_CLOCKS + TURNAROUND_WARP_CLOCKS * setting->block_warps : 0;
    return self;
}

static Occupancy occupancy_for(LaunchShape shape, const ModelTarget *target)
{
    return occupancy_of(&target->device, shape.threads, shape.registers, shape.shared_bytes);
}

Estimate model_estimate(const Work *work, const ModelTarget *target)
{
    Estimate estimate = {.occupancy = occupancy_for(work->shape, target)};
    Launch launch = launch_of(work, target, estimate.occupancy, NULL);
    fill_units(&estimate, &launch);
    fill_times(&estimate, &launch);
    estimate.waves =
        launch.course.setting.blocks / MAX_OF(estimate.occupancy.blocks_per_sm, 1) / target->device.multiprocessors;
    estimate.achieved_occupancy = achieved_occupancy(&estimate, &launch, &target->device);
    estimate.bound = estimate_bound(&estimate, estimate.time_ns);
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
    Stalls *waits = alloc_zeroed(work->kernel->site_count + 1, sizeof *waits);
    Launch launch = launch_of(work, target, occupancy_for(work->shape, target), waits);
    const Setting *setting = &launch.course.setting;
    const double life = wave_clocks(&launch, setting->resident_blocks, setting->first_wave, 0);
    const double queued = fmax(0, life - launch.block.chain[RUNNER_SLOWEST_IN_BLOCK]);
    stalls_add_barriers(waits, &launch.course);
    stalls_add_queues(waits, &launch.course, &launch.block.demand, queued * setting->blocks * setting->block_warps);
    Stalls *shares = stalls_by_row(waits, &launch.course);
    course_free(&launch.course);
    free(waits);
    return shares;
}
