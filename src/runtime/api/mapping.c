/* The driver's virtual memory management. A piece of memory is an anonymous file, so it can be mapped twice and
 * passed to another process. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/api/api.h"
#include "runtime/memory.h"
#include "runtime/queue.h"

enum { GRANULE_BYTES = 2 << 20 };

typedef struct Piece {
    int file;
    size_t size;
    CUmemAllocationProp properties;
    unsigned references; /* the program's, and one for each mapping */
} Piece;

typedef struct Range {
    char *base;
    size_t size;
} Range;

typedef struct Mapping {
    Range range;
    Piece *piece;
    uint8_t access[MAX_GPUS]; /* CUmemAccess_flags */
} Mapping;

static VEC(Range) reservations;
static VEC(Mapping) mappings; /* in order of address */

static bool contains(Range outer, Range inner)
{
    return inner.base >= outer.base && inner.size <= outer.size &&
           (size_t)(inner.base - outer.base) <= outer.size - inner.size;
}

static bool overlap(Range a, Range b)
{
    return a.base < b.base + b.size && b.base < a.base + a.size;
}

static Gpu *gpu_at(const CUmemLocation *location)
{
    return location && location->type == CU_MEM_LOCATION_TYPE_DEVICE ? runtime_gpu(location->id) : NULL;
}

cudaError_t api_mapping_granularity(size_t *bytes)
{
    return ANSWER(bytes, GRANULE_BYTES);
}

static Piece *piece_create(int file, size_t size, const CUmemAllocationProp *properties)
{
    Piece *piece = handle_new(HANDLE_PIECE, sizeof *piece);
    *piece = (Piece){file, size, *properties, 1};
    gpu_at(&properties->location)->used_bytes += size;
    return piece;
}

cudaError_t api_piece_create(void **handle, size_t size, const CUmemAllocationProp *properties)
{
    if (!handle || !properties || !size || size % GRANULE_BYTES)
        return cudaErrorInvalidValue;
    if (properties->location.type > CU_MEM_LOCATION_TYPE_DEVICE ||
        properties->requestedHandleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return refuse_feature("host memory, or handles other than file descriptors");
    const Gpu *gpu = gpu_at(&properties->location);
    if (!gpu)
        return cudaErrorInvalidDevice;
    const int file = size <= gpu_free_bytes(gpu) ? memfd_create("lanewise", MFD_CLOEXEC) : -1;
    if (file < 0)
        return cudaErrorMemoryAllocation;
    if (ftruncate(file, (off_t)size) != 0) {
        close(file);
        return cudaErrorMemoryAllocation;
    }
    Piece *piece = *handle = piece_create(file, size, properties);
    piece->properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;
    return cudaSuccess;
}

cudaError_t api_piece_release(void *handle)
{
    Piece *piece = handle_get(HANDLE_PIECE, handle);
    if (!piece)
        return cudaErrorInvalidValue;
    if (--piece->references == 0) {
        gpu_at(&piece->properties.location)->used_bytes -= piece->size;
        close(piece->file);
        handle_delete(HANDLE_PIECE, piece);
    }
    return cudaSuccess;
}

cudaError_t api_piece_properties(CUmemAllocationProp *properties, const void *handle)
{
    const Piece *piece = handle_get(HANDLE_PIECE, handle);
    return piece ? ANSWER(properties, piece->properties) : cudaErrorInvalidValue;
}

cudaError_t api_piece_export(int *file, const void *handle, CUmemAllocationHandleType type)
{
    const Piece *piece = handle_get(HANDLE_PIECE, handle);
    if (!piece || !file || !type || type != piece->properties.requestedHandleTypes)
        return cudaErrorInvalidValue;
    *file = fcntl(piece->file, F_DUPFD_CLOEXEC, 0);
    return *file < 0 ? cudaErrorOperatingSystem : cudaSuccess;
}

cudaError_t api_piece_import(void **handle, intptr_t given, CUmemAllocationHandleType type)
{
    struct stat status;
    if (!handle || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || fstat((int)given, &status) != 0)
        return cudaErrorInvalidValue;
    const int file = fcntl((int)given, F_DUPFD_CLOEXEC, 0);
    if (file < 0)
        return cudaErrorOperatingSystem;
    const CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = type,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context_current()->gpu->ordinal}};
    *handle = piece_create(file, (size_t)status.st_size, &properties);
    return cudaSuccess;
}

