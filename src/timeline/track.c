#include "timeline/track.h"

#include "base/map.h"
#include "base/text.h"

enum {
    FAULT_BURST_NS = 250000, /* faults that follow one another this closely stall their cause throughout */
    FIRST_FAULT_NS = 500000, /* the most that a kernel is taken to have waited for the first of them */
    STAGED_BYTES = 64 << 10, /* a smaller pageable copy travels with its command */
    LOOP_LAUNCHES = 100,     /* with as many, a run has a loop */
};

uint64_t track_time_ns(const Track *track, uint64_t ns)
{
    return ns - intervals_within(&track->cuts, 0, ns);
}

static bool is_gpu_work(const Activity *what)
{
    return kind_is_on_device(what->kind) && what->direction != DIRECTION_IN_HOST;
}

static void find_cuts(Track *track)
{
    Intervals overhead = {0}, work = {0};
    for (size_t i = 0; i < track->span_count; i++)
        if (track->spans[i]->what->kind == EVENT_OVERHEAD)
            intervals_add(&overhead, track->spans[i]->start_ns, span_end_ns(track->spans[i]));
    for (size_t i = 0; overhead.count && i < track->span_count; i++)
        if (is_gpu_work(track->spans[i]->what))
            intervals_add(&work, track->spans[i]->start_ns, span_end_ns(track->spans[i]));
    track->cuts = intervals_without(&overhead, &work);
    VEC_FREE(overhead);
    VEC_FREE(work);
}

static void add_call(Track *track, const Span *span)
{
    Call call = {span, track_time_ns(track, span->start_ns), .end_ns = track_time_ns(track, span_end_ns(span))};
    const uint64_t since_ns = track->calls.count ? track->calls.items[track->calls.count - 1].span->start_ns : 0;
    call.disturbed = intervals_within(&track->cuts, since_ns, span_end_ns(span)) > 0;
    VEC_PUSH(track->calls, call);
}

static OpKind op_kind_of(const Activity *what)
{
    if (what->kind == EVENT_LAUNCH || what->kind == EVENT_UNLISTED)
        return OP_KERNEL;
    if (what->direction == DIRECTION_TO_HOST)
        return OP_DOWNLOAD;
    return what->direction == DIRECTION_TO_DEVICE || what->direction == DIRECTION_PEER ? OP_UPLOAD : OP_LOCAL;
}

static float share_of(const ProfileEntry *entry)
{
    const uint64_t blocks = dim3_volume(entry->grid);
    const uint32_t multiprocessors = entry->device->multiprocessors;
    return multiprocessors != LOG_UNKNOWN && blocks < multiprocessors ? (float)blocks / (float)multiprocessors : 1;
}

/* What add_op keeps between ops. */
typedef struct Seen {
    Map gpus, kernels;
    const Activity *last; /* most work is like the work before it */
    uint32_t last_gpu;
} Seen;

static uint32_t gpu_index(Track *track, Map *gpus, uint32_t ordinal)
{
    uint64_t *number = map_entry(gpus, &ordinal, sizeof ordinal);
    if (!*number) {
        VEC_PUSH(track->gpus, (TrackGpu){.ordinal = ordinal});
        *number = track->gpus.count;
    }
    return (uint32_t)(*number - 1);
}

static void add_op(Track *track, const Span *span, Seen *seen)
{
    const Activity *what = span->what;
    Op op = {.span = span, .start_ns = track_time_ns(track, span->start_ns), .kind = op_kind_of(what), .share = 1};
    op.end_ns = op.start_ns + span->duration_ns;
    op.is_fault = what->kind == EVENT_MIGRATION && strcmp(what->name, "prefetch") != 0;
    if (what->kind == EVENT_LAUNCH)
        op.share = share_of(&track->profile->entries.items[what->entry]);
    if (what != seen->last) {
        seen->last = what;
        seen->last_gpu = gpu_index(track, &seen->gpus, what->device);
        const uintptr_t kernel[] = {(uintptr_t)what->name, what->kind == EVENT_LAUNCH ? what->entry : 0};
        op.is_first = op.kind == OP_KERNEL && !(*map_entry(&seen->kernels, kernel, sizeof kernel))++;
    }
    op.gpu = seen->last_gpu;
    VEC_PUSH(track->ops, op);
}

static void add_calls_and_ops(Track *track)
{
    Seen seen = {0};
    for (size_t i = 0; i < track->span_count; i++) {
        const Span *span = track->spans[i];
        if (span->what->kind <= EVENT_CALL || span->what->kind == EVENT_MPI)
            add_call(track, span);
        else if (is_gpu_work(span->what))
            add_op(track, span, &seen);
    }
    map_free(&seen.gpus);
    map_free(&seen.kernels);
}

/* A Map would copy a million keys. Neighbouring ones stay together, since they are asked for in order. */
static Call **slot_of(Call **table, size_t mask, uint32_t correlation)
{
    size_t at = ((correlation / 8 * UINT64_C(0x9e3779b97f4a7c15) >> 32) * 8 + correlation % 8) & mask;
    while (table[at] && table[at]->span->correlation != correlation)
        at = (at + 1) & mask;
    return &table[at];
}

