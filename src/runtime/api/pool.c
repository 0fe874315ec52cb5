/* Stream-ordered allocation. Memory is given at once, and released when the stream reaches the free. */
#include "runtime/api/api.h"
#include "runtime/capture.h"
#include "runtime/check/calls.h"
#include "runtime/memory.h"

/* Pools are never freed, since their allocations may outlive them. */
static Pool *pool_create(Gpu *gpu)
{
    Pool *pool = handle_new(HANDLE_POOL, sizeof *pool);
    *pool = (Pool){.gpu = gpu, .reuse_policies = {1, 1, 1}};
    return pool;
}

static Pool *default_pool(Gpu *gpu)
{
    if (!gpu->default_pool)
        gpu->default_pool = pool_create(gpu);
    return gpu->default_pool;
}

static Pool *current_pool(Gpu *gpu)
{
    return gpu->current_pool ? gpu->current_pool : default_pool(gpu);
}

cudaError_t api_cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int ordinal)
{
    return runtime_gpu(ordinal) ? ANSWER(pool, default_pool(runtime_gpu(ordinal))) : cudaErrorInvalidDevice;
}

cudaError_t api_cudaDeviceGetMemPool(cudaMemPool_t *pool, int ordinal)
{
    return runtime_gpu(ordinal) ? ANSWER(pool, current_pool(runtime_gpu(ordinal))) : cudaErrorInvalidDevice;
}

cudaError_t api_cudaDeviceSetMemPool(int ordinal, cudaMemPool_t pool)
{
    if (!handle_get(HANDLE_POOL, pool) || pool->gpu != runtime_gpu(ordinal))
        return cudaErrorInvalidValue;
    pool->gpu->current_pool = pool;
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties)
{
    if (!pool || !properties)
        return cudaErrorInvalidValue;
    if (properties->handleTypes || properties->location.type > cudaMemLocationTypeDevice ||
        properties->allocType > cudaMemAllocationTypePinned)
        return refuse_feature("pools of shareable, host or managed memory");
    Gpu *gpu = runtime_gpu(properties->location.id);
    if (!gpu || !properties->location.type || !properties->allocType)
        return cudaErrorInvalidValue;
    *pool = pool_create(gpu);
    (*pool)->max_bytes = properties->maxSize;
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolDestroy(cudaMemPool_t pool)
{
    if (!handle_get(HANDLE_POOL, pool) || pool == pool->gpu->default_pool)
        return cudaErrorInvalidValue;
    if (pool->gpu->current_pool == pool)
        pool->gpu->current_pool = NULL;
    handle_set(HANDLE_POOL, pool, NULL);
    return cudaSuccess;
}

static cudaError_t trim(Pool *pool, size_t keep_bytes)
{
    pool->reserved_bytes = MIN_OF(pool->reserved_bytes, MAX_OF(pool->used_bytes, keep_bytes));
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolTrimTo(cudaMemPool_t pool, size_t keep_bytes)
{
    return handle_get(HANDLE_POOL, pool) ? trim(pool, keep_bytes) : cudaErrorInvalidValue;
}

static cudaError_t get_attribute(const Pool *pool, enum cudaMemPoolAttr attribute, void *value)
{
    switch (attribute) {
    case cudaMemPoolReuseFollowEventDependencies:
    case cudaMemPoolReuseAllowOpportunistic:
    case cudaMemPoolReuseAllowInternalDependencies: return ANSWER((int *)value, pool->reuse_policies[attribute - 1]);
    case cudaMemPoolAttrReleaseThreshold: return ANSWER((uint64_t *)value, pool->release_threshold);
    case cudaMemPoolAttrReservedMemCurrent: return ANSWER((uint64_t *)value, pool->reserved_bytes);
    case cudaMemPoolAttrReservedMemHigh: return ANSWER((uint64_t *)value, pool->reserved_high);
    case cudaMemPoolAttrUsedMemCurrent: return ANSWER((uint64_t *)value, pool->used_bytes);
    case cudaMemPoolAttrUsedMemHigh: return ANSWER((uint64_t *)value, pool->used_high);
    default: return cudaErrorInvalidValue;
    }
}

static cudaError_t set_attribute(Pool *pool, enum cudaMemPoolAttr attribute, const void *value)
{
    if (!value)
        return cudaErrorInvalidValue;
    if (attribute >= cudaMemPoolReuseFollowEventDependencies && attribute <= cudaMemPoolReuseAllowInternalDependencies)
        pool->reuse_policies[attribute - 1] = *(const int *)value;
    else if (attribute == cudaMemPoolAttrReleaseThreshold)
        pool->release_threshold = *(const uint64_t *)value;
    else if (attribute == cudaMemPoolAttrReservedMemHigh && !*(const uint64_t *)value)
        pool->reserved_high = pool->reserved_bytes;
    else if (attribute == cudaMemPoolAttrUsedMemHigh && !*(const uint64_t *)value)
        pool->used_high = pool->used_bytes;
    else
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    return handle_get(HANDLE_POOL, pool) ? get_attribute(pool, attribute, value) : cudaErrorInvalidValue;
}

cudaError_t api_cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    return handle_get(HANDLE_POOL, pool) ? set_attribute(pool, attribute, value) : cudaErrorInvalidValue;
}

/* A GPU that is let into a pool can touch all the memory of the pool's GPU. */
cudaError_t api_cudaMemPoolSetAccess(cudaMemPool_t pool, const struct cudaMemAccessDesc *grants, size_t count)
{
    if (!handle_get(HANDLE_POOL, pool) || (count && !grants))
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++) {
        Gpu *gpu = runtime_gpu(grants[i].location.id);
        if (!gpu || grants[i].location.type != cudaMemLocationTypeDevice)
            return cudaErrorInvalidDevice;
        const uint64_t bit = UINT64_C(1) << gpu->ordinal;
        pool->accessible_to = grants[i].flags ? pool->accessible_to | bit : pool->accessible_to & ~bit;
        if (grants[i].flags && gpu != pool->gpu)
            memory_set_peer(gpu, pool->gpu, true);
    }
    return cudaSuccess;
}

