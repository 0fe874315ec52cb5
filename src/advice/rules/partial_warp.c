/* partial-warp: a block's size is no multiple of 32, so its last warp runs with lanes missing. */
#include <math.h>

#include "advice/edits.h"
#include "advice/rule.h"
#include "advice/words.h"

static const double MOST_FILL = 0.9; /* of the lanes of a block's warps */

void find_partial_warps(const Subject *subject, Remedies *remedies)
{
    const uint32_t threads = subject->shape.threads, lanes = ROUND_UP(threads, (uint32_t)WARP_LANES);
    /* A lone block has no threads to fill its warp with. */
    if (threads > MOST_FILL * lanes || subject->shape.blocks < 2)
        return;
    /* Threads that work together gain only if their tile grows with the block, so the least growth is asked. */
    const uint32_t best = subject->cooperates ? lanes : best_block_size(subject, 0, DEVICE_THREADS_PER_BLOCK);
    if (!best)
        return;
    Remedy *remedy = remedy_start(remedies, subject);
    remedy_set_work(remedy, work_regrouped(subject, best));
    remedy->rough = subject->cooperates;

    Text *evidence = &remedy_blame_line(remedy, subject->heading)->evidence;
    text_add(evidence, "a block of ");
    add_block(evidence, subject->entry->block);
    text_printf(evidence, " thread%s takes %u warp%s of 32, so %.0f%% of the lanes never work", threads == 1 ? "" : "s",
                lanes / WARP_LANES, lanes == WARP_LANES ? "" : "s", 100.0 * (lanes - threads) / lanes);
    if (subject->cooperates) {
        text_printf(&remedy->fix,
                    "Make a block a multiple of 32 threads: grow it and its tile to %u, or let one "
                    "block take several tiles.",
                    best);
        return;
    }
    text_add(&remedy->fix, "Launch blocks of ");
    add_block(&remedy->fix, block_like(subject, best));
    text_add(&remedy->fix, " threads, a multiple of 32, and fit the grid to them.");
    if (!(subject->inputs & INPUT_THREAD))
        text_add(&remedy->fix, " The index must then come from threadIdx too.");
}
