#include "model/block.h"

#include <math.h>

#include "model/overlap.h"

/* The p for a warp's latency with the load of its block's other warps, fitted to an H100. */
static const double BLOCK_OVERLAP = 3.4;
/* A loop with more turns than this is a phase of its own. */
enum { PHASE_TURNS = 4 };

/* A block's warps go through a phase together, so what they do in one cannot overlap with the next. */
typedef struct Phase {
    double chain;
    Demand demand;
} Phase;

typedef struct Tally {
    const Setting *setting;
    BlockTimes times;
    Phase phase;
    double insns[RUNNER_COUNT];         /* of PTX, that one warp runs */
    double uneven_clocks, uneven_insns; /* in loops whose warps make different numbers of turns */
} Tally;

static void add_demand(Demand *sum, const Demand *demand)
{
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        sum->clocks[resource] += demand->clocks[resource];
}

static void end_phase(Tally *self)
{
    const Setting *setting = self->setting;
    const Demand *demand = &self->phase.demand;
    if (self->phase.chain > 0) {
        const double alone =
            overlap_of(self->phase.chain, warp_load(setting, demand), sm_load(setting, demand, 1), BLOCK_OVERLAP);
        self->times.alone += alone;
        self->times.in_step += crowded_clocks(setting, demand, alone, setting->resident_blocks, setting->first_wave);
    }
    add_demand(&self->times.demand, demand);
    self->phase = (Phase){0};
}

static bool trips_vary(const Stretch *stretches, const Stretch *stretch)
{
    for (uint32_t loop = stretch->loop; loop != PTX_NONE; loop = stretches[loop].outer_loop)
        if (stretches[loop].trips_vary & (VARIES_THREAD | VARIES_BLOCK))
            return true;
    return false;
}

static void add_leg(Tally *self, const Outline *outline, uint32_t index, const Leg *leg)
{
    const Stretch *stretch = &outline->stretches[index];
    const double length = stretch->end - stretch->begin;
    if (stretch->loop == index && stretch->outer_loop == PTX_NONE && leg->visits > PHASE_TURNS * leg->entries)
        end_phase(self);
    for (Runner runner = 0; runner < RUNNER_COUNT; runner++) {
        self->times.chain[runner] += leg->runs[runner] * leg->clocks;
        self->insns[runner] += leg->runs[runner] * length;
    }
    if (trips_vary(outline->stretches, stretch)) {
        self->uneven_clocks += leg->visits * leg->clocks;
        self->uneven_insns += leg->visits * length;
    }
    self->times.code_issues += stretch->issues * leg->turns;
    self->times.drain += (leg->runs[RUNNER_SLOWEST_IN_BLOCK] - leg->runs[RUNNER_MEAN_WARP]) * leg->clocks;
    self->phase.chain += leg->runs[RUNNER_SLOWEST_IN_BLOCK] * leg->clocks;
    add_demand(&self->phase.demand, &leg->demand);
    if (outline->sites[stretch->end - 1].kind == SITE_BARRIER) {
        self->times.drain = 0;
        self->times.has_barriers |= stretch->loop != PTX_NONE;
        end_phase(self);
    }
}

/* Moves a runner towards another by so many instructions, but not past it. Returns the clocks that it gains. */
static double move_towards(Tally *self, Runner runner, Runner goal, double insns)
{
    const double apart = self->insns[goal] - self->insns[runner];
    const double share = insns * apart > 0 ? fmin(insns / apart, 1) : 0;
    const double clocks = share * (self->times.chain[goal] - self->times.chain[runner]);
    self->insns[runner] += share * apart;
    self->times.chain[runner] += clocks;
    return clocks;
}

/* The cpu engine has counted how far the slowest warps ran. That tells how many blocks take a rare way, and whether one
 * block takes them all. What branches do not explain is turns of uneven loops. */
static void match_counts(Tally *self)
{
    const Work *work = self->setting->work;
    const double *insns = self->insns;
    double in_block = 0, more = 0;
    VEC_EACH (row, work->rows)
        in_block += row->warps;
    in_block *= work->warp_imbalance / (self->setting->blocks * self->setting->block_warps);
    const double further = in_block * (work->block_imbalance - 1);
    if (work->traffic.source <= TRAFFIC_SAMPLED) {
        more = move_towards(self, RUNNER_SLOWEST_IN_BLOCK, RUNNER_SLOWEST,
                            fmax(0, in_block - insns[RUNNER_SLOWEST_IN_BLOCK]));
        move_towards(self, RUNNER_SLOWEST, RUNNER_SLOWEST_IN_BLOCK,
                     fmin(0, insns[RUNNER_SLOWEST_IN_BLOCK] + further - insns[RUNNER_SLOWEST]));
    }
    if (self->uneven_insns > 0) {
        const double pace = self->uneven_clocks / self->uneven_insns;
        const double turning = fmax(0, in_block - insns[RUNNER_SLOWEST_IN_BLOCK]) * pace;
        self->times.chain[RUNNER_SLOWEST_IN_BLOCK] += turning;
        self->times.chain[RUNNER_SLOWEST] += fmax(0, in_block + further - insns[RUNNER_SLOWEST]) * pace;
        more += turning;
    }
    self->times.alone += fmax(0, more);
    self->times.drain += fmax(0, more);
}

static double slowest_block(const Setting *setting, const BlockTimes *times)
{
    const double mean = times->chain[RUNNER_SLOWEST_IN_BLOCK], more = fmax(0, times->chain[RUNNER_SLOWEST] - mean);
    const double heavier = fmin(1 + more / fmax(mean, 1), setting->work->block_imbalance);
    const double load = sm_load(setting, &times->demand, 1);
    return overlap_of(times->alone + more, load, load * heavier, BLOCK_OVERLAP);
}

BlockTimes block_times(const Course *course)
{
    Tally self = {.setting = &course->setting};
    VEC_EACH (part, course->setting.work->kernel->parts)
        for (uint32_t index = 0; index < part->outline.stretch_count; index++)
            if (course->legs[part->first_stretch + index].visits > 0)
                add_leg(&self, &part->outline, index, &course->legs[part->first_stretch + index]);
    end_phase(&self);
    match_counts(&self);
    self.times.slowest = slowest_block(self.setting, &self.times);
    return self.times;
}
