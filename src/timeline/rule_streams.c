/* default-stream: the legacy default stream keeps other streams' work apart, or makes threads take turns. */
#include <math.h>

#include "timeline/rule.h"

/* Work of one GPU that the host queued without stopping. */
typedef struct Burst {
    VEC(const Op *) ops;
    uint64_t end_ns;
} Burst;

enum { STREAMS, THREADS, THREADS_SAVED_NS };

static uint32_t stream_of(const Op *op)
{
    return op->span->what->stream;
}

/* A stream whose work ever ran beside the default stream's was created non-blocking. */
static Map find_non_blocking(const Track *track)
{
    Map streams = {0};
    Intervals *by_gpu = alloc_zeroed(track->gpus.count, sizeof *by_gpu);
    VEC_EACH (op, track->ops)
        if (stream_of(op) == STREAM_DEFAULT)
            intervals_add(&by_gpu[op->gpu], op->start_ns, op->end_ns);
    VEC_EACH (op, track->ops)
        if (stream_of(op) != STREAM_DEFAULT &&
            (double)intervals_within(&by_gpu[op->gpu], op->start_ns, op->end_ns) > track->ceilings.kernel_ns / 2)
            map_entry(&streams, &op->span->what->stream, sizeof(uint32_t));
    for (size_t i = 0; i < track->gpus.count; i++)
        VEC_FREE(by_gpu[i]);
    free(by_gpu);
    return streams;
}

static uint32_t thread_of(const Op *op)
{
    return op->call->span->what->thread;
}

/* What ops would take if only the GPU's engines held them back, and the others of their queue. */
static double least_ns_of(const Op *const *ops, size_t count, const Ceilings *ceilings,
                          uint32_t (*queue_of)(const Op *), size_t *queue_count)
{
    Map queues = {0};
    double engine_ns[OP_KIND_COUNT] = {0}, least_ns = (double)count * ceilings->launch_call_ns;
    for (size_t i = 0; i < count; i++) {
        uint64_t *queue_ns = map_entry(&queues, &(uint32_t){queue_of(ops[i])}, sizeof(uint32_t));
        double *ns = &engine_ns[ops[i]->kind == OP_LOCAL ? OP_KERNEL : ops[i]->kind];
        *queue_ns += op_ns(ops[i]);
        *ns += (double)op_ns(ops[i]) * (ops[i]->kind == OP_KERNEL ? ops[i]->share : 1);
        least_ns = fmax(least_ns, fmax((double)*queue_ns, *ns));
    }
    *queue_count = queues.count;
    map_free(&queues);
    return least_ns;
}

static bool blocked_host(const Op *op)
{
    return op->call && op->call->end_ns >= op->end_ns;
}

/* Whether the work of the default stream between two other ops stands in their way. A copy that the host waits for,
 * between two steps of one stream, is there to be waited for. */
static bool is_barrier(const Op *before, const Op *op, const Op *after)
{
    return stream_of(before) != stream_of(after) || !blocked_host(op);
}

static void judge(const Op *const *ops, size_t count, const Track *track, Case *found)
{
    VEC(const Op *) barriers = {0};
    Intervals busy = {0};
    for (size_t i = 0, before = 0; i < count; i++) {
        intervals_add(&busy, ops[i]->start_ns, ops[i]->end_ns);
        if (stream_of(ops[i]) == STREAM_DEFAULT)
            continue;
        for (size_t between = before + 1; between < i; between++)
            if (is_barrier(ops[before], ops[between], ops[i]))
                VEC_PUSH(barriers, ops[between]);
        before = i;
    }
    size_t streams = 0;
    const double busy_ns = (double)intervals_length(&busy), shares = (double)barriers.count;
    const double saved_ns =
        barriers.count ? busy_ns - least_ns_of(ops, count, &track->ceilings, stream_of, &streams) : 0;
    for (size_t i = 0; saved_ns > 0 && i < barriers.count; i++)
        case_add(found, barriers.items[i]->call, (Tally){1, 0, busy_ns / shares, saved_ns / shares});
    found->figures[STREAMS] = fmax(found->figures[STREAMS], (double)streams - 1);
    VEC_FREE(barriers);
    VEC_FREE(busy);
}

/* The default stream's work at either end holds nothing apart. */
static void end_burst(Burst *burst, const Track *track, Case *found)
{
    size_t first = 0, end = burst->ops.count;
    while (first < end && stream_of(burst->ops.items[first]) == STREAM_DEFAULT)
        first++;
    while (first < end && stream_of(burst->ops.items[end - 1]) == STREAM_DEFAULT)
        end--;
    if (end - first > 2)
        judge(burst->ops.items + first, end - first, track, found);
    burst->ops.count = 0;
}

