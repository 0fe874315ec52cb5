#include "runtime/stream.h"

#include "runtime/capture.h"
#include "runtime/memory.h"

Stream *stream_create(Context *context, unsigned flags, int priority)
{
    static uint32_t created;
    Stream *stream = handle_new(HANDLE_STREAM, sizeof *stream);
    stream->context = context;
    stream->id = context->legacy ? ++created : 0;
    stream->flags = flags;
    stream->priority = MAX_OF(HIGHEST_PRIORITY, MIN_OF(priority, 0));
    stream->references = 1;
    stream->caches = cache_stream_create();
    stream->synchronization_policy.syncPolicy = cudaSyncPolicyAuto;
    VEC_PUSH(context->streams, stream);
    return stream;
}

void stream_destroy(Stream *stream)
{
    capture_leave(stream);
    handle_set(HANDLE_STREAM, stream, NULL);
    VEC_DROP(stream->context->streams, stream);
    stream_release(stream);
}

Stream *stream_retain(Stream *stream)
{
    stream->references++;
    return stream;
}

void stream_release(Stream *stream)
{
    if (--stream->references)
        return;
    work_release(stream->chain.last);
    cache_stream_destroy(stream->caches);
    free(stream);
}

bool stream_is_blocking(const Stream *stream)
{
    return !(stream->flags & cudaStreamNonBlocking);
}

CacheStream *stream_caches(const Stream *stream)
{
    const Stream *legacy = stream->context->legacy;
    if (legacy && stream != legacy && stream_is_blocking(stream))
        cache_stream_follow(stream->caches, legacy->caches);
    return stream->caches;
}

static Stream *thread_stream(Context *context)
{
    VEC_EACH (stream, context->streams)
        if ((*stream)->thread == caller_id())
            return *stream;
    Stream *stream = stream_create(context, cudaStreamDefault, 0);
    stream->thread = caller_id();
    return stream;
}

cudaError_t stream_find(cudaStream_t handle, Stream **stream)
{
    if (!handle)
        handle = caller.call.entry->per_thread ? cudaStreamPerThread : cudaStreamLegacy;
    if (handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
        RETURN_ON_ERROR(context_enter());
        *stream = handle == cudaStreamLegacy ? caller.context->legacy : thread_stream(caller.context);
    } else {
        *stream = handle_get(HANDLE_STREAM, handle);
    }
    if (!*stream)
        return cudaErrorInvalidResourceHandle;
    caller.call.event.device = (uint32_t)(*stream)->context->gpu->ordinal;
    caller.call.event.stream = (*stream)->id;
    return cudaSuccess;
}

cudaError_t stream_for_work(cudaStream_t handle, Stream **stream)
{
    RETURN_ON_ERROR(stream_find(handle, stream));
    RETURN_ON_ERROR((*stream)->context->fault);
    return capture_check_stream(*stream);
}

void stream_add(Stream *stream, const Task *task)
{
    if (stream->capture) {
        capture_add_task(stream, task);
    } else {
        queue_submit(stream, task, NULL);
        queue_throttle(stream);
    }
}

cudaError_t stream_submit(cudaStream_t handle, Task *task)
{
    Stream *stream;
    const cudaError_t error = stream_for_work(handle, &stream);
    if (error)
        task_free(task);
    else
        stream_add(stream, task);
    return error;
}

cudaError_t stream_synchronize(Stream *stream)
{
    const Context *context = stream->context;
    /* A mark takes in the other streams that the legacy stream waits for. */
    queue_wait(stream == context->legacy ? queue_submit(stream, &(Task){.kind = TASK_MARK}, NULL) : stream->chain.last);
    return context->fault;
}

Event *event_create(unsigned flags, Allocation *tally)
{
    Event *event = handle_new(HANDLE_EVENT, sizeof *event);
    *event = (Event){.flags = flags, .context = caller.context, .tally = tally ? allocation_retain(tally) : NULL};
    return event;
}

/* Its tally stays until the context ends, since queued work may still use it. */
void event_destroy(Event *event)
{
    if (event->tally)
        allocation_release(event->tally);
    work_release(event->record);
    VEC_FREE(event->frontier);
    handle_delete(HANDLE_EVENT, event);
}

static void set_record(Event *event, Stream *stream, const Task *task)
{
    work_release(event->record);
    event->record = work_retain(queue_submit(stream, task, NULL));
    event->capture_id = 0;
}

void event_record(Event *event, Stream *stream)
{
    Task task = {.kind = TASK_MARK};
    if (event->tally) {
        EventTally *tally = host_bytes(event->tally->base);
        event->known_records = ++tally->made;
        task = task_of_store((void *)&tally->reached, event->known_records);
    }
    set_record(event, stream, &task);
}

Work *event_latest(Event *event)
{
    const EventTally *tally = event->tally ? host_bytes(event->tally->base) : NULL;
    if (tally && tally->made != event->known_records) {
        event->known_records = tally->made;
        const Task watch = {TASK_WATCH, .watch = {&tally->reached, event->known_records, WATCH_REACHED}};
        Stream *aside = stream_create(event->context, cudaStreamNonBlocking, 0);
        set_record(event, aside, tally->reached == event->known_records ? &(Task){.kind = TASK_MARK} : &watch);
        stream_destroy(aside);
    }
    return event->record;
}

void event_wait(Event *event, Stream *stream)
{
    Work *record = event_latest(event);
    if (record)
        queue_submit(stream, &(Task){.kind = TASK_MARK}, record);
}
