/* The driver API's devices, contexts and pointers. Most of its other calls are the runtime's under another name. */
#include <string.h>

#include "runtime/api/api.h"
#include "runtime/memory.h"

/* The contexts beneath the current one. */
static _Thread_local struct {
    Context *items[64];
    size_t count;
} pushed;

cudaError_t api_driver_init(unsigned flags)
{
    RETURN_ON_ERROR(flags ? cudaErrorInvalidValue : runtime_start());
    return runtime.forked ? cudaErrorInitializationError : cudaSuccess;
}

cudaError_t api_driver_device(int *device, int ordinal)
{
    return runtime_gpu(ordinal) ? ANSWER(device, ordinal) : cudaErrorInvalidDevice;
}

cudaError_t api_driver_device_name(char *name, int size, int ordinal)
{
    if (!runtime_gpu(ordinal) || !name || size <= 0)
        return runtime_gpu(ordinal) ? cudaErrorInvalidValue : cudaErrorInvalidDevice;
    gpu_name(name, (size_t)size);
    return cudaSuccess;
}

cudaError_t api_driver_device_uuid(cudaUUID_t *uuid, int ordinal)
{
    return runtime_gpu(ordinal) ? ANSWER(uuid, gpu_uuid(runtime_gpu(ordinal))) : cudaErrorInvalidDevice;
}

cudaError_t api_driver_device_memory(size_t *bytes, int ordinal)
{
    return runtime_gpu(ordinal) ? ANSWER(bytes, runtime.device.memory_bytes) : cudaErrorInvalidDevice;
}

cudaError_t api_driver_compute_capability(int *major, int *minor, int ordinal)
{
    RETURN_ON_ERROR(api_cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, ordinal));
    return api_cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, ordinal);
}

static cudaError_t find_primary(int ordinal, Context **primary)
{
    if (runtime.forked)
        return cudaErrorInitializationError;
    return runtime_gpu(ordinal) ? ANSWER(primary, runtime_gpu(ordinal)->primary) : cudaErrorInvalidDevice;
}

cudaError_t api_primary_retain(Context **primary, int ordinal)
{
    RETURN_ON_ERROR(find_primary(ordinal, primary));
    context_activate(*primary);
    (*primary)->retains++;
    return cudaSuccess;
}

cudaError_t api_primary_release(int ordinal)
{
    Context *primary;
    RETURN_ON_ERROR(find_primary(ordinal, &primary));
    if (!primary->retains)
        return cudaErrorDeviceUninitialized;
    if (--primary->retains == 0 && !primary->held_by_runtime)
        context_reset(primary);
    return cudaSuccess;
}

cudaError_t api_primary_reset(int ordinal)
{
    Context *primary;
    RETURN_ON_ERROR(find_primary(ordinal, &primary));
    context_reset(primary);
    return cudaSuccess;
}

cudaError_t api_primary_set_flags(int ordinal, unsigned flags)
{
    Context *primary;
    RETURN_ON_ERROR(find_primary(ordinal, &primary));
    primary->flags = flags;
    return cudaSuccess;
}

cudaError_t api_primary_state(int ordinal, unsigned *flags, int *active)
{
    Context *primary;
    RETURN_ON_ERROR(find_primary(ordinal, &primary));
    RETURN_ON_ERROR(ANSWER(flags, primary->flags));
    return ANSWER(active, primary->active);
}

cudaError_t api_context_push(Context *context)
{
    if (!handle_get(HANDLE_CONTEXT, context))
        return cudaErrorDeviceUninitialized;
    if (pushed.count == COUNT_OF(pushed.items))
        return refuse_feature("more than 64 contexts on a thread's stack");
    if (caller.context)
        pushed.items[pushed.count++] = caller.context;
    caller.context = context;
    return cudaSuccess;
}

cudaError_t api_context_pop(Context **context)
{
    if (context)
        *context = caller.context;
    if (!caller.context)
        return cudaErrorDeviceUninitialized;
    caller.context = pushed.count ? pushed.items[--pushed.count] : NULL;
    return cudaSuccess;
}

cudaError_t api_context_set_current(Context *context)
{
    if (context && !handle_get(HANDLE_CONTEXT, context))
        return cudaErrorDeviceUninitialized;
    if (context)
        caller.context = context;
    else
        api_context_pop(NULL);
    return cudaSuccess;
}

cudaError_t api_context_current(Context **context)
{
    return ANSWER(context, caller.context);
}

cudaError_t api_context_create(Context **context, unsigned flags, int ordinal)
{
    RETURN_ON_ERROR(find_primary(ordinal, context));
    *context = context_create(runtime_gpu(ordinal));
    (*context)->flags = flags;
    context_activate(*context);
    return api_context_push(*context);
}

cudaError_t api_context_create_v3(Context **context, const void *affinities, int count, unsigned flags, int ordinal)
{
    return affinities && count ? refuse_feature("execution affinity") : api_context_create(context, flags, ordinal);
}

