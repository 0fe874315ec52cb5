#include "runtime/array.h"

#include <string.h>

#include "runtime/context.h"

enum { TEXTURE_ALIGNMENT = 512, PITCH_ALIGNMENT = 32, MAX_WIDTH = 131072, MAX_HEIGHT = 65536, MAX_DEPTH = 32768 };

static VEC(Array *) arrays;
static VEC(Texture *) textures;

size_t format_bytes(const struct cudaChannelFormatDesc *format)
{
    return (size_t)(format->x + format->y + format->z + format->w) / 8;
}

static cudaError_t check_format(const struct cudaChannelFormatDesc *format)
{
    const int bits = format->x;
    if (format->f > cudaChannelFormatKindNone)
        return refuse_feature("normalised, planar and block-compressed channel formats");
    const bool one = !format->y && !format->z && !format->w, two = format->y == bits && !format->z && !format->w,
               four = format->y == bits && format->z == bits && format->w == bits;
    const bool sized = bits == 16 || bits == 32 || (bits == 8 && format->f != cudaChannelFormatKindFloat);
    return (one || two || four) && sized && format->f != cudaChannelFormatKindNone ? cudaSuccess
                                                                                   : cudaErrorInvalidChannelDescriptor;
}

static IsaTextureLevel dense_level(void *texels, struct cudaExtent extent, size_t row_bytes)
{
    const uint32_t height = (uint32_t)MAX_OF(extent.height, 1);
    return (IsaTextureLevel){texels,    (uint32_t)extent.width, height, (uint32_t)MAX_OF(extent.depth, 1),
                             row_bytes, row_bytes * height};
}

IsaTextureLevel array_level(const Array *array)
{
    return dense_level(array->storage->base, array->extent, array->extent.width * format_bytes(&array->format));
}

static bool shape_is_legal(struct cudaExtent extent, unsigned flags)
{
    if (!extent.width || extent.width > MAX_WIDTH || extent.height > MAX_HEIGHT || extent.depth > MAX_DEPTH)
        return false;
    if (flags & cudaArrayCubemap)
        return extent.width == extent.height && extent.depth && extent.depth % 6 == 0 &&
               (extent.depth == 6 || flags & cudaArrayLayered);
    return flags & cudaArrayLayered ? extent.depth > 0 : extent.height || !extent.depth;
}

cudaError_t array_create(const struct cudaChannelFormatDesc *format, struct cudaExtent extent, unsigned flags,
                         Array **array)
{
    if (!format || !array)
        return cudaErrorInvalidValue;
    RETURN_ON_ERROR(check_format(format));
    if (flags & (cudaArraySparse | cudaArrayDeferredMapping))
        return refuse_feature("sparse and deferred arrays");
    if (!shape_is_legal(extent, flags))
        return cudaErrorInvalidValue;
    const IsaTextureLevel shape = dense_level(NULL, extent, extent.width * format_bytes(format));
    Allocation *storage;
    RETURN_ON_ERROR(memory_allocate(ALLOCATION_ARRAY, shape.slice_bytes * shape.depth, &storage));
    *array = handle_new(HANDLE_ARRAY, sizeof **array);
    **array = (Array){*format, extent, flags, storage, NULL};
    VEC_PUSH(arrays, *array);
    return cudaSuccess;
}

void array_destroy(Array *array)
{
    allocation_charge_call(array->storage);
    allocation_free(array->storage);
    VEC_DROP(arrays, array);
    handle_delete(HANDLE_ARRAY, array);
}

static size_t halve(size_t length)
{
    return length > 1 ? length / 2 : length;
}

cudaError_t mipmap_create(const struct cudaChannelFormatDesc *format, struct cudaExtent extent, unsigned flags,
                          unsigned level_count, Mipmap **mipmap)
{
    if (!mipmap)
        return cudaErrorInvalidValue;
    const bool deep = !(flags & (cudaArrayLayered | cudaArrayCubemap));
    Mipmap *created = handle_new(HANDLE_MIPMAP, sizeof *created);
    for (bool last = false; !last;) {
        Array *level;
        const cudaError_t error = array_create(format, extent, flags, &level);
        if (error) {
            mipmap_destroy(created);
            return error;
        }
        level->mipmap = created;
        created->levels[created->level_count++] = level;
        last = created->level_count >= level_count ||
               (extent.width <= 1 && extent.height <= 1 && (!deep || extent.depth <= 1));
        extent =
            (struct cudaExtent){halve(extent.width), halve(extent.height), deep ? halve(extent.depth) : extent.depth};
    }
    *mipmap = created;
    return cudaSuccess;
}

