/* pageable-copy and small-copies: copies that are slow in themselves. */
#include <math.h>

#include "timeline/rule.h"

enum { SMALL_BYTES = 64 << 10, FEW_COPIES = 3 };
static const double PINNING_GBS = 19; /* cudaHostRegister, beside an H100 */
/* A loop's first upload and last download, and a flag that each step reads, are needed. They count only from here. */
static const double SET_UP_SHARE = 1.0 / 3, LONE_COPY_SHARE = 0.2;

static bool crosses_link(const Op *op)
{
    const Activity *what = op->span->what;
    return what->kind == EVENT_COPY && (what->direction == DIRECTION_TO_DEVICE || what->direction == DIRECTION_TO_HOST);
}

static double pinned_ns(const Ceilings *ceilings, const Op *op)
{
    return (double)op->span->bytes /
           (op->kind == OP_DOWNLOAD ? ceilings->pinned_to_host_gbs : ceilings->pinned_to_device_gbs);
}

/* The share of a copy that no kernel hides. */
static double exposure(const Track *track, const Op *op)
{
    const uint64_t hidden_ns = intervals_within(&track->gpus.items[op->gpu].kernels, op->start_ns, op->end_ns);
    return hidden_ns ? 1 - (double)hidden_ns / (double)op_ns(op) : 1;
}

enum { PINNED_NS };

static void examine_pageable(const Track *track, Case *found)
{
    Case set_up = {0};
    VEC_EACH (op, track->ops) {
        if (!crosses_link(op) || op->span->what->memory != MEMORY_PAGEABLE || op->span->bytes <= SMALL_BYTES)
            continue;
        const double staging_ns = (double)op->staging_ns;
        const double ideal_ns = track->ceilings.pinned_copy_ns + pinned_ns(&track->ceilings, op);
        const double saved_ns = fmax(0, ((double)op_ns(op) - ideal_ns) * exposure(track, op) + staging_ns);
        Case *target = op->is_set_up ? &set_up : found;
        case_add(target, op->call, (Tally){1, op->span->bytes, (double)op_ns(op) + staging_ns, saved_ns});
        target->figures[PINNED_NS] += ideal_ns;
    }
    case_admit(found, &set_up, track, SET_UP_SHARE);
}

static void describe_pageable(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    const Tally *total = &found->total;
    text_printf(evidence,
                "%s moved %s through pageable memory in %s, at %.1f GB/s where pinned memory reaches %.1f GB/s",
                label_plural(total->count, "copy", "copies").text, label_bytes((double)total->bytes).text,
                label_ns(total->time_ns).text, (double)total->bytes / total->time_ns,
                (double)total->bytes / found->figures[PINNED_NS]);
    text_add(fix,
             "Allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister (pin_memory in PyTorch).");
    if (total->count <= MAX_OF(found->suspects.count, FEW_COPIES))
        text_printf(fix, " Pinning this much takes about %s itself, so the gain is for a buffer that is used again.",
                    label_ns((double)total->bytes / PINNING_GBS).text);
}

const TimelineRule pageable_copy_rule = {"pageable-copy", 1, 0.05, false, examine_pageable, describe_pageable};

static bool is_small_copy(const Op *op)
{
    return op->span->what->kind == EVENT_COPY && op->span->bytes <= SMALL_BYTES;
}

/* Whether one of the two ops to either side is a small copy the same way, with no kernel between. */
static bool has_twin_nearby(const Track *track, const Op *op)
{
    for (ptrdiff_t step = -1; step <= 1; step += 2)
        for (size_t away = 1, at = (size_t)(op - track->ops.items); away <= 2; away++) {
            at += (size_t)step;
            const Op *other = at < track->ops.count ? &track->ops.items[at] : NULL;
            if (!other || other->kind == OP_KERNEL)
                break;
            if (is_small_copy(other) && other->kind == op->kind)
                return true;
        }
    return false;
}

enum { LONE_COPIES };

static void examine_small(const Track *track, Case *found)
{
    Case lone = {0}, set_up = {0};
    VEC_EACH (op, track->ops) {
        if (!is_small_copy(op))
            continue;
        const double time_ns = (double)(op_ns(op) + op->lead_ns);
        const double needed_ns = op->kind == OP_LOCAL ? 0 : pinned_ns(&track->ceilings, op);
        const double saved_ns = fmax(0, (double)op_ns(op) - needed_ns) * exposure(track, op) + (double)op->lead_ns;
        Case *target = op->is_set_up ? &set_up : has_twin_nearby(track, op) ? found : &lone;
        case_add(target, op->call, (Tally){1, op->span->bytes, time_ns, saved_ns});
        target->figures[LONE_COPIES] += target == &lone;
    }
    case_admit(found, &lone, track, LONE_COPY_SHARE);
    case_admit(found, &set_up, track, SET_UP_SHARE);
}

static void describe_small(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    const Tally *total = &found->total;
    const double count = (double)total->count;
    text_printf(evidence, "%s of %s on average took %s each, nearly all of it the fixed cost of a copy",
                label_plural(total->count, "copy", "copies").text, label_bytes((double)total->bytes / count).text,
                label_ns(total->time_ns / count).text);
    text_add(fix,
             found->figures[LONE_COPIES] > count / 2
                 ? "Pass small inputs as kernel arguments, keep results on the GPU, and read them every so many steps."
                 : "Gather the pieces in one buffer and copy it once. For the rows of a matrix, use cudaMemcpy2D.");
}

const TimelineRule small_copies_rule = {"small-copies", 16, 0.1, false, examine_small, describe_small};
