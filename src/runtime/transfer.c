#include "runtime/transfer.h"

#include "runtime/array.h"
#include "runtime/capture.h"
#include "runtime/check/calls.h"
#include "runtime/module.h"
#include "runtime/stream.h"

enum { LARGEST_STAGED_BYTES = 64 << 10 }; /* a larger asynchronous copy from pageable memory blocks the host */

CopyRequest copy_linear(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    return (CopyRequest){{.pointer = to, .pitch = bytes}, {.pointer = from, .pitch = bytes}, {bytes, 1, 1}, kind};
}

static cudaError_t describe_place(cudaArray_t handle, struct cudaPitchedPtr pitched, struct cudaPos position,
                                  Place *place, size_t *element_bytes)
{
    *place = (Place){handle, pitched.ptr, pitched.pitch, pitched.ysize, position};
    if (!handle == !pitched.ptr)
        return cudaErrorInvalidValue;
    if (!handle)
        return cudaSuccess;
    if (!handle_get(HANDLE_ARRAY, handle))
        return cudaErrorInvalidResourceHandle;
    *element_bytes = format_bytes(&handle->format);
    place->position.x *= *element_bytes;
    return cudaSuccess;
}

cudaError_t copy_from_parameters(const struct cudaMemcpy3DParms *parameters, CopyRequest *request)
{
    if (!parameters)
        return cudaErrorInvalidValue;
    size_t element_bytes = 1;
    const struct cudaMemcpy3DParms *p = parameters;
    RETURN_ON_ERROR(describe_place(p->dstArray, p->dstPtr, p->dstPos, &request->to, &element_bytes));
    RETURN_ON_ERROR(describe_place(p->srcArray, p->srcPtr, p->srcPos, &request->from, &element_bytes));
    request->extent = (struct cudaExtent){p->extent.width * element_bytes, p->extent.height, p->extent.depth};
    request->kind = p->kind;
    return cudaSuccess;
}

cudaError_t symbol_locate(const void *symbol, void **address, size_t *size)
{
    const Symbol *found = handle_get(HANDLE_SYMBOL, symbol);
    const cudaError_t error =
        found ? module_variable(found->module, found->name, address, size) : cudaErrorInvalidSymbol;
    return error == cudaErrorSymbolNotFound ? cudaErrorInvalidSymbol : error;
}

static cudaError_t locate_within_symbol(const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind,
                                        enum cudaMemcpyKind direction, void **address)
{
    size_t size;
    RETURN_ON_ERROR(symbol_locate(symbol, address, &size));
    if (offset > size || bytes > size - offset) {
        check_copied_range((char *)*address + offset, bytes);
        return cudaErrorInvalidValue;
    }
    *address = (char *)*address + offset;
    const bool possible = kind == direction || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault;
    return possible ? cudaSuccess : cudaErrorInvalidMemcpyDirection;
}

cudaError_t copy_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset, enum cudaMemcpyKind kind,
                           CopyRequest *request)
{
    void *to;
    RETURN_ON_ERROR(locate_within_symbol(symbol, bytes, offset, kind, cudaMemcpyHostToDevice, &to));
    *request = copy_linear(to, from, bytes, kind);
    return cudaSuccess;
}

cudaError_t copy_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind,
                             CopyRequest *request)
{
    void *from;
    RETURN_ON_ERROR(locate_within_symbol(symbol, bytes, offset, kind, cudaMemcpyDeviceToHost, &from));
    *request = copy_linear(to, from, bytes, kind);
    return cudaSuccess;
}

/* Checks rows of a nonempty extent. Their allocation is NULL for pageable memory. */
static cudaError_t check_rows(Rows rows, struct cudaExtent extent, const Allocation **allocation)
{
    size_t down, back, span;
    if (!rows.base || __builtin_mul_overflow(extent.height - 1, rows.pitch, &down) ||
        __builtin_mul_overflow(extent.depth - 1, rows.slice_pitch, &back) ||
        __builtin_add_overflow(down, back, &span) || __builtin_add_overflow(span, extent.width, &span))
        return cudaErrorInvalidValue;
    check_copied_range(rows.base, span);
    *allocation = memory_find(rows.base);
    return !*allocation || allocation_holds(*allocation, rows.base, span) ? cudaSuccess : cudaErrorInvalidValue;
}

static bool fits(size_t position, size_t length, size_t limit)
{
    return position <= limit && length <= limit - position;
}

static cudaError_t locate(const Place *place, struct cudaExtent extent, Rows *rows, const Allocation **allocation)
{
    const struct cudaPos at = place->position;
    if (place->array) {
        if (!handle_get(HANDLE_ARRAY, place->array))
            return cudaErrorInvalidResourceHandle;
        const IsaTextureLevel level = array_level(place->array);
        if (!fits(at.x, extent.width, level.row_bytes) || !fits(at.y, extent.height, level.height) ||
            !fits(at.z, extent.depth, level.depth))
            return cudaErrorInvalidValue;
        *rows = (Rows){(char *)level.texels, level.row_bytes, level.slice_bytes};
    } else {
        if (extent.width > place->pitch && (extent.height > 1 || extent.depth > 1))
            return cudaErrorInvalidPitchValue;
        if (!place->pointer || (extent.depth > 1 && !fits(at.y, extent.height, place->rows_per_slice)))
            return cudaErrorInvalidValue;
        *rows = (Rows){(char *)place->pointer, place->pitch, place->pitch * place->rows_per_slice};
    }
    rows->base += at.x + at.y * rows->pitch + at.z * rows->slice_pitch;
    return check_rows(*rows, extent, allocation);
}

