/* How the GPUs, the links and the API were used. */
#include <math.h>

#include "timeline/parts.h"

const char *direction_name(Direction direction)
{
    static const char *const WORDS[] = {
        [DIRECTION_NONE] = "unknown",
        [DIRECTION_TO_DEVICE] = "host to device",
        [DIRECTION_TO_HOST] = "device to host",
        [DIRECTION_IN_DEVICE] = "within a device",
        [DIRECTION_IN_HOST] = "within the host",
        [DIRECTION_PEER] = "peer to peer",
    };
    return WORDS[direction];
}

const char *memory_kind_name(MemoryKind memory)
{
    static const char *const WORDS[] = {[MEMORY_NONE] = "unknown",
                                        [MEMORY_PAGEABLE] = "pageable",
                                        [MEMORY_PINNED] = "pinned",
                                        [MEMORY_MANAGED] = "managed",
                                        [MEMORY_DEVICE] = "device"};
    return WORDS[memory];
}

/* The place of a row in a table that has `count` so far. A new row's is `count`. */
static size_t row_for(Usage *usage, const char *first, const char *second, size_t count)
{
    const char *key[] = {first, second};
    uint64_t *number = map_entry(&usage->rows, (const void *)key, sizeof key);
    if (!*number)
        *number = count + 1;
    return *number - 1;
}

static void add_copy(Timeline *timeline, Usage *usage, const Span *span, uint64_t ns)
{
    const Activity *what = span->what;
    const CopyUse kind = {direction_name(what->direction),
                          .memory = what->kind == EVENT_MIGRATION ? "migrated" : memory_kind_name(what->memory)};
    const size_t row = row_for(usage, kind.direction, kind.memory, timeline->copies.count);
    if (row == timeline->copies.count)
        VEC_PUSH(timeline->copies, kind);
    CopyUse *use = &timeline->copies.items[row];
    use->copies++;
    use->bytes += span->bytes;
    use->time_ns += (double)ns;
}

static void add_copies(Timeline *timeline, Usage *usage, const Track *track)
{
    VEC_EACH (op, track->ops)
        if (op->span->what->kind == EVENT_COPY || op->span->what->kind == EVENT_MIGRATION)
            add_copy(timeline, usage, op->span, op_ns(op) + op->staging_ns);
    for (size_t i = 0; i < track->span_count; i++)
        if (track->spans[i]->what->kind == EVENT_COPY && track->spans[i]->what->direction == DIRECTION_IN_HOST)
            add_copy(timeline, usage, track->spans[i], track->spans[i]->duration_ns);
}

/* Call it before the track's GPUs are added. */
static void add_streams(Timeline *timeline, const Track *track)
{
    Map rows = {0};
    VEC_EACH (op, track->ops) {
        const Activity *what = op->span->what;
        const uint32_t key[] = {(uint32_t)timeline->devices.count + op->gpu, what->stream};
        if (op->is_fault || what->stream == LOG_UNKNOWN)
            continue;
        uint64_t *number = map_entry(&rows, key, sizeof key);
        if (!*number) {
            VEC_PUSH(timeline->streams, (StreamUse){key[0], .stream = key[1]});
            *number = timeline->streams.count;
        }
        StreamUse *use = &timeline->streams.items[*number - 1];
        ++*(op->kind == OP_KERNEL ? &use->launches : what->kind == EVENT_MEMSET ? &use->memsets : &use->copies);
        use->time_ns += (double)op_ns(op);
    }
    map_free(&rows);
}

static void add_calls(Timeline *timeline, Usage *usage, const Track *track)
{
    VEC_EACH (call, track->calls) {
        const Activity *what = call->span->what;
        const size_t row = row_for(usage, what->name, NULL, timeline->calls.count);
        if (row == timeline->calls.count)
            VEC_PUSH(timeline->calls, (CallUse){what->name, .is_mpi = what->kind == EVENT_MPI});
        timeline->calls.items[row].calls++;
        timeline->calls.items[row].time_ns += (double)(call->end_ns - call->start_ns);
    }
}

/* A kernel does not hide the faults that it waits for. */
static void add_overlap_and_concurrency(Timeline *timeline, Usage *usage, const Track *track)
{
    Lanes *lanes = alloc_zeroed(track->gpus.count + 1, sizeof *lanes);
    VEC_EACH (op, track->ops)
        if (op->kind == OP_KERNEL) {
            usage->kernel_sum_ns += (double)op_ns(op);
            lanes_take(&lanes[op->gpu], op->start_ns, op->end_ns);
        }
    for (size_t i = 0; i < track->gpus.count; i++) {
        const TrackGpu *gpu = &track->gpus.items[i];
        Intervals copying = intervals_without(&gpu->transfers, &gpu->faults);
        VEC_EACH (copy, copying)
            usage->overlap_ns += (double)intervals_within(&gpu->kernels, copy->start_ns, copy->end_ns);
        timeline->peak_concurrency = MAX_OF(timeline->peak_concurrency, lanes[i].count);
        VEC_FREE(copying);
        lanes_free(&lanes[i]);
    }
    free(lanes);
}

void usage_add(Timeline *timeline, Usage *usage, const Track *track)
{
    add_streams(timeline, track);
    VEC_EACH (gpu, track->gpus) {
        VEC_PUSH(timeline->devices,
                 (DeviceUse){(uint32_t)timeline->processes.count - 1, gpu->ordinal,
                             (double)intervals_length(&gpu->busy), (double)intervals_length(&gpu->kernels),
                             (double)intervals_length(&gpu->transfers)});
        usage->gpu_span_ns += (double)track->span_ns;
    }
    add_overlap_and_concurrency(timeline, usage, track);
    add_copies(timeline, usage, track);
    add_calls(timeline, usage, track);
}

static int compare_copies(const void *left, const void *right)
{
    const CopyUse *a = left, *b = right;
    return compare_times(a->time_ns, b->time_ns, a->direction, b->direction);
}

static int compare_calls(const void *left, const void *right)
{
    const CallUse *a = left, *b = right;
    return compare_times(a->time_ns, b->time_ns, a->name, b->name);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

void usage_finish(Timeline *timeline, Usage *usage)
{
    DeviceUse all = {0};
    VEC_EACH (device, timeline->devices) {
        all.busy_ns += device->busy_ns;
        all.kernel_ns += device->kernel_ns;
        all.transfer_ns += device->transfer_ns;
    }
    timeline->utilisation = ratio(all.busy_ns, usage->gpu_span_ns);
    timeline->kernel_utilisation = ratio(all.kernel_ns, usage->gpu_span_ns);
    timeline->overlap = ratio(usage->overlap_ns, all.transfer_ns);
    timeline->concurrency = ratio(usage->kernel_sum_ns, all.kernel_ns);
    if (timeline->copies.count)
        qsort(timeline->copies.items, timeline->copies.count, sizeof(CopyUse), compare_copies);
    if (timeline->calls.count)
        qsort(timeline->calls.items, timeline->calls.count, sizeof(CallUse), compare_calls);
    map_free(&usage->rows);
}
