/* tail-effect: the last few blocks of a grid run while most of the GPU has nothing left to do. */
#include <inttypes.h>
#include <math.h>

#include "advice/edits.h"
#include "advice/rule.h"
#include "advice/sharing.h"
#include "advice/words.h"

enum { SMALLEST_BLOCK = 64 };

static const double LEAST_STRETCH = 1.25; /* of the rounds that are run, over those that the work would fill */
static const double LEAST_SPEEDUP = 1.04; /* for blocks that end as soon as they start */

static double stretch_of(uint64_t blocks, uint64_t at_once)
{
    const double rounds = (double)blocks / (double)at_once;
    return rounds > 1 ? ceil(rounds) / rounds : 1;
}

static void advise(const Subject *subject, uint64_t at_once, Remedy *remedy)
{
    const uint64_t whole = subject->shape.blocks / at_once * at_once;
    const Sharing sharing = sharing_of(subject);
    remedy->after.shape.blocks = whole;
    if (sharing.spans_grid) {
        text_printf(&remedy->fix,
                    "Launch %" PRIu64 " blocks, a multiple of %" PRIu64 ". The loop at line %u strides by "
                    "the grid, so it needs no change.",
                    whole, at_once, sharing.longest.end->place.line);
        return;
    }
    const double now_ns = subject->model->estimate.time_ns, even_ns = subject_time_ns(subject, &remedy->after);
    const uint32_t threads =
        subject->cooperates ? 0 : best_block_size(subject, SMALLEST_BLOCK, subject->shape.threads / 2);
    Work finer = work_regrouped(subject, threads ? threads : subject->shape.threads);
    if (threads && subject_time_ns(subject, &finer) < (now_ns + even_ns) / 2) {
        remedy_set_work(remedy, finer);
        text_add(&remedy->fix, "Launch blocks of ");
        add_block(&remedy->fix, block_like(subject, threads));
        text_printf(&remedy->fix,
                    " threads: %" PRIu64 " small blocks spread more evenly. Or size the work for %" PRIu64 " blocks.",
                    finer.shape.blocks, whole);
        return;
    }
    work_free(&finer);
    remedy->rough = true;
    text_printf(&remedy->fix,
                "Divide the work evenly among %" PRIu64 " blocks, a multiple of %" PRIu64 ", or into "
                "tiles so small that the last round hardly counts.",
                whole, at_once);
}

void find_tail(const Subject *subject, Remedies *remedies)
{
    const Estimate *estimate = &subject->model->estimate;
    const uint64_t blocks = subject->shape.blocks, multiprocessors = subject->device->multiprocessors;
    const uint64_t wave = multiprocessors * MAX_OF(estimate->occupancy.blocks_per_sm, 1);
    const uint64_t at_once = blocks > wave ? wave : multiprocessors;
    if (stretch_of(blocks, at_once) < LEAST_STRETCH || has_fixed_shape(subject))
        return;
    Remedy *remedy = remedy_start(remedies, subject);
    remedy->least_speedup = subject_is_slight(subject) ? LEAST_SPEEDUP : 0;
    advise(subject, at_once, remedy);
    Text *evidence = &remedy_blame_line(remedy, subject->heading)->evidence;
    if (blocks > wave)
        text_printf(evidence,
                    "the GPU holds %" PRIu64 " of these blocks at once, so %" PRIu64 " make %.2f waves, and "
                    "the last wave has only %" PRIu64,
                    wave, blocks, (double)blocks / (double)wave, blocks % wave);
    else
        text_printf(evidence,
                    "%" PRIu64 " blocks on %" PRIu64 " multiprocessors give %" PRIu64 " of them one block "
                    "more than the others, which wait for them",
                    blocks, multiprocessors, blocks % multiprocessors);
}
