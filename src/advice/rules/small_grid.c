/* small-grid: a launch has too few blocks or warps to keep the GPU busy. */
#include <inttypes.h>
#include <math.h>

#include "advice/edits.h"
#include "advice/rule.h"
#include "advice/sharing.h"
#include "advice/words.h"

enum { SPLIT_BLOCK = 256, LEAST_ITERATIONS_LEFT = 4, MOST_TILE_CUTS = 4, MOST_ATOMIC_WAYS = 256 };

static const double MOST_BUSY_SHARE = 0.75; /* of the multiprocessors */
static const double MOST_FILL = 0.125;      /* of the GPU's warps, where all multiprocessors have a block */
static const double LEAST_SPEEDUP = 1.02;   /* a launch that has next to no work is not too small for it */
static const double LEAST_LONG_NS = 4000;   /* of a launch for which a rewrite can gain anything */
static const double LEAST_CURE = 1.1;       /* a change to such a launch that gains less is not its cure */
static const double NEAR_TIE = 1.05;
static const double WORTH_A_REWRITE = 1.25; /* over what a change to the launch alone gains */

static double capacity_in_threads(const Subject *subject)
{
    return (double)subject->device->multiprocessors * subject->device->max_threads_per_sm;
}

static void describe(const Subject *subject, Text *evidence)
{
    const uint64_t blocks = subject->shape.blocks;
    const uint32_t multiprocessors = subject->device->multiprocessors;
    text_printf(evidence, "%" PRIu64 " block%s of ", blocks, blocks == 1 ? "" : "s");
    add_block(evidence, subject->entry->block);
    text_printf(evidence, " thread%s ", subject->shape.threads == 1 ? "" : "s");
    if (blocks < multiprocessors)
        text_printf(evidence, "leave%s %" PRIu64 " of the %u multiprocessors idle", blocks == 1 ? "s" : "",
                    multiprocessors - blocks, multiprocessors);
    else
        text_printf(evidence, "give each of the %u multiprocessors only %g warps, of the %u that it can hold",
                    multiprocessors, tenths(subject->warps / multiprocessors),
                    subject->device->max_threads_per_sm / WARP_LANES);
}

/* Each returns false if it does not apply, and otherwise sets the remedy's work and fix. */

static bool try_smaller_blocks(const Subject *subject, Remedy *remedy)
{
    const uint32_t threads = subject->cooperates || has_fixed_shape(subject) || subject_repeats(subject) > 1
                                 ? 0
                                 : best_block_size(subject, 0, subject->shape.threads - 1);
    if (!threads)
        return false;
    remedy_set_work(remedy, work_regrouped(subject, threads));
    text_add(&remedy->fix, "Launch blocks of ");
    add_block(&remedy->fix, block_like(subject, threads));
    text_printf(&remedy->fix,
                " threads, so that the same threads make %" PRIu64 " blocks and reach more multiprocessors.",
                remedy->after.shape.blocks);
    return true;
}

/* The least split that gains nearly as much as any. */
static double best_ways(const Subject *subject, const Sharing *sharing, uint32_t threads)
{
    const double most =
        fmin(sharing->longest.iterations / LEAST_ITERATIONS_LEFT, capacity_in_threads(subject) / sharing->threads);
    double best = 0, best_ns = INFINITY;
    for (uint64_t ways = 2; (double)ways <= most; ways *= 2) {
        Work work = work_shared(subject, sharing, (double)ways, threads);
        const double time_ns = subject_time_ns(subject, &work);
        if (time_ns * NEAR_TIE < best_ns) {
            best = (double)ways;
            best_ns = time_ns;
        }
        work_free(&work);
    }
    return best;
}

