#include "model/pace.h"

#include <math.h>

/* Fitted to an H100. Registers that hold addresses and counters, and so cannot receive loads. */
static const double KEPT_REGISTERS = 14;
/* A whole line comes from L2 later than the one word that a calibration waits for. */
static const double L2_LINE = 1.19;
/* Lines lie at different distances, and a warp waits for the furthest: so much more for each e-fold of lines. */
static const double L2_SPREAD = 0.037;
static const double DRAM_SPREAD = 0.09;
/* How far the lines of the block's other warps count too: where warps keep in step, and in loops where they drift. */
static const double COMPANY = 0.85;
static const double LOOP_COMPANY = 0.25;
/* The power of those warps by which that raises the chance of a miss in L1. */
static const double COMPANY_MISSES = 0.3;
/* The instruction caches hold so many instructions, and code from beyond each takes so many clocks more for one. */
enum { NEAR_CODE = 2048, FAR_CODE = 8192 };
static const double NEAR_FETCH_CLOCKS = 2.3;
static const double FAR_FETCH_CLOCKS = 5;

enum { USUAL_REGISTERS = 32, MOST_LOADS = 64 };

typedef struct Slot {
    double ready;
    float visits;  /* of the stretch that makes it */
    uint32_t site; /* that makes it */
} Slot;

/* Loads that are under way together. They return in order, so each waits for the misses of all before it. */
typedef struct Batch {
    Slot last;
    double lines;          /* asked of L2 */
    double l1_hit, l2_hit; /* chances that none has missed */
} Batch;

/* The loads of a pass that still hold their registers, oldest first. */
typedef struct Flight {
    Slot loads[MOST_LOADS];
    uint32_t first, count;
    double registers;
} Flight;

typedef struct Walker {
    const Course *course;
    const Site *sites;
    const Timing *timings;
    Stalls *waits;
    double weight;      /* visits that the pass at hand stands for */
    double company;     /* e-folds of the warps that the block waits for, beside this one */
    double more_misses; /* times as likely as this one, one of them misses in L1 */
    double visits;      /* of the stretch at hand */
    double window;      /* registers that loads can fill */
    double clock, free_at[RESOURCE_COUNT];
    Batch batch;
    Flight flight;
    Slot copies; /* the last asynchronous one */
    Slot *slots;
} Walker;

static void charge(const Walker *self, uint32_t site, Stall stall, double clocks)
{
    if (self->waits)
        self->waits[site].share[stall] += clocks * self->weight;
}

/* A value from before a loop is waited for in its first turn only, so the mean turn waits for a share. */
static double wait_of(const Walker *self, Slot slot)
{
    return slot.ready > self->clock ? (slot.ready - self->clock) * fmin(1, slot.visits / self->visits) : 0;
}

static void wait_for(Walker *self, Slot *slot)
{
    if (slot->ready <= self->clock)
        return;
    const double clocks = wait_of(self, *slot);
    charge(self, slot->site, self->timings[slot->site].stall, clocks);
    slot->ready = self->clock += clocks;
}

static void make_room(Walker *self, double registers)
{
    Flight *flight = &self->flight;
    while (flight->count == MOST_LOADS || (flight->count && flight->registers + registers > self->window)) {
        Slot oldest = flight->loads[flight->first++ % MOST_LOADS];
        wait_for(self, &oldest);
        flight->registers -= self->timings[oldest.site].registers;
        flight->count--;
    }
}

