#include <pthread.h>

#include "base/clock.h"
#include "gpu/mock/mock.h"

typedef union Record {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityUnifiedMemoryCounter2 migration;
} Record;

enum { MAX_IDS = 2048 };

#define NAME(call) [CUPTI_DRIVER_TRACE_CBID_##call] = #call
static const char *const names[MAX_IDS] = {
    [CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2] = "cuMemAlloc_v2",
    [CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2] = "cuMemFree_v2",
    [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2] = "cuStreamBeginCapture_v2",
    NAME(cuMemAllocManaged),
    NAME(cuModuleLoadDataEx),
    NAME(cuModuleUnload),
    NAME(cuLaunchKernel),
    NAME(cuLaunchKernelEx),
    NAME(cuGraphInstantiateWithFlags),
    NAME(cuGraphLaunch),
    NAME(cuMemGetInfo_v2),
    NAME(cuStreamEndCapture),
    NAME(cuGraphExecDestroy),
    NAME(cuProfilerStart),
    NAME(cuProfilerStop),
    NAME(cuStreamSynchronize),
    NAME(cuMemcpyHtoDAsync_v2),
};

static CUpti_CallbackFunc subscriber;
static bool enabled[MAX_IDS];
static _Atomic uint32_t last_correlation;
static CUpti_TimestampCallbackFunc now_ns = clock_now_ns;
static bool kinds[CUPTI_ACTIVITY_KIND_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static uint8_t *buffer;
static size_t buffer_size, buffer_used;
static bool has_running_kernel;

static void notify(MockCall *call, CUpti_ApiCallbackSite site)
{
    call->data.callbackSite = site;
    call->data.functionReturnValue = &call->result;
    if (enabled[call->id])
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, call->id, &call->data);
}

MockCall mock_begin(CUpti_CallbackId id, const void *parameters, const char *symbol)
{
    MockCall call = {.id = id,
                     .data = {.functionName = names[id],
                              .functionParams = parameters,
                              .symbolName = symbol,
                              .context = MOCK_CONTEXT,
                              .correlationId = ++last_correlation}};
    notify(&call, CUPTI_API_ENTER);
    return call;
}

CUresult mock_end(MockCall *call, CUresult result)
{
    call->result = result;
    notify(call, CUPTI_API_EXIT);
    return call->result;
}

static void hand_over(void)
{
    if (buffer)
        complete_buffer(NULL, 0, buffer, buffer_size, buffer_used);
    buffer = NULL;
    buffer_used = 0;
}

static void add_record(const Record *record, bool ended)
{
    if (!kinds[record->kind])
        return;
    pthread_mutex_lock(&lock);
    if (buffer_used + sizeof *record > buffer_size)
        hand_over();
    if (!buffer)
        request_buffer(&buffer, &buffer_size, &(size_t){0});
    *(Record *)(buffer + buffer_used) = *record;
    buffer_used += sizeof *record;
    has_running_kernel |= !ended;
    pthread_mutex_unlock(&lock);
}

static uint32_t id_of(CUstream stream)
{
    return stream ? (uint32_t)(uintptr_t)stream : MOCK_DEFAULT_STREAM;
}

void mock_record_kernel(const MockCall *call, const char *symbol, Dim3 grid, Dim3 block, CUstream stream, bool ended)
{
    const uint64_t now = now_ns();
    const bool is_serial = kinds[CUPTI_ACTIVITY_KIND_KERNEL];
    const Record record = {
        .kernel = {.kind = is_serial ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                   .start = ended ? now : 0,
                   .end = ended ? now + (is_serial ? MOCK_SERIAL_KERNEL_NS : MOCK_KERNEL_NS) : 0,
                   .streamId = id_of(stream),
                   .gridX = (int32_t)grid.x,
                   .gridY = (int32_t)grid.y,
                   .gridZ = (int32_t)grid.z,
                   .blockX = (int32_t)block.x,
                   .blockY = (int32_t)block.y,
                   .blockZ = (int32_t)block.z,
                   .correlationId = call->data.correlationId,
                   .graphId = call->id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                   .name = symbol}};
    add_record(&record, ended);
}

void mock_record_upload(const MockCall *call, size_t bytes, CUstream stream)
{
    const uint64_t now = now_ns();
    const Record record = {.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                    .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                                    .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
                                    .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                    .bytes = bytes,
                                    .start = now,
                                    .end = now + MOCK_COPY_NS,
                                    .streamId = id_of(stream),
                                    .correlationId = call->data.correlationId}};
    add_record(&record, true);
}

void mock_record_migration(size_t bytes)
{
    const uint64_t now = now_ns();
    const Record record = {.migration = {.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                         .counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                                         .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE,
                                         .value = bytes,
                                         .start = now,
                                         .end = now + MOCK_COPY_NS}};
    add_record(&record, true);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    pthread_mutex_lock(&lock);
    if (flag || !has_running_kernel)
        hand_over();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(Record) : bytes;
    if (next + sizeof(Record) > bytes + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    pthread_mutex_lock(&lock); /* another thread may be adding this very record */
    const bool exists = (*record)->kind != CUPTI_ACTIVITY_KIND_INVALID;
    pthread_mutex_unlock(&lock);
    return exists ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        enabled[id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MAX_IDS ? names[id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name)
{
    *name = "a CUPTI error";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    *id = id_of(stream);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    now_ns = clock;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *counters,
                                                       uint32_t count)
{
    return CUPTI_SUCCESS;
}