static bool is_empty(struct cudaExtent extent)
{
    return !extent.width || !extent.height || !extent.depth;
}

static bool is_on_host(const Allocation *allocation)
{
    return !allocation || allocation_is_on_host(allocation);
}

static bool is_managed(const Allocation *allocation)
{
    return allocation && allocation->kind == ALLOCATION_MANAGED;
}

static bool host_can_see(const Allocation *allocation)
{
    return is_on_host(allocation) || is_managed(allocation);
}

static Direction direction_of(const Allocation *to, const Allocation *from)
{
    if (is_on_host(to))
        return is_on_host(from) ? DIRECTION_IN_HOST : DIRECTION_TO_HOST;
    return is_on_host(from) ? DIRECTION_TO_DEVICE : from->gpu == to->gpu ? DIRECTION_IN_DEVICE : DIRECTION_PEER;
}

cudaError_t copy_plan(const CopyRequest *request, Task *task)
{
    const enum cudaMemcpyKind kind = request->kind;
    *task = (Task){.kind = TASK_MARK};
    if (kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (is_empty(request->extent))
        return cudaSuccess;
    Copy copy = {.extent = request->extent, .kind = kind};
    const Allocation *to, *from;
    RETURN_ON_ERROR(locate(&request->to, copy.extent, &copy.to, &to));
    RETURN_ON_ERROR(locate(&request->from, copy.extent, &copy.from, &from));
    /* An end that is said to be on the device may be any memory that CUDA knows. */
    if ((!to && (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice)) ||
        (!from && (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice))) {
        if (!caller.call.explained)
            check_failure(NULL, "its direction names the device for a pointer that is not to device memory; the "
                                "destination comes first");
        return cudaErrorInvalidValue;
    }
    copy.to_pageable = !to;
    copy.from_pageable = !from;
    copy.on_device = !host_can_see(to) && !host_can_see(from);
    copy.managed = is_managed(to) || is_managed(from);
    copy.direction = direction_of(to, from);
    copy.memory = !to || !from                         ? MEMORY_PAGEABLE
                  : is_on_host(to) || is_on_host(from) ? MEMORY_PINNED
                  : copy.managed                       ? MEMORY_MANAGED
                                                       : MEMORY_DEVICE;
    *task = (Task){.kind = TASK_COPY, .copy = copy};
    return cudaSuccess;
}

cudaError_t fill_plan(const Fill *fill, Task *task)
{
    *task = (Task){.kind = TASK_MARK};
    if (is_empty(fill->extent))
        return cudaSuccess;
    const uint32_t unit = fill->element_bytes;
    struct cudaExtent bytes = fill->extent;
    if ((unit != 1 && unit != 2 && unit != 4) || (uintptr_t)fill->to.base % unit ||
        __builtin_mul_overflow(bytes.width, unit, &bytes.width) || (bytes.height > 1 && bytes.width > fill->to.pitch))
        return cudaErrorInvalidValue;
    const Allocation *allocation;
    RETURN_ON_ERROR(check_rows(fill->to, bytes, &allocation));
    if (!allocation)
        return cudaErrorInvalidValue;
    *task = (Task){.kind = TASK_FILL, .fill = *fill};
    task->fill.managed = is_managed(allocation);
    return cudaSuccess;
}

static cudaError_t submit_and_wait(Stream *stream, const Task *task)
{
    RETURN_ON_ERROR(capture_check_stream_wait(stream));
    const Context *context = stream->context;
    queue_wait(queue_submit(stream, task, NULL));
    return context->fault;
}

cudaError_t copy_submit(const CopyRequest *request, cudaStream_t handle, Waiting waiting)
{
    Stream *stream;
    Task task;
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    RETURN_ON_ERROR(copy_plan(request, &task));
    if (task.kind != TASK_COPY)
        return cudaSuccess;
    Copy *copy = &task.copy;
    if (waiting == SYNCHRONOUS && !copy->on_device)
        return submit_and_wait(stream, &task);
    if (!stream->capture) {
        if (copy->to_pageable || (copy->from_pageable && extent_volume(copy->extent) > LARGEST_STAGED_BYTES))
            return submit_and_wait(stream, &task);
        if (copy->from_pageable)
            copy_stage(copy);
    }
    stream_add(stream, &task);
    return cudaSuccess;
}

cudaError_t fill_submit(const Fill *fill, cudaStream_t handle, Waiting waiting)
{
    Stream *stream;
    Task task;
    RETURN_ON_ERROR(stream_for_work(handle, &stream));
    RETURN_ON_ERROR(fill_plan(fill, &task));
    if (task.kind != TASK_FILL)
        return cudaSuccess;
    if (waiting == SYNCHRONOUS && !stream->capture && host_can_see(memory_find(fill->to.base)))
        return submit_and_wait(stream, &task);
    stream_add(stream, &task);
    return cudaSuccess;
}
