/* The many spellings of a copy and of a fill. Each asynchronous form is its synchronous one with a stream, so they
 * share a function, and the name of the call tells them apart. */
#include <string.h>

#include "runtime/api/api.h"
#include "runtime/array.h"
#include "runtime/queue.h"
#include "runtime/transfer.h"

/* In a synchronous call, `stream` is a word that the program never passed. */
static bool call_is_asynchronous(void)
{
    return strstr(caller.call.entry->name, "Async");
}

static cudaError_t copy(CopyRequest request, cudaStream_t stream)
{
    return call_is_asynchronous() ? copy_submit(&request, stream, ASYNCHRONOUS)
                                  : copy_submit(&request, NULL, SYNCHRONOUS);
}

static cudaError_t fill(Rows to, struct cudaExtent extent, uint32_t value, uint32_t element_bytes, cudaStream_t stream)
{
    const Fill request = {to, extent, value, .element_bytes = element_bytes};
    return call_is_asynchronous() ? fill_submit(&request, stream, ASYNCHRONOUS)
                                  : fill_submit(&request, NULL, SYNCHRONOUS);
}

static Place in_memory(const void *pointer, size_t pitch)
{
    return (Place){.pointer = pointer, .pitch = pitch};
}

static Place in_array(const Array *array, size_t x, size_t y)
{
    return (Place){.array = array, .position = {x, y, 0}};
}

cudaError_t api_copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy(copy_linear(to, from, bytes, kind), stream);
}

cudaError_t api_copy_peer(void *to, int to_ordinal, const void *from, int from_ordinal, size_t bytes,
                          cudaStream_t stream)
{
    if (!runtime_gpu(to_ordinal) || !runtime_gpu(from_ordinal))
        return cudaErrorInvalidDevice;
    /* The synchronous form is ordered with all the work of both GPUs. */
    if (!call_is_asynchronous())
        queue_finish(NULL);
    RETURN_ON_ERROR(api_copy(to, from, bytes, cudaMemcpyDeviceToDevice, stream));
    if (!call_is_asynchronous())
        queue_finish(caller.context);
    return cudaSuccess;
}

cudaError_t api_copy_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind, cudaStream_t stream)
{
    CopyRequest request;
    RETURN_ON_ERROR(copy_to_symbol(symbol, from, bytes, offset, kind, &request));
    return copy(request, stream);
}

cudaError_t api_copy_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind,
                                 cudaStream_t stream)
{
    CopyRequest request;
    RETURN_ON_ERROR(copy_from_symbol(to, symbol, bytes, offset, kind, &request));
    return copy(request, stream);
}

cudaError_t api_copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                        enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy((CopyRequest){in_memory(to, to_pitch), in_memory(from, from_pitch), {width, height, 1}, kind}, stream);
}

cudaError_t api_copy_2d_to_array(const Array *to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                 size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy((CopyRequest){in_array(to, x, y), in_memory(from, pitch), {width, height, 1}, kind}, stream);
}

cudaError_t api_copy_2d_from_array(void *to, size_t pitch, const Array *from, size_t x, size_t y, size_t width,
                                   size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy((CopyRequest){in_memory(to, pitch), in_array(from, x, y), {width, height, 1}, kind}, stream);
}

cudaError_t api_cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                         size_t from_x, size_t from_y, size_t width, size_t height,
                                         enum cudaMemcpyKind kind)
{
    return copy((CopyRequest){in_array(to, to_x, to_y), in_array(from, from_x, from_y), {width, height, 1}, kind},
                NULL);
}

/* These copies run on from row to row, and an array's rows are dense. NULL unless it is an array. */
static void *array_address(const Array *array, size_t x, size_t y)
{
    return handle_get(HANDLE_ARRAY, array) ? array->storage->base + x + y * array_level(array).row_bytes : NULL;
}

cudaError_t api_copy_to_array(const Array *to, size_t x, size_t y, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return api_copy(array_address(to, x, y), from, bytes, kind, stream);
}

cudaError_t api_copy_from_array(void *to, const Array *from, size_t x, size_t y, size_t bytes, enum cudaMemcpyKind kind,
                                cudaStream_t stream)
{
    return api_copy(to, array_address(from, x, y), bytes, kind, stream);
}

cudaError_t api_cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                                       size_t from_y, size_t bytes, enum cudaMemcpyKind kind)
{
    return api_copy(array_address(to, to_x, to_y), array_address(from, from_x, from_y), bytes, kind, NULL);
}

cudaError_t api_copy_3d(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream)
{
    CopyRequest request;
    RETURN_ON_ERROR(copy_from_parameters(parameters, &request));
    return copy(request, stream);
}

cudaError_t api_copy_3d_peer(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream)
{
    if (!p)
        return cudaErrorInvalidValue;
    if (!runtime_gpu(p->srcDevice) || !runtime_gpu(p->dstDevice))
        return cudaErrorInvalidDevice;
    const struct cudaMemcpy3DParms parameters = {p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
                                                 p->dstPos,   p->dstPtr, p->extent, cudaMemcpyDeviceToDevice};
    return api_copy_3d(&parameters, stream);
}