static Slot start_load(Walker *self, uint32_t site)
{
    const Ceilings *ceilings = self->course->setting.ceilings;
    const Timing *timing = &self->timings[site];
    const bool holds_registers = self->sites[site].kind != SITE_COPY;
    if (holds_registers)
        make_room(self, timing->registers);
    Batch *batch = &self->batch;
    if (self->clock >= batch->last.ready || self->visits > 2 * batch->last.visits)
        *batch = (Batch){.l1_hit = 1, .l2_hit = 1};
    batch->l1_hit *= 1 - fmin(1, timing->l1_miss * self->more_misses);
    batch->l2_hit *= 1 - timing->l2_miss;
    batch->lines += timing->lines;
    const double spread = (batch->lines > 1 ? log(batch->lines) : 0) + self->company;
    const double to_l2 = (ceilings->l2_latency - ceilings->l1_latency) * (L2_LINE + L2_SPREAD * spread);
    const double to_dram = (ceilings->dram_latency - ceilings->l2_latency) * (1 + DRAM_SPREAD * spread);
    const double latency = timing->latency + (1 - batch->l1_hit) * to_l2 + (1 - batch->l2_hit) * to_dram;
    const Slot load = {self->clock + latency, (float)self->visits, site};
    if (load.ready > batch->last.ready)
        batch->last = load;
    if (holds_registers) {
        self->flight.loads[(self->flight.first + self->flight.count++) % MOST_LOADS] = load;
        self->flight.registers += timing->registers;
    }
    return load;
}

static void issue(Walker *self, const Schedule *schedule, const Node *node)
{
    const Timing *timing = &self->timings[node->site];
    Slot latest = {0};
    for (uint32_t i = 0; i < node->input_count; i++) {
        Slot *input = &self->slots[schedule->inputs[node->first_input + i]];
        if (timing->issue > 0)
            wait_for(self, input);
        else if (wait_of(self, *input) > wait_of(self, latest))
            latest = *input;
    }
    if (timing->issue <= 0) {
        self->slots[node->slot] = latest;
        return;
    }
    const SiteKind kind = self->sites[node->site].kind;
    if (kind == SITE_AWAIT)
        wait_for(self, &self->copies);
    if (timing->interval > 0) {
        const double queued = fmax(0, self->free_at[timing->resource] - self->clock);
        charge(self, node->site, timing->stall == STALL_DEPENDENCY ? STALL_PIPE : timing->stall, queued);
        self->clock += queued;
    }
    self->slots[node->slot] = timing->registers > 0
                                  ? start_load(self, node->site)
                                  : (Slot){self->clock + timing->latency, (float)self->visits, node->site};
    if (kind == SITE_COPY)
        self->copies = self->slots[node->slot];
    if (timing->interval > 0)
        self->free_at[timing->resource] = self->clock + timing->interval;
    const double issuing = fminf(timing->issue, self->sites[node->site].cost.issues);
    charge(self, node->site, STALL_ISSUE, issuing);
    charge(self, node->site, timing->stall, timing->issue - issuing);
    self->clock += timing->issue;
}

/* Returns the clocks of one turn. What follows sees the state after a pass that was made with that chance. */
static double pass(Walker *self, const Schedule *schedule, double visits, double chance)
{
    const double start = self->clock;
    self->weight = visits / schedule->turns;
    self->flight.registers = 0;
    self->flight.count = 0;
    for (const Node *node = schedule->nodes; node < schedule->nodes + schedule->node_count; node++)
        issue(self, schedule, node);
    const double clocks = self->clock - start, skipped = (1 - chance) * clocks;
    for (uint32_t i = 0; i < schedule->handover_count; i++) {
        Slot *reg = &self->slots[schedule->handovers[i].reg];
        const Slot *value = &self->slots[schedule->handovers[i].slot];
        const double was_pending = (1 - chance) * fmax(0, reg->ready - start);
        const double pending = chance * fmax(0, value->ready - self->clock);
        *reg = pending >= was_pending ? *value : *reg;
        reg->ready = self->clock - skipped + was_pending + pending;
        /* Its chance has shortened the wait already. */
        if (pending > 0 && value->visits >= (float)self->visits)
            reg->visits = (float)(self->visits / chance);
    }
    if (skipped > 0) {
        self->clock -= skipped;
        self->batch.last.ready -= skipped;
        self->copies.ready -= skipped;
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
            self->free_at[resource] -= skipped;
    }
    return clocks / schedule->turns;
}