static void join_ops_to_calls(Track *track)
{
    size_t size = 2;
    while (size < 2 * track->calls.count)
        size *= 2;
    Call **table = (Call **)alloc_zeroed(size, sizeof(Call *));
    VEC_EACH (call, track->calls)
        if (call->span->correlation && call->span->what->kind != EVENT_MPI)
            *slot_of(table, size - 1, call->span->correlation) = call;
    VEC_EACH (op, track->ops) {
        op->call = op->span->correlation ? *slot_of(table, size - 1, op->span->correlation) : NULL;
        if (!op->call)
            continue;
        op->call->op_count++;
        op->call->stages |= op->span->what->memory == MEMORY_PAGEABLE && op->span->bytes > STAGED_BYTES;
    }
    free((void *)table);
}

/* A GPU reports only the copies that faults lead to, and not the longer time that it takes to handle them. */
static void join_fault_bursts(Track *track)
{
    Op *last = NULL;
    VEC_EACH (op, track->ops) {
        if (!op->is_fault)
            continue;
        if (last && last->gpu == op->gpu && last->kind == op->kind && last->end_ns < op->start_ns &&
            op->start_ns - last->end_ns < FAULT_BURST_NS)
            last->end_ns = op->start_ns;
        last = op;
    }
}

static uint64_t stall_start_ns(const Op *fault, const Op *kernel)
{
    if (!kernel || kernel->gpu != fault->gpu || kernel->end_ns < fault->end_ns || fault->kind != OP_UPLOAD)
        return fault->start_ns;
    return fault->start_ns - MIN_OF(fault->start_ns - kernel->start_ns, FIRST_FAULT_NS);
}

static void gather_by_gpu(Track *track)
{
    const Op *kernel = NULL;
    VEC_EACH (op, track->ops) {
        TrackGpu *gpu = &track->gpus.items[op->gpu];
        intervals_add(&gpu->busy, op->start_ns, op->end_ns);
        if (op->kind != OP_LOCAL)
            intervals_add(op->kind == OP_KERNEL ? &gpu->kernels : &gpu->transfers, op->start_ns, op->end_ns);
        if (op->is_fault)
            op->stall_ns = intervals_add(&gpu->faults, stall_start_ns(op, kernel), op->end_ns);
        kernel = op->kind == OP_KERNEL ? op : kernel;
    }
}

/* A loop's warm-up lasts while new kernels appear, in the first fifth of the launches. */
static void mark_set_up(Track *track)
{
    size_t launches = 0, launched = 0;
    VEC_EACH (op, track->ops)
        launches += op->kind == OP_KERNEL;
    if (launches < LOOP_LAUNCHES)
        return;
    const Op *warm = NULL, *last = NULL;
    VEC_EACH (op, track->ops) {
        if (op->is_first && launched <= launches / 5)
            warm = op;
        if (op->kind == OP_KERNEL)
            last = op, launched++;
    }
    VEC_EACH (op, track->ops)
        op->is_set_up = op < warm || op > last;
}

static bool is_pooled(const Activity *what)
{
    return strstr(what->name, "Async");
}

/* An allocation churns if one from the same place has been freed before it. */
static void mark_churn(Track *track)
{
    Map live = {0}, freed_from = {0};
    VEC_EACH (call, track->calls) {
        const Span *span = call->span;
        if ((span->what->kind != EVENT_ALLOCATE && span->what->kind != EVENT_FREE) || !span->address ||
            is_pooled(span->what))
            continue;
        uint64_t *owner = map_entry(&live, &span->address, sizeof span->address);
        const Call *allocation = span->what->kind == EVENT_FREE ? (const Call *)(uintptr_t)*owner : call;
        *owner = allocation == call ? (uintptr_t)call : 0;
        if (!allocation)
            continue;
        const uintptr_t place[] = {(uintptr_t)allocation->span->what->site, (uintptr_t)allocation->span->what->name};
        uint64_t *frees = map_entry(&freed_from, place, sizeof place);
        call->churns = allocation == call ? *frees > 0 : allocation->churns;
        *frees += allocation != call;
    }
    map_free(&live);
    map_free(&freed_from);
}

static Ceilings ceilings_for(const Track *track, Analysis *analysis)
{
    const ProfileDevice *device = track->profile->devices.count ? track->profile->devices.items[0] : NULL;
    VEC_EACH (op, track->ops)
        if (op->span->what->kind == EVENT_LAUNCH) {
            device = track->profile->entries.items[op->span->what->entry].device;
            break;
        }
    const ModelTarget *target = device ? analysis_target(analysis, device) : NULL;
    if (target)
        return target->ceilings;
    Device fallback;
    Error error;
    device_find(DEVICE_DEFAULT, &fallback, &error);
    return ceilings_from_data_sheet(&fallback);
}

Track track_of(const Profile *profile, Analysis *analysis, const Span *const *spans, size_t count)
{
    Track track = {.profile = profile, .process = spans[0]->what->process, .spans = spans, .span_count = count};
    find_cuts(&track);
    add_calls_and_ops(&track);
    join_ops_to_calls(&track);
    if (track.process->engine == ENGINE_GPU)
        join_fault_bursts(&track);
    gather_by_gpu(&track);
    mark_set_up(&track);
    mark_churn(&track);
    if (track.ops.count) {
        track.ceilings = ceilings_for(&track, analysis);
        track_explain_idle_time(&track);
    }
    return track;
}

void track_free(Track *track)
{
    VEC_EACH (gpu, track->gpus) {
        VEC_FREE(gpu->busy);
        VEC_FREE(gpu->kernels);
        VEC_FREE(gpu->transfers);
        VEC_FREE(gpu->faults);
    }
    VEC_FREE(track->gpus);
    VEC_FREE(track->cuts);
    VEC_FREE(track->calls);
    VEC_FREE(track->ops);
    VEC_FREE(track->gaps);
}
