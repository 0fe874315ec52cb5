/* low-occupancy: a multiprocessor holds too few of the kernel's warps to hide their waits. */
#include <math.h>

#include "advice/edits.h"
#include "advice/rule.h"
#include "advice/words.h"

enum { SHARING_BLOCK = 256, REGISTER_UNIT = 8, SHARED_UNIT = 256 };

static const double LOW = 0.5, VERY_LOW = 0.25; /* the second is worth a mention even where it costs nothing */
static const double LEAST_LIFT = 1.2;
static const double LEAST_SPEEDUP = 1.03;
static const double DEEPEST_REGISTER_CUT = 0.4;

static Occupancy occupancy_for(const Subject *subject, LaunchShape shape)
{
    return occupancy_of(subject->device, shape.threads, shape.registers, shape.shared_bytes);
}

/* Each returns false if it does not apply, and otherwise sets the remedy's work and starts its fix. */

static bool try_block_size(const Subject *subject, Remedy *remedy)
{
    const bool is_tied = is_tiled(subject) && subject->model->estimate.occupancy.limit != LIMIT_BLOCKS;
    const uint32_t threads =
        is_tied || has_fixed_shape(subject) ? 0 : best_block_size(subject, 2 * WARP_LANES, DEVICE_THREADS_PER_BLOCK);
    if (!threads || threads == subject->shape.threads)
        return false;
    remedy_set_work(remedy, work_regrouped(subject, threads));
    text_add(&remedy->fix, "Launch blocks of ");
    add_block(&remedy->fix, block_like(subject, threads));
    text_add(&remedy->fix, subject->cooperates ? " threads, with shared memory to match" : " threads");
    remedy->rough = subject->cooperates && subject->shape.shared_bytes;
    return true;
}

/* A static array is as large whatever the block. */
static bool try_sharing_memory(const Subject *subject, Remedy *remedy)
{
    if (subject->model->estimate.occupancy.limit != LIMIT_SHARED || subject->entry->dynamic_shared_bytes ||
        2 * subject->shape.threads > SHARING_BLOCK || has_fixed_shape(subject))
        return false;
    remedy_set_work(remedy, work_regrouped(subject, SHARING_BLOCK));
    remedy->after.shape.shared_bytes = subject->shape.shared_bytes;
    text_printf(&remedy->fix,
                "Let blocks of %u threads use the same %u bytes of shared memory, or give each thread "
                "%u times less of it",
                SHARING_BLOCK, subject->shape.shared_bytes, SHARING_BLOCK / subject->shape.threads);
    return true;
}

static bool try_less_shared_memory(const Subject *subject, Remedy *remedy)
{
    const Occupancy now = subject->model->estimate.occupancy;
    if (now.limit != LIMIT_SHARED || subject->kernel->min_blocks)
        return false;
    LaunchShape *shape = &remedy->after.shape, without = *shape;
    without.shared_bytes = 0;
    const uint32_t wanted = MIN_OF(occupancy_for(subject, without).blocks_per_sm,
                                   (uint32_t)ceil(now.blocks_per_sm * fmax(2, LOW / now.theoretical)));
    shape->shared_bytes = subject->device->shared_per_sm / MAX_OF(wanted, 1) / SHARED_UNIT * SHARED_UNIT;
    while (shape->shared_bytes > SHARED_UNIT && occupancy_for(subject, *shape).blocks_per_sm < wanted)
        shape->shared_bytes -= SHARED_UNIT;
    remedy->rough = is_tiled(subject);
    text_printf(&remedy->fix,
                "Use at most %u bytes of shared memory a block, with a smaller tile or by reusing a buffer",
                shape->shared_bytes);
    return true;
}

/* What no longer fits in registers is spilled or worked out again. An author who set a bound has weighed that. */
static bool try_fewer_registers(const Subject *subject, Remedy *remedy)
{
    const Occupancy now = subject->model->estimate.occupancy;
    if (now.limit != LIMIT_REGISTERS || subject->kernel->min_blocks || subject->kernel->max_registers)
        return false;
    LaunchShape *shape = &remedy->after.shape;
    const double least = subject->shape.registers * (1 - DEEPEST_REGISTER_CUT);
    do
        shape->registers = (shape->registers - 1) / REGISTER_UNIT * REGISTER_UNIT;
    while (shape->registers >= least && occupancy_for(subject, *shape).theoretical < LEAST_LIFT * now.theoretical);
    if (shape->registers < least)
        return false;
    VEC_EACH (row, remedy->after.rows)
        row_repack(row, sqrt((double)subject->shape.registers / shape->registers));
    remedy->rough = true;
    text_printf(&remedy->fix,
                "Declare the kernel with __launch_bounds__(%u, %u), for at most %u registers a thread (and "
                "see that it does not spill much)",
                shape->threads, occupancy_for(subject, *shape).blocks_per_sm, shape->registers);
    return true;
}

static void describe(const Subject *subject, Text *evidence)
{
    const Occupancy now = subject->model->estimate.occupancy;
    const LaunchShape shape = subject->shape;
    const uint32_t most_warps = subject->device->max_threads_per_sm / WARP_LANES;
    text_printf(evidence, "a multiprocessor holds %.0f of its %u warps (%.0f%%): ", now.theoretical * most_warps,
                most_warps, 100 * now.theoretical);
    if (now.limit == LIMIT_REGISTERS)
        text_printf(evidence, "%u registers a thread leave room for", shape.registers);
    else if (now.limit == LIMIT_SHARED)
        text_printf(evidence, "%u bytes of shared memory a block leave room for", shape.shared_bytes);
    else
        text_add(evidence, "it takes no more than");
    text_printf(evidence, " %u block%s of %u threads", now.blocks_per_sm, now.blocks_per_sm == 1 ? "" : "s",
                shape.threads);
}

void find_low_occupancy(const Subject *subject, Remedies *remedies)
{
    static bool (*const tries[])(const Subject *, Remedy *) = {try_block_size, try_sharing_memory,
                                                               try_less_shared_memory, try_fewer_registers};
    const Occupancy now = subject->model->estimate.occupancy;
    /* With so few blocks, or less than a warp in each, other rules have the cause. */
    if (!now.blocks_per_sm || now.theoretical > LOW || subject->shape.blocks <= subject->device->multiprocessors ||
        (subject->shape.threads < WARP_LANES && now.limit == LIMIT_BLOCKS))
        return;
    Remedy *best = NULL;
    double best_ns = INFINITY;
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        Remedy *remedy = remedy_start(remedies, subject);
        if (!tries[i](subject, remedy) ||
            occupancy_for(subject, remedy->after.shape).theoretical < LEAST_LIFT * now.theoretical)
            continue;
        const double time_ns = subject_time_ns(subject, &remedy->after);
        if (time_ns * LEAST_SPEEDUP < best_ns) {
            best = remedy;
            best_ns = time_ns;
        }
    }
    if (!best)
        return;
    /* A tiled kernel that keeps a unit busy has spent its registers and shared memory well. */
    const bool is_well_spent = is_tiled(subject) && subject->model->estimate.bound != BOUND_LATENCY;
    const bool is_plain = (now.theoretical <= VERY_LOW && !is_well_spent) || now.limit == LIMIT_BLOCKS;
    best->least_speedup = is_plain ? 0 : LEAST_SPEEDUP;
    text_printf(&best->fix, ". That lifts the occupancy to %.0f%%.",
                100 * occupancy_for(subject, best->after.shape).theoretical);
    describe(subject, &remedy_blame_line(best, subject->heading)->evidence);
}