static bool try_sharing_a_loop(const Subject *subject, Remedy *remedy)
{
    const Sharing sharing = sharing_of(subject);
    const bool keeps_block = subject->cooperates || (sharing.spans_grid && subject->shape.threads >= SPLIT_BLOCK / 2);
    const uint32_t threads = keeps_block ? subject->shape.threads : SPLIT_BLOCK;
    const bool may_share = sharing.count && (sharing.spans_grid || !has_fixed_shape(subject));
    const double ways = may_share ? best_ways(subject, &sharing, threads) : 0;
    if (ways == 0)
        return false;
    remedy_set_work(remedy, work_shared(subject, &sharing, ways, threads));
    remedy->rough = subject->cooperates && !sharing.spans_grid;
    const uint64_t blocks = remedy->after.shape.blocks;
    const uint32_t line = sharing.longest.end->place.line;
    if (sharing.spans_grid && blocks * threads <= subject->shape.blocks * subject->shape.threads)
        return false;
    if (sharing.spans_grid) {
        text_printf(&remedy->fix,
                    "Launch %" PRIu64 " blocks of %u threads. The loop at line %u strides by the grid, so "
                    "it needs no change.",
                    blocks, threads, line);
        return true;
    }
    text_printf(&remedy->fix,
                "Let %.0f threads share the %.0f iterations that one runs in the loop at line %u, in %" PRIu64
                " block%s of %u threads.",
                ways, sharing.longest.iterations, line, blocks, blocks == 1 ? "" : "s", threads);
    if (sharing.count > 1)
        text_add(&remedy->fix, " Do the same in the other loops.");
    if (sharing.sums)
        text_printf(&remedy->fix,
                    " Each keeps its part of the result in a local variable; combine the parts at the end, with %s.",
                    ways > MOST_ATOMIC_WAYS ? "shuffles and one atomicAdd for each block" : "shuffles or atomicAdd");
    return true;
}

/* Smaller tiles have more edge for their area, and so more traffic. */
static bool try_smaller_tiles(const Subject *subject, Remedy *remedy)
{
    const uint64_t cuts = MIN_OF(subject->device->multiprocessors / subject->shape.blocks, (uint64_t)MOST_TILE_CUTS);
    if (!subject->cooperates || has_fixed_shape(subject) || subject->model->estimate.body_ns < LEAST_LONG_NS ||
        cuts < 2 || subject->shape.threads < cuts * WARP_LANES)
        return false;
    const uint32_t threads = subject->shape.threads / (cuts == MOST_TILE_CUTS ? MOST_TILE_CUTS : 2);
    remedy_set_work(remedy, work_regrouped(subject, threads));
    VEC_EACH (row, remedy->after.rows)
        if (row->requests > 0)
            work_row_scale(row, sqrt((double)subject->shape.threads / threads));
    remedy->rough = true;
    text_printf(&remedy->fix,
                "Cut the work into smaller tiles, for %" PRIu64 " blocks of %u threads. Or run several "
                "such launches at once, in one grid or in separate streams.",
                remedy->after.shape.blocks, threads);
    return true;
}

/* The code shows no way, so only a first halving is priced. */
static Remedy *advise_in_general(const Subject *subject, Remedies *remedies)
{
    Remedy *remedy = remedy_start(remedies, subject);
    if (subject->model->estimate.body_ns > LEAST_LONG_NS)
        remedy->after.shape.blocks = MIN_OF(2 * subject->shape.blocks, subject->device->multiprocessors);
    remedy->rough = true;
    text_add(&remedy->fix, "Find more parallel work: divide each block's job between two or more blocks, or run "
                           "independent launches together, in one grid or in separate streams.");
    return remedy;
}

void find_small_grid(const Subject *subject, Remedies *remedies)
{
    static bool (*const tries[])(const Subject *, Remedy *) = {try_smaller_blocks, try_sharing_a_loop,
                                                               try_smaller_tiles};
    const bool leaves_idle = (double)subject->shape.blocks <= MOST_BUSY_SHARE * subject->device->multiprocessors;
    const bool is_thin =
        subject->warps * WARP_LANES <= MOST_FILL * capacity_in_threads(subject) * subject_repeats(subject);
    if (!leaves_idle && !is_thin)
        return;
    Remedy *best = NULL;
    double best_ns = subject->model->estimate.time_ns / LEAST_SPEEDUP;
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        Remedy *remedy = remedy_start(remedies, subject);
        const double time_ns = tries[i](subject, remedy) ? subject_time_ns(subject, &remedy->after) : INFINITY;
        if (time_ns * (best ? WORTH_A_REWRITE : 1) < best_ns) {
            best = remedy;
            best_ns = time_ns;
        }
    }

    const bool is_long = subject->model->estimate.body_ns > LEAST_LONG_NS;
    const bool gains_little = !best || (is_long && best_ns * LEAST_CURE > subject->model->estimate.time_ns);
    if (gains_little && leaves_idle && !subject->kernel->max_threads.x && !subject_is_slight(subject))
        best = advise_in_general(subject, remedies);
    if (best)
        describe(subject, &remedy_blame_line(best, subject->heading)->evidence);
}