static void examine_barriers(const Track *track, Case *found)
{
    Intervals waits = {0};
    VEC_EACH (call, track->calls)
        if (call->span->what->kind == EVENT_SYNC)
            intervals_add(&waits, call->start_ns, call->end_ns);
    Map non_blocking = find_non_blocking(track);
    Burst *bursts = alloc_zeroed(track->gpus.count, sizeof *bursts);
    VEC_EACH (op, track->ops) {
        if (!op->call || op->call->op_count > 1 || map_find(&non_blocking, &op->span->what->stream, sizeof(uint32_t)))
            continue;
        Burst *burst = &bursts[op->gpu];
        const Op *last = burst->ops.count ? burst->ops.items[burst->ops.count - 1] : NULL;
        if (last && (op->start_ns > burst->end_ns + LONG_GAP_NS ||
                     intervals_within(&waits, last->call->end_ns, op->call->start_ns)))
            end_burst(burst, track, found);
        VEC_PUSH(burst->ops, op);
        burst->end_ns = MAX_OF(burst->end_ns, op->end_ns);
    }
    for (size_t i = 0; i < track->gpus.count; i++) {
        end_burst(&bursts[i], track, found);
        VEC_FREE(bursts[i].ops);
    }
    free(bursts);
    map_free(&non_blocking);
    VEC_FREE(waits);
}

/* The threads that were ever in a call while another was. Those that take turns, as PyTorch's do, are not. */
static Map find_simultaneous_threads(const Track *track)
{
    Map threads = {0};
    const Call *open = NULL;
    VEC_EACH (call, track->calls) {
        if (open && open->end_ns > call->start_ns && open->span->what->thread != call->span->what->thread) {
            map_entry(&threads, &open->span->what->thread, sizeof(uint32_t));
            map_entry(&threads, &call->span->what->thread, sizeof(uint32_t));
        }
        open = !open || call->end_ns > open->end_ns ? call : open;
    }
    return threads;
}

static void judge_threads(const Burst *shared, const Track *track, Case *found)
{
    size_t threads;
    double busy_ns = 0;
    VEC_EACH (op, shared->ops)
        busy_ns += (double)op_ns(*op);
    const double saved_ns =
        busy_ns - least_ns_of(shared->ops.items, shared->ops.count, &track->ceilings, thread_of, &threads);
    if (threads < 2 || saved_ns <= 0)
        return;
    VEC_EACH (op, shared->ops)
        case_add(found, (*op)->call, (Tally){1, 0, (double)op_ns(*op), saved_ns * (double)op_ns(*op) / busy_ns});
    found->figures[THREADS] = fmax(found->figures[THREADS], (double)threads);
    found->figures[THREADS_SAVED_NS] += saved_ns;
}

static void examine_threads(const Track *track, Case *found)
{
    Map threads = find_simultaneous_threads(track);
    Burst *shared = alloc_zeroed(track->gpus.count, sizeof *shared);
    VEC_EACH (op, track->ops)
        if (op->call && stream_of(op) == STREAM_DEFAULT &&
            map_find(&threads, &(uint32_t){thread_of(op)}, sizeof(uint32_t)))
            VEC_PUSH(shared[op->gpu].ops, op);
    for (size_t i = 0; i < track->gpus.count; i++) {
        judge_threads(&shared[i], track, found);
        VEC_FREE(shared[i].ops);
    }
    free(shared);
    map_free(&threads);
}

static void examine(const Track *track, Case *found)
{
    examine_barriers(track, found);
    examine_threads(track, found);
}

static void describe(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    const Tally *total = &found->total;
    const Label operations = label_plural(total->count, "operation", "operations");
    if (found->figures[THREADS_SAVED_NS] > total->saved_ns / 2) {
        text_printf(evidence, "%s of %.0f host threads took turns in the default stream", operations.text,
                    found->figures[THREADS]);
        text_add(fix, "Give each thread a stream of its own, or build with --default-stream per-thread.");
    } else {
        text_printf(evidence, "%s in the default stream waited for the work of %s and held up what followed",
                    operations.text,
                    label_plural((uint64_t)found->figures[STREAMS], "other stream", "other streams").text);
        text_add(fix, "Give the call a stream, or create the others with cudaStreamNonBlocking, or build with "
                      "--default-stream per-thread. Order what must be ordered with cudaStreamWaitEvent.");
    }
    text_printf(evidence, ", so that work which needs %s took %s", label_ns(total->time_ns - total->saved_ns).text,
                label_ns(total->time_ns).text);
}

const TimelineRule default_stream_rule = {"default-stream", 1, 0.1, false, examine, describe};
