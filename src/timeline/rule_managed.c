/* managed-thrash: managed pages that faults keep moving to and fro. */
#include "timeline/rule.h"

enum { BLOCK_BYTES = 64 << 10, MOST_BLOCKS = 32 /* of one migration that are looked at */ };

enum { TO_HOST_BYTES, MOST_TURNS };

/* How often the pages of a migration have changed direction, with this one. Each has its turns, and the low bit for
 * its last direction. */
static uint64_t count_turns(Map *blocks, const Op *op)
{
    const uint64_t first = op->span->address / BLOCK_BYTES, down = op->kind == OP_DOWNLOAD;
    const uint64_t count = MIN_OF(MAX_OF(op->span->bytes / BLOCK_BYTES, 1), MOST_BLOCKS);
    uint64_t most = 0;
    for (uint64_t block = first; block < first + count; block++) {
        uint64_t *state = map_entry(blocks, &block, sizeof block);
        const uint64_t moves = (*state >> 1) + (!*state || (*state & 1) != down);
        *state = moves << 1 | down;
        most = MAX_OF(most, moves - 1);
    }
    return most;
}

/* The kernel that a migration holds up: the one that runs then, or else the next. `kernel` follows along. */
static const Call *call_behind(const Track *track, const Op *op, const Op **kernel)
{
    for (const Op *next = *kernel; next < track->ops.items + track->ops.count; *kernel = ++next)
        if (next->kind == OP_KERNEL && next->end_ns > op->start_ns)
            return next->call;
    return NULL;
}

static void examine(const Track *track, Case *found)
{
    Map blocks = {0};
    const Op *kernel = track->ops.items;
    VEC_EACH (op, track->ops) {
        if (op->span->what->kind != EVENT_MIGRATION)
            continue;
        const uint64_t turns = count_turns(&blocks, op);
        if (turns < 2 || !op->is_fault) /* to the GPU and back once is what any program does */
            continue;
        case_add(found, call_behind(track, op, &kernel),
                 (Tally){1, op->span->bytes, (double)op->stall_ns, (double)op->stall_ns});
        found->figures[TO_HOST_BYTES] += op->kind == OP_DOWNLOAD ? (double)op->span->bytes : 0;
        found->figures[MOST_TURNS] = MAX_OF(found->figures[MOST_TURNS], (double)turns);
    }
    map_free(&blocks);
}

static void describe(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    const double to_host = found->figures[TO_HOST_BYTES];
    text_printf(evidence,
                "faults moved the same managed pages up to %.0f times between host and GPU: %s went to the GPU again "
                "and %s back, in %s",
                found->figures[MOST_TURNS] + 1, label_bytes((double)found->total.bytes - to_host).text,
                label_bytes(to_host).text, label_ns(found->total.time_ns).text);
    text_add(fix,
             "Leave the data on the GPU between kernels, and do the host's step there too. If the host must have it, "
             "move it with cudaMemPrefetchAsync; if one side only reads, advise cudaMemAdviseSetReadMostly.");
}

const TimelineRule managed_thrash_rule = {"managed-thrash", 3, 0.05, false, examine, describe};