static void pace_leg(Walker *self, const Stretch *stretch, Leg *leg, double chance)
{
    /* The later turns of a loop of one stretch also wait for what the turn before has left unfinished. */
    const bool repeats = leg->visits > leg->entries && stretch->successor_count == 2 &&
                         (stretch->successors[0] == stretch->loop || stretch->successors[1] == stretch->loop);
    if (!repeats || leg->unfenced) {
        leg->clocks = pass(self, leg->unfenced ? &stretch->unfenced : &stretch->once, leg->visits, chance);
        return;
    }
    const double unrolled = (leg->turns - 1) / (UNROLLED_TURNS - 1) * leg->visits;
    const double first = fmin(leg->entries, leg->visits - unrolled), later = leg->visits - unrolled - first;
    double clocks = first * pass(self, &stretch->once, first, chance);
    if (later > 0)
        clocks += later * pass(self, &stretch->once, later, chance);
    if (unrolled > 0)
        clocks += unrolled * pass(self, &stretch->unrolled, unrolled, chance);
    leg->clocks = clocks / leg->visits;
}

/* The machine instructions that run in each loop, by its head; and last, in the whole function. */
static double *code_sizes(const Outline *outline, const Leg *legs)
{
    double *sizes = alloc_zeroed(outline->stretch_count + 1, sizeof *sizes);
    for (uint32_t index = 0; index < outline->stretch_count; index++) {
        const double issues = legs[index].visits > 0 ? outline->stretches[index].issues : 0;
        for (uint32_t loop = outline->stretches[index].loop; loop != PTX_NONE;
             loop = outline->stretches[loop].outer_loop)
            sizes[loop] += issues;
        sizes[outline->stretch_count] += issues;
    }
    return sizes;
}

/* The least that a warp takes for each instruction of code this long, as it outgrows one cache after the other. */
static double fetch_clocks(double size)
{
    return NEAR_FETCH_CLOCKS * fmin(fmax(size / NEAR_CODE - 1, 0) * 2, 1) +
           FAR_FETCH_CLOCKS * fmin(fmax(size / FAR_CODE - 1, 0) * 2, 1);
}

static void pace_part(Walker *self, const Part *part)
{
    const Stretch *stretches = part->outline.stretches;
    Leg *legs = self->course->legs + part->first_stretch;
    double *sizes = code_sizes(&part->outline, legs);
    for (uint32_t index = 0; index < part->outline.stretch_count; index++) {
        if (legs[index].visits <= 0)
            continue;
        const uint32_t loop = stretches[index].loop == index ? stretches[index].outer_loop : stretches[index].loop;
        const double around = legs[loop == PTX_NONE ? 0 : loop].runs[RUNNER_SLOWEST_IN_BLOCK];
        const double entries = legs[index].runs[RUNNER_SLOWEST_IN_BLOCK] * legs[index].entries / legs[index].visits;
        const bool in_step = stretches[index].loop == PTX_NONE || stretches[stretches[index].loop].has_barrier;
        self->company = log(self->course->setting.block_warps) * (in_step ? COMPANY : LOOP_COMPANY);
        self->more_misses = exp(self->company * COMPANY_MISSES);
        self->visits = legs[index].visits;
        pace_leg(self, &stretches[index], &legs[index], entries < around ? entries / around : 1);
        const double size = sizes[MIN_OF(stretches[index].loop, part->outline.stretch_count)];
        const double starved = fmax(0, stretches[index].issues * fetch_clocks(size) - legs[index].clocks);
        self->weight = legs[index].visits;
        charge(self, stretches[index].begin, STALL_BRANCH, starved);
        charge(self, stretches[index].begin, STALL_MEMORY, legs[index].frame_clocks);
        legs[index].clocks += starved + legs[index].frame_clocks;
    }
    free(sizes);
}

void pace_course(Course *course, Stalls *waits)
{
    const Work *work = course->setting.work;
    const double registers = work->shape.registers ? work->shape.registers : USUAL_REGISTERS;
    Slot *slots = alloc_resize(NULL, work->kernel->most_slots + 1, sizeof *slots);
    VEC_EACH (part, work->kernel->parts) {
        if (!course->rows[part->first_site])
            continue;
        memset(slots, 0, part->outline.function->register_count * sizeof *slots);
        Walker walker = {
            .course = course,
            .sites = part->outline.sites,
            .timings = course->timings + part->first_site,
            .waits = waits ? waits + part->first_site : NULL,
            .window = fmax(registers - KEPT_REGISTERS, registers / 2),
            .slots = slots,
        };
        pace_part(&walker, part);
    }
    free(slots);
}