void mipmap_destroy(Mipmap *mipmap)
{
    for (uint32_t i = 0; i < mipmap->level_count; i++)
        array_destroy(mipmap->levels[i]);
    handle_delete(HANDLE_MIPMAP, mipmap);
}

static void describe_format(IsaTexture *description, const struct cudaChannelFormatDesc *format)
{
    description->channel_kind = format->f == cudaChannelFormatKindFloat    ? ISA_CHANNEL_FLOAT
                                : format->f == cudaChannelFormatKindSigned ? ISA_CHANNEL_SIGNED
                                                                           : ISA_CHANNEL_UNSIGNED;
    description->channel_bits = (uint8_t)format->x;
    description->channel_count = (uint8_t)(format_bytes(format) * 8 / (size_t)format->x);
}

static void describe_arrays(Texture *texture, Array *const *levels, uint32_t count)
{
    IsaTexture *description = &texture->description;
    const Array *top = levels[0];
    describe_format(description, &top->format);
    description->layered = top->flags & cudaArrayLayered;
    description->cubemap = top->flags & cudaArrayCubemap;
    const bool deep = top->extent.depth && !description->layered && !description->cubemap;
    description->dimensions = deep ? 3 : top->extent.height ? 2 : 1;
    description->level_count = count;
    for (uint32_t i = 0; i < count; i++) {
        description->levels[i] = array_level(levels[i]);
        VEC_PUSH(texture->held, allocation_retain(levels[i]->storage));
    }
}

static cudaError_t describe_memory(Texture *texture, const struct cudaChannelFormatDesc *format, IsaTextureLevel level,
                                   uint8_t dimensions)
{
    Allocation *allocation = memory_find(level.texels);
    const size_t last_row = level.width * format_bytes(format);
    if (!allocation || (uintptr_t)level.texels % TEXTURE_ALIGNMENT || !level.width || last_row > level.row_bytes ||
        !allocation_holds(allocation, level.texels, level.slice_bytes - level.row_bytes + last_row))
        return cudaErrorInvalidValue;
    describe_format(&texture->description, format);
    texture->description.dimensions = dimensions;
    texture->description.linear_memory = dimensions == 1;
    texture->description.level_count = 1;
    texture->description.levels[0] = level;
    texture->description.levels[0].texels = host_bytes(level.texels);
    VEC_PUSH(texture->held, allocation_retain(allocation));
    return cudaSuccess;
}

static cudaError_t describe_resource(Texture *texture)
{
    const struct cudaResourceDesc *resource = &texture->resource;
    switch (resource->resType) {
    case cudaResourceTypeArray:
        if (!handle_get(HANDLE_ARRAY, resource->res.array.array))
            return cudaErrorInvalidResourceHandle;
        describe_arrays(texture, &resource->res.array.array, 1);
        return cudaSuccess;
    case cudaResourceTypeMipmappedArray: {
        const Mipmap *mipmap = handle_get(HANDLE_MIPMAP, resource->res.mipmap.mipmap);
        if (!mipmap)
            return cudaErrorInvalidResourceHandle;
        describe_arrays(texture, mipmap->levels, mipmap->level_count);
        return cudaSuccess;
    }
    case cudaResourceTypeLinear: {
        const __typeof__(resource->res.linear) *linear = &resource->res.linear;
        RETURN_ON_ERROR(check_format(&linear->desc));
        const struct cudaExtent extent = {linear->sizeInBytes / format_bytes(&linear->desc), 0, 0};
        return describe_memory(texture, &linear->desc, dense_level(linear->devPtr, extent, linear->sizeInBytes), 1);
    }
    case cudaResourceTypePitch2D: {
        const __typeof__(resource->res.pitch2D) *plane = &resource->res.pitch2D;
        RETURN_ON_ERROR(check_format(&plane->desc));
        const struct cudaExtent extent = {plane->width, plane->height, 0};
        if (plane->pitchInBytes % PITCH_ALIGNMENT || plane->pitchInBytes > INT32_MAX || !shape_is_legal(extent, 0))
            return cudaErrorInvalidValue;
        return describe_memory(texture, &plane->desc, dense_level(plane->devPtr, extent, plane->pitchInBytes), 2);
    }
    default: return cudaErrorInvalidValue;
    }
}

