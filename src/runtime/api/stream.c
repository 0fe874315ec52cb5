/* Streams, events and host callbacks. */
#include "runtime/api/api.h"
#include "runtime/capture.h"
#include "runtime/memory.h"

cudaError_t api_cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    return flags > cudaStreamNonBlocking ? cudaErrorInvalidValue
                                         : ANSWER(stream, stream_create(caller.context, flags, priority));
}

cudaError_t api_cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    return api_cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t api_cudaStreamCreate(cudaStream_t *stream)
{
    return api_cudaStreamCreateWithPriority(stream, cudaStreamDefault, 0);
}

cudaError_t api_cudaStreamDestroy(cudaStream_t stream)
{
    if (!handle_get(HANDLE_STREAM, stream))
        return cudaErrorInvalidResourceHandle;
    stream_destroy(stream);
    return cudaSuccess;
}

cudaError_t api_cudaStreamGetFlags(cudaStream_t handle, unsigned *flags)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    return ANSWER(flags, stream->flags);
}

cudaError_t api_cudaStreamGetPriority(cudaStream_t handle, int *priority)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    return ANSWER(priority, stream->priority);
}

cudaError_t api_cudaStreamGetId(cudaStream_t handle, unsigned long long *id)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    return ANSWER(id, stream->context->id << 32 | stream->id);
}

cudaError_t api_stream_device(cudaStream_t handle, int *ordinal)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    return ANSWER(ordinal, stream->context->gpu->ordinal);
}

cudaError_t api_stream_context(cudaStream_t handle, Context **context)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    return ANSWER(context, stream->context);
}

cudaError_t api_stream_contexts(cudaStream_t handle, Context **context, void **green_context)
{
    if (green_context)
        *green_context = NULL;
    return api_stream_context(handle, context);
}

static cudaLaunchAttributeValue *hint_of(Stream *stream, cudaLaunchAttributeID id)
{
    return id == cudaLaunchAttributeAccessPolicyWindow      ? &stream->access_policy
           : id == cudaLaunchAttributeSynchronizationPolicy ? &stream->synchronization_policy
                                                            : NULL;
}

cudaError_t api_cudaStreamGetAttribute(cudaStream_t handle, cudaLaunchAttributeID id, cudaLaunchAttributeValue *value)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    if (id == cudaLaunchAttributePriority)
        return ANSWER(value, (cudaLaunchAttributeValue){.priority = stream->priority});
    if (!hint_of(stream, id))
        return refuse_feature("this attribute of a stream");
    return ANSWER(value, *hint_of(stream, id));
}

cudaError_t api_cudaStreamSetAttribute(cudaStream_t handle, cudaLaunchAttributeID id,
                                       const cudaLaunchAttributeValue *value)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    if (!value)
        return cudaErrorInvalidValue;
    if (id == cudaLaunchAttributePriority)
        stream->priority = MAX_OF(HIGHEST_PRIORITY, MIN_OF(value->priority, 0));
    else if (hint_of(stream, id))
        *hint_of(stream, id) = *value;
    else
        return refuse_feature("this attribute of a stream");
    return cudaSuccess;
}

cudaError_t api_cudaStreamCopyAttributes(cudaStream_t to_handle, cudaStream_t from_handle)
{
    Stream *to, *from;
    RETURN_ON_ERROR(stream_find(to_handle, &to));
    RETURN_ON_ERROR(stream_find(from_handle, &from));
    to->access_policy = from->access_policy;
    to->synchronization_policy = from->synchronization_policy;
    return cudaSuccess;
}

cudaError_t api_cudaStreamSynchronize(cudaStream_t handle)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    RETURN_ON_ERROR(capture_check_stream_wait(stream));
    return stream_synchronize(stream);
}

cudaError_t api_cudaStreamQuery(cudaStream_t handle)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    RETURN_ON_ERROR(capture_check_stream_wait(stream));
    const Context *context = stream->context;
    if (!queue_poll(stream->chain.last))
        return cudaErrorNotReady;
    if (stream == context->legacy)
        for (size_t i = 0; i < context->streams.count; i++)
            if (stream_is_blocking(context->streams.items[i]) && !queue_poll(context->streams.items[i]->chain.last))
                return cudaErrorNotReady;
    return context->fault;
}

cudaError_t api_cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void *data)
{
    Task task = {TASK_HOST_CALL, .host = {.function = function, .data = data}};
    return function ? stream_submit(handle, &task) : cudaErrorInvalidValue;
}

cudaError_t api_cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void *data, unsigned flags)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    RETURN_ON_ERROR(capture_check_stream_wait(stream));
    Task task = {TASK_HOST_CALL, .host = {.callback = callback, .stream = handle, .data = data}};
    return callback && !flags ? stream_submit(handle, &task) : cudaErrorInvalidValue;
}