cudaError_t api_cudaMemPoolGetAccess(enum cudaMemAccessFlags *flags, cudaMemPool_t pool,
                                     struct cudaMemLocation *location)
{
    if (!handle_get(HANDLE_POOL, pool) || !location || !runtime_gpu(location->id))
        return cudaErrorInvalidValue;
    const bool allowed = location->id == pool->gpu->ordinal || pool->accessible_to >> location->id & 1;
    return ANSWER(flags, allowed ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone);
}

static cudaError_t allocate_in_stream(void **pointer, size_t size, Pool *pool, Stream *stream)
{
    RETURN_ON_ERROR(ANSWER(pointer, NULL));
    if (!size)
        return cudaSuccess;
    if (stream->capture) {
        Content content;
        RETURN_ON_ERROR(content_of_allocation(pool->gpu, size, &content));
        capture_add(stream, &content);
        *pointer = content.task.held->base;
        return cudaSuccess;
    }
    if (pool->max_bytes && size > pool->max_bytes - pool->used_bytes)
        return cudaErrorMemoryAllocation;
    Allocation *allocation;
    RETURN_ON_ERROR(memory_allocate_on(pool->gpu, stream->context, ALLOCATION_DEVICE, size, &allocation));
    allocation_join_pool(allocation, pool);
    allocation_charge_call(allocation);
    *pointer = allocation->base;
    return cudaSuccess;
}

cudaError_t api_cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t handle)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    return handle_get(HANDLE_POOL, pool) ? allocate_in_stream(pointer, size, pool, stream) : cudaErrorInvalidValue;
}

cudaError_t api_cudaMallocAsync(void **pointer, size_t size, cudaStream_t handle)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    return allocate_in_stream(pointer, size, current_pool(stream->context->gpu), stream);
}

cudaError_t api_cudaFreeAsync(void *pointer, cudaStream_t handle)
{
    /* A GPU would reuse freed memory in stream order. We cannot, so the host must not run too far ahead. */
    static const size_t MOST_PENDING_BYTES = (size_t)128 << 20;
    Stream *stream;
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    if (!pointer)
        return cudaSuccess;
    Allocation *allocation = memory_find(pointer);
    if (!allocation || allocation->base != pointer || allocation->kind != ALLOCATION_DEVICE ||
        (stream->capture ? allocation->pool != graph_pool(allocation->gpu) : !allocation->live)) {
        check_failed_free(pointer);
        return cudaErrorInvalidValue;
    }
    const Task task = content_of_freeing(allocation).task;
    if (stream->capture) {
        capture_add_task(stream, &task);
        return cudaSuccess;
    }
    allocation_charge_call(allocation);
    allocation_free(allocation);
    if (!stream->chain.unfinished)
        stream->pending_free_bytes = 0;
    const bool far_ahead = stream->pending_free_bytes > MOST_PENDING_BYTES;
    stream->pending_free_bytes = far_ahead ? 0 : stream->pending_free_bytes + allocation->size;
    Work *work = queue_submit(stream, &task, NULL);
    if (far_ahead)
        queue_catch_up(work);
    return cudaSuccess;
}

static enum cudaMemPoolAttr pool_attribute_of(enum cudaGraphMemAttributeType attribute)
{
    switch (attribute) {
    case cudaGraphMemAttrUsedMemCurrent: return cudaMemPoolAttrUsedMemCurrent;
    case cudaGraphMemAttrUsedMemHigh: return cudaMemPoolAttrUsedMemHigh;
    case cudaGraphMemAttrReservedMemCurrent: return cudaMemPoolAttrReservedMemCurrent;
    case cudaGraphMemAttrReservedMemHigh: return cudaMemPoolAttrReservedMemHigh;
    default: return 0;
    }
}

cudaError_t api_cudaDeviceGetGraphMemAttribute(int ordinal, enum cudaGraphMemAttributeType attribute, void *value)
{
    Gpu *gpu = runtime_gpu(ordinal);
    return gpu ? get_attribute(graph_pool(gpu), pool_attribute_of(attribute), value) : cudaErrorInvalidDevice;
}

cudaError_t api_cudaDeviceSetGraphMemAttribute(int ordinal, enum cudaGraphMemAttributeType attribute, void *value)
{
    Gpu *gpu = runtime_gpu(ordinal);
    return gpu ? set_attribute(graph_pool(gpu), pool_attribute_of(attribute), value) : cudaErrorInvalidDevice;
}

cudaError_t api_cudaDeviceGraphMemTrim(int ordinal)
{
    return runtime_gpu(ordinal) ? trim(graph_pool(runtime_gpu(ordinal)), 0) : cudaErrorInvalidDevice;
}
