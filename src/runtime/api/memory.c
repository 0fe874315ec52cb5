/* Allocating and freeing memory, and questions about it. */
#include "runtime/memory.h"

#include "runtime/api/api.h"
#include "runtime/check/calls.h"
#include "runtime/managed.h"
#include "runtime/stream.h"
#include "runtime/transfer.h"

enum { PITCH_BYTES = 512 };

static cudaError_t allocate(void **pointer, size_t size, AllocationKind kind, unsigned flags)
{
    RETURN_ON_ERROR(ANSWER(pointer, NULL));
    if (!size)
        return caller.call.entry->driver && kind != ALLOCATION_PINNED ? cudaErrorInvalidValue : cudaSuccess;
    Allocation *allocation;
    RETURN_ON_ERROR(memory_allocate(kind, size, &allocation));
    allocation->flags = flags;
    *pointer = allocation->base;
    return cudaSuccess;
}

cudaError_t api_cudaMalloc(void **pointer, size_t size)
{
    return allocate(pointer, size, ALLOCATION_DEVICE, 0);
}

cudaError_t api_cudaMallocManaged(void **pointer, size_t size, unsigned flags)
{
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return cudaErrorInvalidValue;
    return allocate(pointer, size, ALLOCATION_MANAGED, flags);
}

cudaError_t api_cudaHostAlloc(void **pointer, size_t size, unsigned flags)
{
    if (flags & ~(unsigned)(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
        return cudaErrorInvalidValue;
    return allocate(pointer, size, ALLOCATION_PINNED, flags | cudaHostAllocMapped);
}

cudaError_t api_cudaMallocHost(void **pointer, size_t size)
{
    return api_cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t api_cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    size_t size;
    RETURN_ON_ERROR(ANSWER(pitch, ROUND_UP(width, PITCH_BYTES)));
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &size))
        return cudaErrorMemoryAllocation;
    return api_cudaMalloc(pointer, size);
}

cudaError_t api_cudaMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent)
{
    size_t rows;
    if (!pitched || __builtin_mul_overflow(extent.height, extent.depth, &rows))
        return pitched ? cudaErrorMemoryAllocation : cudaErrorInvalidValue;
    *pitched = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return api_cudaMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, rows);
}

cudaError_t free_after_work(const void *pointer, unsigned kinds)
{
    if (!pointer)
        return cudaSuccess;
    Allocation *allocation = memory_find(pointer);
    if (!allocation || allocation->base != pointer || !allocation->live || !(kinds >> allocation->kind & 1)) {
        check_failed_free(pointer);
        return cudaErrorInvalidValue;
    }

    allocation_retain(allocation);
    queue_finish(NULL); /* any GPU's stream may be copying it */
    allocation_charge_call(allocation);
    allocation_free(allocation);
    allocation_release(allocation);
    return caller.context->fault;
}

cudaError_t api_cudaFree(void *pointer)
{
    return free_after_work(pointer, 1u << ALLOCATION_DEVICE | 1u << ALLOCATION_MANAGED);
}

cudaError_t api_cudaFreeHost(void *pointer)
{
    return free_after_work(pointer, 1u << ALLOCATION_PINNED);
}

cudaError_t api_cudaHostRegister(void *pointer, size_t size, unsigned flags)
{
    if (!pointer || !size || size > UINTPTR_MAX - (uintptr_t)pointer || flags & ~0xfu)
        return cudaErrorInvalidValue;
    const Allocation *known = memory_find(pointer);
    if (known && known->kind != ALLOCATION_REGISTERED)
        return cudaErrorInvalidValue;
    Allocation *allocation = memory_adopt(ALLOCATION_REGISTERED, caller.context->gpu, caller.context, pointer, size);
    if (!allocation)
        return cudaErrorHostMemoryAlreadyRegistered;
    allocation->flags = flags | cudaHostRegisterMapped;
    allocation_charge_call(allocation);
    return cudaSuccess;
}

cudaError_t api_cudaHostUnregister(void *pointer)
{
    if (!memory_find(pointer))
        return pointer ? cudaErrorHostMemoryNotRegistered : cudaErrorInvalidValue;
    return free_after_work(pointer, 1u << ALLOCATION_REGISTERED);
}

cudaError_t api_cudaHostGetDevicePointer(void **device_pointer, void *pointer, unsigned flags)
{
    const Allocation *allocation = memory_find(pointer);
    const bool mapped = allocation && (allocation_is_on_host(allocation) || allocation->kind == ALLOCATION_MANAGED);
    return mapped && !flags ? ANSWER(device_pointer, pointer) : cudaErrorInvalidValue;
}