/* The parameters start with a pointer to affinities, and their count. */
cudaError_t api_context_create_v4(Context **context, const void *const *parameters, unsigned flags, int ordinal)
{
    return api_context_create_v3(context, parameters ? *parameters : NULL, 1, flags, ordinal);
}

/* NULL means the current one. */
static cudaError_t find_context(Context *handle, Context **context)
{
    *context = handle_get(HANDLE_CONTEXT, handle ? handle : caller.context);
    if (!*context)
        return cudaErrorDeviceUninitialized;
    return (*context)->active ? cudaSuccess : cudaErrorContextIsDestroyed;
}

cudaError_t api_context_destroy(Context *context)
{
    RETURN_ON_ERROR(context ? find_context(context, &context) : cudaErrorInvalidValue);
    if (context == context->gpu->primary || runtime.forked)
        return cudaErrorDeviceUninitialized;
    context_reset(context);
    return caller.context == context ? api_context_pop(NULL) : cudaSuccess;
}

cudaError_t api_context_device(int *ordinal, Context *context)
{
    RETURN_ON_ERROR(find_context(context, &context));
    return ANSWER(ordinal, context->gpu->ordinal);
}

cudaError_t api_current_device(int *ordinal)
{
    return api_context_device(ordinal, NULL);
}

cudaError_t api_context_id(Context *context, unsigned long long *id)
{
    RETURN_ON_ERROR(find_context(context, &context));
    return ANSWER(id, context->id);
}

cudaError_t api_context_version(Context *context, unsigned *version)
{
    enum { CONTEXT_API_VERSION = 3020 };
    RETURN_ON_ERROR(find_context(context, &context));
    return ANSWER(version, CONTEXT_API_VERSION);
}

cudaError_t api_context_synchronize(Context *context)
{
    RETURN_ON_ERROR(find_context(context, &context));
    if (runtime.forked || caller.in_callback)
        return runtime.forked ? cudaErrorInitializationError : cudaErrorNotPermitted;
    return context_synchronize(context);
}

cudaError_t api_context_enable_peer(Context *peer, unsigned flags)
{
    RETURN_ON_ERROR(find_context(peer, &peer));
    return enable_peer(peer->gpu, flags);
}

cudaError_t api_context_disable_peer(Context *peer)
{
    RETURN_ON_ERROR(find_context(peer, &peer));
    return disable_peer(peer->gpu);
}

cudaError_t api_address_range(void **base, size_t *size, const void *pointer)
{
    const Allocation *allocation = memory_find(pointer);
    if (!allocation)
        return cudaErrorSymbolNotFound;
    if (base)
        *base = allocation->base;
    if (size)
        *size = allocation->size;
    return cudaSuccess;
}

/* For memory that CUDA does not know, the answers are zero. */
static cudaError_t describe_pointer(void *answer, CUpointer_attribute attribute, const void *pointer,
                                    const Allocation *allocation)
{
    const Allocation known = allocation ? *allocation : (Allocation){0};
    const bool on_host = allocation_is_on_host(&known), managed = known.kind == ALLOCATION_MANAGED;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return ANSWER((Context **)answer, known.owner);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER((unsigned *)answer, !allocation ? 0 : on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return ANSWER((const void **)answer, allocation ? pointer : NULL);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return ANSWER((const void **)answer, on_host || managed ? pointer : NULL);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return ANSWER((uint64_t *)answer, known.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return ANSWER((unsigned *)answer, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return ANSWER((int *)answer, allocation ? known.gpu->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return ANSWER((void **)answer, known.base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return ANSWER((size_t *)answer, known.size);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return ANSWER((Pool **)answer, known.pool);
    default: return refuse_feature("this attribute of a pointer");
    }
}

cudaError_t api_pointer_attribute(void *answer, CUpointer_attribute attribute, const void *pointer)
{
    const Allocation *allocation = memory_find(pointer);
    return allocation ? describe_pointer(answer, attribute, pointer, allocation) : cudaErrorInvalidValue;
}

cudaError_t api_pointer_attributes(unsigned count, const CUpointer_attribute *attributes, void *const *answers,
                                   const void *pointer)
{
    if (count && (!attributes || !answers))
        return cudaErrorInvalidValue;
    for (unsigned i = 0; i < count; i++)
        RETURN_ON_ERROR(describe_pointer(answers[i], attributes[i], pointer, memory_find(pointer)));
    return cudaSuccess;
}

cudaError_t api_driver_entry_point(const char *name, Door **door, int version, uint64_t flags, int *status)
{
    if (!name || !door)
        return cudaErrorInvalidValue;
    const bool per_thread =
        flags ? flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : caller.call.entry->per_thread;
    *door = driver_door(name, (uint32_t)version, per_thread);
    if (status)
        *status = *door ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return cudaSuccess;
}

cudaError_t api_driver_entry_point_v1(const char *name, Door **door, int version, uint64_t flags)
{
    RETURN_ON_ERROR(api_driver_entry_point(name, door, version, flags, NULL));
    return *door ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t api_runtime_entry_point(const char *name, Door **door, uint64_t flags, int *status)
{
    return api_driver_entry_point(name, door, (int)caller.call.entry->version * 1000, flags, status);
}