static cudaError_t describe_sampling(IsaTexture *description, const struct cudaTextureDesc *sampling)
{
    for (size_t i = 0; i < COUNT_OF(sampling->addressMode); i++) {
        if (sampling->addressMode[i] > cudaAddressModeBorder)
            return cudaErrorInvalidValue;
        description->address_modes[i] = (IsaAddressMode)sampling->addressMode[i];
    }
    description->normalized_coordinates = sampling->normalizedCoords;
    description->normalized_reads = sampling->readMode == cudaReadModeNormalizedFloat;
    description->linear_filter = sampling->filterMode == cudaFilterModeLinear;
    description->linear_level_filter = sampling->mipmapFilterMode == cudaFilterModeLinear;
    description->srgb = sampling->sRGB;
    description->seamless_cubemap = sampling->seamlessCubemap;
    memcpy(description->border, sampling->borderColor, sizeof description->border);
    description->level_bias = sampling->mipmapLevelBias;
    description->min_level = sampling->minMipmapLevelClamp;
    description->max_level = sampling->maxMipmapLevelClamp;
    description->max_anisotropy = sampling->maxAnisotropy;
    const bool integers = description->channel_kind != ISA_CHANNEL_FLOAT;
    const bool normalizable = integers && description->channel_bits < 32;
    if (caller.call.entry->driver) /* which has no read mode, and normalises what it can */
        description->normalized_reads &= normalizable;
    if (description->normalized_reads && !normalizable)
        return cudaErrorInvalidNormSetting;
    if (description->linear_filter && integers && !description->normalized_reads && !description->linear_memory)
        return cudaErrorInvalidFilterSetting;
    return cudaSuccess;
}

cudaError_t texture_create(const struct cudaResourceDesc *resource, const struct cudaTextureDesc *sampling,
                           unsigned long long *handle)
{
    static uint64_t created;
    if (!resource || !handle || (!sampling && resource->resType != cudaResourceTypeArray))
        return cudaErrorInvalidValue;
    Texture *texture = alloc_zeroed(1, sizeof *texture);
    texture->handle = ++created;
    texture->context = caller.context;
    memcpy(&texture->resource, resource, RESOURCE_BYTES);
    VEC_PUSH(textures, texture);
    cudaError_t error = describe_resource(texture);
    if (!error && sampling) {
        texture->sampling = *sampling;
        error = describe_sampling(&texture->description, sampling);
    }
    if (error) {
        texture_destroy(texture);
        return error;
    }
    handle_set(HANDLE_TEXTURE, (void *)(uintptr_t)texture->handle, texture);
    exec_memory_bind_texture(texture->context->gpu->memory, texture->handle, &texture->description);
    *handle = texture->handle;
    return cudaSuccess;
}

Texture *texture_find(unsigned long long handle)
{
    return handle_get(HANDLE_TEXTURE, (void *)(uintptr_t)handle);
}

void texture_destroy(Texture *texture)
{
    if (texture_find(texture->handle)) {
        exec_memory_bind_texture(texture->context->gpu->memory, texture->handle, NULL);
        handle_set(HANDLE_TEXTURE, (void *)(uintptr_t)texture->handle, NULL);
    }
    VEC_EACH (allocation, texture->held)
        allocation_release(*allocation);
    VEC_FREE(texture->held);
    VEC_DROP(textures, texture);
    free(texture);
}

void arrays_release(const Context *context)
{
    for (size_t i = textures.count; i-- > 0;)
        if (textures.items[i]->context == context)
            texture_destroy(textures.items[i]);
    for (size_t i = 0; i < arrays.count;) {
        Array *array = arrays.items[i];
        if (array->storage->owner != context)
            i++;
        else if (array->mipmap)
            mipmap_destroy(array->mipmap);
        else
            array_destroy(array);
    }
}