cudaError_t api_fill(void *to, int value, size_t bytes, cudaStream_t stream)
{
    return api_fill_2d(to, bytes, value, bytes, 1, stream);
}

cudaError_t api_fill_2d(void *to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream)
{
    return fill((Rows){to, pitch, 0}, (struct cudaExtent){width, height, 1}, (uint8_t)value, 1, stream);
}

cudaError_t api_fill_3d(struct cudaPitchedPtr to, int value, struct cudaExtent extent, cudaStream_t stream)
{
    return fill((Rows){to.ptr, to.pitch, to.pitch * to.ysize}, extent, (uint8_t)value, 1, stream);
}

cudaError_t api_fill_16(void *to, uint16_t value, size_t count, cudaStream_t stream)
{
    return api_fill_2d_16(to, 0, value, count, 1, stream);
}

cudaError_t api_fill_32(void *to, uint32_t value, size_t count, cudaStream_t stream)
{
    return api_fill_2d_32(to, 0, value, count, 1, stream);
}

cudaError_t api_fill_2d_16(void *to, size_t pitch, uint16_t value, size_t width, size_t height, cudaStream_t stream)
{
    return fill((Rows){to, pitch, 0}, (struct cudaExtent){width, height, 1}, value, sizeof value, stream);
}

cudaError_t api_fill_2d_32(void *to, size_t pitch, uint32_t value, size_t width, size_t height, cudaStream_t stream)
{
    return fill((Rows){to, pitch, 0}, (struct cudaExtent){width, height, 1}, value, sizeof value, stream);
}

/* The driver's forms. */

cudaError_t api_copy_anywhere(void *to, const void *from, size_t bytes, cudaStream_t stream)
{
    return api_copy(to, from, bytes, cudaMemcpyDefault, stream);
}

cudaError_t api_copy_to_device(void *to, const void *from, size_t bytes, cudaStream_t stream)
{
    return api_copy(to, from, bytes, cudaMemcpyHostToDevice, stream);
}

cudaError_t api_copy_to_host(void *to, const void *from, size_t bytes, cudaStream_t stream)
{
    return api_copy(to, from, bytes, cudaMemcpyDeviceToHost, stream);
}

cudaError_t api_copy_on_device(void *to, const void *from, size_t bytes, cudaStream_t stream)
{
    return api_copy(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t api_copy_between_contexts(void *to, const Context *to_context, const void *from,
                                      const Context *from_context, size_t bytes, cudaStream_t stream)
{
    if (!handle_get(HANDLE_CONTEXT, to_context) || !handle_get(HANDLE_CONTEXT, from_context))
        return cudaErrorDeviceUninitialized;
    return api_copy_peer(to, to_context->gpu->ordinal, from, from_context->gpu->ordinal, bytes, stream);
}

cudaError_t api_copy_into_row(const Array *to, size_t x, const void *from, size_t bytes, cudaStream_t stream)
{
    return api_copy_to_array(to, x, 0, from, bytes, cudaMemcpyDefault, stream);
}

cudaError_t api_copy_out_of_row(void *to, const Array *from, size_t x, size_t bytes, cudaStream_t stream)
{
    return api_copy_from_array(to, from, x, 0, bytes, cudaMemcpyDefault, stream);
}

static Place driver_place(CUmemorytype type, const void *host, CUdeviceptr device, CUarray array, size_t pitch,
                          size_t rows_per_slice, struct cudaPos position)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return (Place){.array = (const Array *)array, .position = position};
    return (Place){NULL, type == CU_MEMORYTYPE_HOST ? host : (const void *)device, pitch, rows_per_slice, position};
}

cudaError_t api_copy_described_3d(const CUDA_MEMCPY3D *p, cudaStream_t stream)
{
    if (!p)
        return cudaErrorInvalidValue;
    const Place to = driver_place(p->dstMemoryType, p->dstHost, p->dstDevice, p->dstArray, p->dstPitch, p->dstHeight,
                                  (struct cudaPos){p->dstXInBytes, p->dstY, p->dstZ});
    const Place from = driver_place(p->srcMemoryType, p->srcHost, p->srcDevice, p->srcArray, p->srcPitch, p->srcHeight,
                                    (struct cudaPos){p->srcXInBytes, p->srcY, p->srcZ});
    return copy((CopyRequest){to, from, {p->WidthInBytes, p->Height, p->Depth}, cudaMemcpyDefault}, stream);
}

cudaError_t api_copy_described_2d(const CUDA_MEMCPY2D *p, cudaStream_t stream)
{
    if (!p)
        return cudaErrorInvalidValue;
    const Place to = driver_place(p->dstMemoryType, p->dstHost, p->dstDevice, p->dstArray, p->dstPitch, 0,
                                  (struct cudaPos){p->dstXInBytes, p->dstY, 0});
    const Place from = driver_place(p->srcMemoryType, p->srcHost, p->srcDevice, p->srcArray, p->srcPitch, 0,
                                    (struct cudaPos){p->srcXInBytes, p->srcY, 0});
    return copy((CopyRequest){to, from, {p->WidthInBytes, p->Height, 1}, cudaMemcpyDefault}, stream);
}