cudaError_t api_cudaHostGetFlags(unsigned *flags, void *pointer)
{
    const Allocation *allocation = memory_find(pointer);
    return allocation && allocation_is_on_host(allocation) ? ANSWER(flags, allocation->flags) : cudaErrorInvalidValue;
}

cudaError_t api_cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    if (free_bytes)
        *free_bytes = gpu_free_bytes(caller.context->gpu);
    if (total_bytes)
        *total_bytes = runtime.device.memory_bytes;
    return cudaSuccess;
}

/* Field by field, since CUDA 12's structure is shorter. */
cudaError_t api_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    if (!attributes)
        return cudaErrorInvalidValue;
    const Allocation *allocation = memory_find(pointer);
    const enum cudaMemoryType type = !allocation                              ? cudaMemoryTypeUnregistered
                                     : allocation_is_on_host(allocation)      ? cudaMemoryTypeHost
                                     : allocation->kind == ALLOCATION_MANAGED ? cudaMemoryTypeManaged
                                                                              : cudaMemoryTypeDevice;
    attributes->type = type;
    attributes->device = allocation ? allocation->gpu->ordinal : cudaInvalidDeviceId;
    attributes->devicePointer = allocation ? (void *)pointer : NULL;
    attributes->hostPointer = type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return cudaSuccess;
}

cudaError_t api_cudaGetSymbolAddress(void **address, const void *symbol)
{
    return address ? symbol_locate(symbol, address, NULL) : cudaErrorInvalidValue;
}

cudaError_t api_cudaGetSymbolSize(size_t *size, const void *symbol)
{
    return size ? symbol_locate(symbol, NULL, size) : cudaErrorInvalidValue;
}

static cudaError_t check_managed_range(const void *pointer, size_t size, struct cudaMemLocation location)
{
    const Allocation *allocation = memory_find(pointer);
    if (!allocation || allocation->kind != ALLOCATION_MANAGED || !allocation_holds(allocation, pointer, size))
        return cudaErrorInvalidValue;
    return location.type == cudaMemLocationTypeDevice && !runtime_gpu(location.id) ? cudaErrorInvalidDevice
                                                                                   : cudaSuccess;
}

static struct cudaMemLocation location_of(int ordinal)
{
    return (struct cudaMemLocation){
        .type = ordinal == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, .id = ordinal};
}

cudaError_t api_advise(const void *pointer, size_t size, enum cudaMemoryAdvise advice, struct cudaMemLocation location)
{
    if (advice < cudaMemAdviseSetReadMostly || advice > cudaMemAdviseUnsetAccessedBy)
        return cudaErrorInvalidValue;
    const bool placeless = advice <= cudaMemAdviseUnsetReadMostly || advice == cudaMemAdviseUnsetPreferredLocation;
    RETURN_ON_ERROR(check_managed_range(pointer, size, placeless ? location_of(cudaCpuDeviceId) : location));
    managed_advise(pointer, size, advice, location.type != cudaMemLocationTypeDevice);
    return cudaSuccess;
}

cudaError_t api_advise_12(const void *pointer, size_t size, enum cudaMemoryAdvise advice, int ordinal)
{
    return api_advise(pointer, size, advice, location_of(ordinal));
}

cudaError_t api_prefetch(const void *pointer, size_t size, struct cudaMemLocation location, unsigned flags,
                         cudaStream_t handle)
{
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    RETURN_ON_ERROR(flags ? cudaErrorInvalidValue : check_managed_range(pointer, size, location));
    const Gpu *gpu = location.type == cudaMemLocationTypeDevice ? runtime_gpu(location.id) : NULL;
    if (!stream->capture) /* a graph has no node for it */
        stream_add(stream, &(Task){TASK_PREFETCH, .prefetch = {pointer, size, gpu}});
    return cudaSuccess;
}

cudaError_t api_prefetch_12(const void *pointer, size_t size, int ordinal, cudaStream_t handle)
{
    return api_prefetch(pointer, size, location_of(ordinal), 0, handle);
}

cudaError_t api_cudaStreamAttachMemAsync(cudaStream_t handle, void *pointer, size_t size, unsigned flags)
{
    (void)flags;
    Stream *stream;
    RETURN_ON_ERROR(stream_find(handle, &stream));
    return check_managed_range(pointer, size, location_of(cudaCpuDeviceId));
}
