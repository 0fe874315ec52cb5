/* launch-bound and low-concurrency: kernels that are too short, or too narrow, to keep a GPU busy. */
#include <math.h>

#include "timeline/rule.h"

enum { LEAST_IN_SERIES = 4, LEAST_IN_ITERATION = 48 };
static const double NARROW_SHARE = 0.5;

/* Keeps the name that most kernels have, if any has a majority, in found->name. */
static void vote(Case *found, double *lead, const char *name)
{
    if (*lead <= 0)
        found->name = name;
    *lead += found->name == name ? 1 : -1;
}

enum { NAME_LEAD, KERNEL_NS, WAITS };

/* Whether the host waited for the GPU between the call before this one that queued work, and this one. */
static bool follows_wait(const Track *track, const Call *call)
{
    while (call-- > track->calls.items) {
        if (call->span->what->kind == EVENT_SYNC)
            return true;
        if (call->op_count)
            break;
    }
    return false;
}

static void examine_launches(const Track *track, Case *found)
{
    VEC_EACH (op, track->ops) {
        const bool in_graph = op->call && (op->call->op_count > 1 || strstr(op->call->span->what->name, "Graph"));
        if (op->kind != OP_KERNEL || op->is_first || in_graph || 3 * op->lead_ns < op_ns(op))
            continue;
        case_add(found, op->call, (Tally){1, 0, (double)op->lead_ns, (double)op->lead_ns});
        vote(found, &found->figures[NAME_LEAD], op->span->what->name);
        found->figures[KERNEL_NS] += (double)op_ns(op);
        found->figures[WAITS] += op->call && follows_wait(track, op->call);
    }
}

/* Long C++ names are in the table of kernels, and would drown the evidence. */
static void add_kernel_name(const Case *found, Text *evidence)
{
    enum { LONGEST_NAME = 48 };
    const double lead = found->figures[NAME_LEAD], count = (double)found->total.count;
    if (lead > count / 2 && strlen(found->name) <= LONGEST_NAME)
        text_printf(evidence, lead < count ? ", mostly of %s," : " of %s", found->name);
}

static void describe_launches(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    const double count = (double)found->total.count;
    text_add(evidence, label_plural(found->total.count, "launch", "launches").text);
    add_kernel_name(found, evidence);
    text_printf(evidence, " ran for %s on average, and the GPU waited %s for each",
                label_ns(found->figures[KERNEL_NS] / count).text, label_ns(found->total.time_ns / count).text);
    if (found->figures[WAITS] > count / 2)
        text_add(fix, "Do not synchronise after each launch: a stream keeps them in order. ");
    text_add(fix, "Capture the sequence in a CUDA graph and launch that, or fuse the kernels so that each does more.");
}

const TimelineRule launch_bound_rule = {"launch-bound", 24, 0.15, false, examine_launches, describe_launches};

/* Narrow kernels that ran one after another on a GPU. */
typedef struct Series {
    VEC(const Op *) ops;
    uint64_t end_ns; /* of all kernels so far */
} Series;

enum { SHARE_NS = NAME_LEAD + 1 };

static uint64_t blocks_of(const Track *track, const Op *op)
{
    return dim3_volume(track->profile->entries.items[op->span->what->entry].grid);
}

/* Kernels that take turns in one stream many times over, or whose grid grows block by block as a wavefront's does,
 * are the steps of an iteration, and each needs the last. */
static bool iterates(const Series *series, const Track *track)
{
    size_t steps = 0;
    for (size_t i = 1; i < series->ops.count; i++) {
        const Op *op = series->ops.items[i], *before = series->ops.items[i - 1];
        const uint64_t blocks = blocks_of(track, op), blocks_before = blocks_of(track, before);
        steps += op->span->what->stream == before->span->what->stream &&
                 (op->span->what->name != before->span->what->name ||
                  MAX_OF(blocks, blocks_before) - MIN_OF(blocks, blocks_before) == 1);
    }
    return series->ops.count >= LEAST_IN_ITERATION && steps > series->ops.count / 4;
}

static void end_series(Series *series, const Track *track, Case *found)
{
    double total_ns = 0, longest_ns = 0, packed_ns = 0;
    VEC_EACH (op, series->ops) {
        total_ns += (double)op_ns(*op);
        longest_ns = fmax(longest_ns, (double)op_ns(*op));
        packed_ns += (double)op_ns(*op) * (*op)->share;
    }
    const double least_ns =
        fmax(fmax(longest_ns, packed_ns), (double)series->ops.count * track->ceilings.launch_call_ns);
    if (series->ops.count >= LEAST_IN_SERIES && total_ns > least_ns && !iterates(series, track)) {
        VEC_EACH (op, series->ops) {
            const double ns = (double)op_ns(*op);
            case_add(found, (*op)->call, (Tally){1, 0, ns, ns * (1 - least_ns / total_ns)});
            vote(found, &found->figures[NAME_LEAD], (*op)->span->what->name);
        }
        found->figures[SHARE_NS] += packed_ns;
    }
    series->ops.count = 0;
}

/* Kernels of two streams might have overlapped if lanewise had not waited between them. */
static bool continues(const Series *series, const Op *op)
{
    if (!series->ops.count)
        return true;
    const Op *last = series->ops.items[series->ops.count - 1];
    const bool disturbed = (op->call && op->call->disturbed) || (last->call && last->call->disturbed);
    return !disturbed || op->span->what->stream == last->span->what->stream;
}

static void examine_concurrency(const Track *track, Case *found)
{
    Series *all = alloc_zeroed(track->gpus.count, sizeof *all);
    VEC_EACH (op, track->ops) {
        Series *series = &all[op->gpu];
        if (op->follows_host) /* which is likely to have used the last kernel's results */
            end_series(series, track, found);
        if (op->kind != OP_KERNEL)
            continue;
        const bool overlaps = op->start_ns + op_ns(op) / 4 < series->end_ns, is_narrow = op->share <= NARROW_SHARE;
        if (overlaps || !is_narrow || !continues(series, op))
            end_series(series, track, found);
        if (!overlaps && is_narrow && (double)op_ns(op) >= 2 * track->ceilings.launch_call_ns)
            VEC_PUSH(series->ops, op);
        series->end_ns = MAX_OF(series->end_ns, op->end_ns);
    }
    for (size_t i = 0; i < track->gpus.count; i++) {
        end_series(&all[i], track, found);
        VEC_FREE(all[i].ops);
    }
    free(all);
}

static void describe_concurrency(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    text_add(evidence, label_plural(found->total.count, "launch", "launches").text);
    add_kernel_name(found, evidence);
    text_printf(evidence, " ran one at a time for %s, with blocks for only %s of the multiprocessors",
                label_ns(found->total.time_ns).text,
                label_percent(found->figures[SHARE_NS] / found->total.time_ns).text);
    text_add(fix, "If the launches do not need one another's results, put them in streams of their own and wait once, "
                  "or make them one launch with a larger grid.");
}

const TimelineRule low_concurrency_rule = {"low-concurrency",   LEAST_IN_SERIES,     0.2, false,
                                           examine_concurrency, describe_concurrency};