static char *reserve(char *at, size_t size, int flags)
{
    return mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

cudaError_t api_address_reserve(char **base, size_t size, size_t alignment, char *wanted)
{
    if (!base || !size || size % GRANULE_BYTES || size > SIZE_MAX / 4 || alignment & (alignment - 1))
        return cudaErrorInvalidValue;
    alignment = MAX_OF(alignment, GRANULE_BYTES);
    char *start =
        wanted && (uintptr_t)wanted % alignment == 0 ? reserve(wanted, size, MAP_FIXED_NOREPLACE) : MAP_FAILED;
    if (start == MAP_FAILED) {
        char *span = reserve(NULL, size + alignment, 0);
        if (span == MAP_FAILED)
            return cudaErrorMemoryAllocation;
        start = span + (ROUND_UP((uintptr_t)span, alignment) - (uintptr_t)span);
        if (start > span)
            munmap(span, (size_t)(start - span));
        munmap(start + size, alignment - (size_t)(start - span));
    }
    VEC_PUSH(reservations, (Range){start, size});
    *base = start;
    return cudaSuccess;
}

static size_t bytes_mapped_in(Range range)
{
    size_t bytes = 0;
    VEC_EACH (mapping, mappings)
        if (overlap(range, mapping->range))
            bytes += mapping->range.size;
    return bytes;
}

cudaError_t api_address_free(char *base, size_t size)
{
    for (size_t i = 0; i < reservations.count; i++)
        if (reservations.items[i].base == base && reservations.items[i].size == size &&
            !bytes_mapped_in(reservations.items[i])) {
            munmap(base, size);
            VEC_REMOVE(reservations, i);
            return cudaSuccess;
        }
    return cudaErrorInvalidValue;
}

/* To a copy, each run of neighbouring mappings is one allocation. */
static void forget_runs(void)
{
    VEC_EACH (mapping, mappings)
        if (memory_find(mapping->range.base))
            allocation_free(memory_find(mapping->range.base));
}

static void adopt_runs(void)
{
    for (size_t i = 0; i < mappings.count;) {
        const Mapping *first = &mappings.items[i];
        Range run = {first->range.base, 0};
        while (i < mappings.count && mappings.items[i].range.base == run.base + run.size)
            run.size += mappings.items[i++].range.size;
        memory_adopt(ALLOCATION_MAPPED, gpu_at(&first->piece->properties.location), NULL, run.base, run.size);
    }
}

static bool is_reserved(Range range)
{
    size_t bytes = 0;
    VEC_EACH (reserved, reservations)
        if (overlap(*reserved, range))
            bytes += (size_t)(MIN_OF(reserved->base + reserved->size, range.base + range.size) -
                              MAX_OF(reserved->base, range.base));
    return bytes == range.size;
}

cudaError_t api_map(char *base, size_t size, size_t offset, const void *handle)
{
    const Range range = {base, size};
    Piece *piece = handle_get(HANDLE_PIECE, handle);
    if (!piece || !size || ((uintptr_t)base | size | offset) % GRANULE_BYTES || size > piece->size ||
        offset > piece->size - size || !is_reserved(range) || bytes_mapped_in(range))
        return cudaErrorInvalidValue;
    if (mmap(base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, piece->file, (off_t)offset) == MAP_FAILED)
        return cudaErrorMemoryAllocation;
    size_t at = 0;
    while (at < mappings.count && mappings.items[at].range.base < base)
        at++;
    forget_runs();
    piece->references++;
    VEC_INSERT(mappings, at, (Mapping){.range = range, .piece = piece});
    adopt_runs();
    return cudaSuccess;
}

/* Whether whole mappings fill it. */
static bool is_mapped(Range range)
{
    VEC_EACH (mapping, mappings)
        if (overlap(range, mapping->range) && !contains(range, mapping->range))
            return false;
    return range.size && bytes_mapped_in(range) == range.size;
}

/* Kernels may write what they may read. */
static void grant(Mapping *mapping, const Gpu *gpu, CUmemAccess_flags flags)
{
    uint8_t *access = &mapping->access[gpu->ordinal];
    if (flags && !*access)
        exec_memory_map(gpu->memory, mapping->range.base, mapping->range.size);
    else if (!flags && *access)
        exec_memory_unmap(gpu->memory, mapping->range.base);
    *access = (uint8_t)flags;
}

cudaError_t api_unmap(char *base, size_t size)
{
    const Range range = {base, size};
    queue_finish_all();
    if (!is_mapped(range))
        return cudaErrorInvalidValue;
    forget_runs();
    for (size_t i = mappings.count; i-- > 0;) {
        Mapping *mapping = &mappings.items[i];
        if (!contains(range, mapping->range))
            continue;
        for (int ordinal = 0; ordinal < runtime.gpu_count; ordinal++)
            grant(mapping, runtime_gpu(ordinal), CU_MEM_ACCESS_FLAGS_PROT_NONE);
        api_piece_release(mapping->piece);
        VEC_REMOVE(mappings, i);
    }
    adopt_runs();
    return reserve(base, size, MAP_FIXED) == MAP_FAILED ? cudaErrorOperatingSystem : cudaSuccess;
}

cudaError_t api_set_access(char *base, size_t size, const CUmemAccessDesc *grants, size_t count)
{
    const Range range = {base, size};
    if (!grants || !is_mapped(range))
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++) {
        const Gpu *gpu = gpu_at(&grants[i].location);
        if (!gpu)
            return cudaErrorInvalidDevice;
        VEC_EACH (mapping, mappings)
            if (contains(range, mapping->range))
                grant(mapping, gpu, grants[i].flags);
    }
    return cudaSuccess;
}

static const Mapping *mapping_at(char *address)
{
    VEC_EACH (mapping, mappings)
        if (contains(mapping->range, (Range){address, 1}))
            return mapping;
    return NULL;
}

cudaError_t api_get_access(unsigned long long *flags, const CUmemLocation *location, char *address)
{
    const Mapping *mapping = mapping_at(address);
    return mapping && gpu_at(location) ? ANSWER(flags, mapping->access[location->id]) : cudaErrorInvalidValue;
}

cudaError_t api_piece_retain(void **handle, char *address)
{
    const Mapping *mapping = mapping_at(address);
    RETURN_ON_ERROR(mapping ? ANSWER(handle, mapping->piece) : cudaErrorInvalidValue);
    mapping->piece->references++;
    return cudaSuccess;
}
