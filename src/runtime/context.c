#include "runtime/context.h"

#include <string.h>

#include "runtime/array.h"
#include "runtime/capture.h"
#include "runtime/memory.h"
#include "runtime/module.h"
#include "runtime/stream.h"

static const size_t DEFAULT_LIMITS[LIMIT_COUNT] = {
    [cudaLimitStackSize] = 1024,
    [cudaLimitPrintfFifoSize] = 8650752,
    [cudaLimitMallocHeapSize] = 8 << 20,
    [cudaLimitDevRuntimeSyncDepth] = 2,
    [cudaLimitDevRuntimePendingLaunchCount] = 2048,
    [cudaLimitMaxL2FetchGranularity] = 64,
};

Context *context_create(Gpu *gpu)
{
    Context *context = handle_new(HANDLE_CONTEXT, sizeof *context);
    context->gpu = gpu;
    VEC_PUSH(runtime.contexts, context);
    return context;
}

void context_activate(Context *context)
{
    static uint64_t activations;
    if (context->active)
        return;
    context->active = true;
    context->id = ++activations;
    memcpy(context->limits, DEFAULT_LIMITS, sizeof DEFAULT_LIMITS);
    context->legacy = stream_create(context, cudaStreamDefault, 0);
}

void context_reset(Context *context)
{
    if (!context->active)
        return;
    queue_finish(context);
    while (context->streams.count)
        stream_destroy(context->streams.items[context->streams.count - 1]);
    arrays_release(context);
    modules_release(context);
    memory_release(context);
    VEC_FREE(context->streams);
    *context = (Context){.gpu = context->gpu, .retains = context->retains};
}

Context *context_current(void)
{
    return caller.context ? caller.context : runtime.gpus[0].primary;
}

cudaError_t context_enter(void)
{
    if (runtime.forked)
        return cudaErrorInitializationError;
    if (!caller.call.entry->driver) {
        Context *context = caller.context = context_current();
        if (context == context->gpu->primary) {
            context_activate(context);
            context->held_by_runtime = true;
        }
    }
    if (!caller.context)
        return cudaErrorDeviceUninitialized;
    caller.call.event.device = (uint32_t)caller.context->gpu->ordinal;
    return caller.context->active ? caller.context->fault : cudaErrorContextIsDestroyed;
}

cudaError_t context_synchronize(Context *context)
{
    RETURN_ON_ERROR(capture_check_context_wait(context));
    queue_finish(context);
    return context->fault;
}