static cudaError_t submit_on_word(cudaStream_t handle, const void *word, Task *task)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    if (stream->capture)
        return refuse_feature("capturing this call");
    if (!memory_find(word) || (uintptr_t)word % sizeof(uint32_t))
        return cudaErrorInvalidValue;
    return stream_submit(handle, task);
}

cudaError_t api_stream_write_word(cudaStream_t handle, void *word, uint32_t value)
{
    Task task = task_of_store(word, value);
    return submit_on_word(handle, word, &task);
}

cudaError_t api_stream_wait_word(cudaStream_t handle, const void *word, uint32_t value, unsigned flags)
{
    Task task = {TASK_WATCH, .watch = {word, value, flags}};
    return flags <= WATCH_ANY_CLEAR ? submit_on_word(handle, word, &task) : cudaErrorInvalidValue;
}

cudaError_t api_cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    if (!event || flags & ~(unsigned)(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
        return cudaErrorInvalidValue;
    Allocation *tally = NULL;
    if (flags & cudaEventInterprocess)
        RETURN_ON_ERROR(flags & cudaEventDisableTiming ? memory_allocate(ALLOCATION_DEVICE, sizeof(EventTally), &tally)
                                                       : cudaErrorInvalidValue);
    *event = event_create(flags, tally);
    return cudaSuccess;
}

cudaError_t api_cudaEventCreate(cudaEvent_t *event)
{
    return api_cudaEventCreateWithFlags(event, cudaEventDefault);
}

static cudaError_t check_event(cudaEvent_t event)
{
    return handle_get(HANDLE_EVENT, event) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t api_cudaEventDestroy(cudaEvent_t event)
{
    RETURN_ON_ERROR(check_event(event));
    event_destroy(event);
    return cudaSuccess;
}

cudaError_t api_cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t handle, unsigned flags)
{
    Stream *stream;
    RETURN_ON_ERROR(check_event(event));
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    if (event->context->gpu != stream->context->gpu)
        return cudaErrorInvalidResourceHandle;
    if (flags > cudaEventRecordExternal || (flags && !stream->capture))
        return flags == cudaEventRecordExternal ? cudaErrorIllegalState : cudaErrorInvalidValue;
    if (flags)
        capture_add(stream, &(Content){.type = cudaGraphNodeTypeEventRecord, .event = event});
    else if (stream->capture)
        capture_record_event(event, stream);
    else
        event_record(event, stream);
    return cudaSuccess;
}

cudaError_t api_cudaEventRecord(cudaEvent_t event, cudaStream_t handle)
{
    return api_cudaEventRecordWithFlags(event, handle, cudaEventRecordDefault);
}

cudaError_t api_cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned flags)
{
    Stream *stream;
    RETURN_ON_ERROR(check_event(event));
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    if (flags > cudaEventWaitExternal)
        return cudaErrorInvalidValue;
    if (flags && stream->capture)
        capture_add(stream, &(Content){.type = cudaGraphNodeTypeWaitEvent, .event = event});
    else if (stream->capture || event->capture_id)
        return capture_wait_event(event, stream);
    else
        event_wait(event, stream);
    return cudaSuccess;
}

cudaError_t api_cudaEventSynchronize(cudaEvent_t event)
{
    RETURN_ON_ERROR(check_event(event));
    RETURN_ON_ERROR(capture_check_event(event));
    const Context *context = event->context;
    queue_wait(event_latest(event));
    return context->fault;
}

cudaError_t api_cudaEventQuery(cudaEvent_t event)
{
    RETURN_ON_ERROR(check_event(event));
    RETURN_ON_ERROR(capture_check_event(event));
    return queue_poll(event_latest(event)) ? event->context->fault : cudaErrorNotReady;
}

cudaError_t api_cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    RETURN_ON_ERROR(check_event(start));
    RETURN_ON_ERROR(check_event(end));
    RETURN_ON_ERROR(capture_check_event(start));
    RETURN_ON_ERROR(capture_check_event(end));
    if (!start->record || !end->record || (start->flags | end->flags) & cudaEventDisableTiming ||
        start->context->gpu != end->context->gpu)
        return cudaErrorInvalidResourceHandle;
    if (!queue_poll(start->record) || !queue_poll(end->record))
        return cudaErrorNotReady;
    const int64_t elapsed_ns = (int64_t)(work_end(end->record).bare_ns - work_end(start->record).bare_ns);
    return ANSWER(milliseconds, (float)((double)elapsed_ns / 1e6));
}
