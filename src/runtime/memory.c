#include "runtime/memory.h"

#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/tree.h"
#include "runtime/calls.h"
#include "runtime/check/calls.h"
#include "runtime/check/guard.h"
#include "runtime/check/window.h"
#include "runtime/context.h"
#include "runtime/costs.h"
#include "runtime/managed.h"

/* As on a GPU, memory comes in pages of 2 MiB, and small allocations share one. Kernels may touch a whole region
 * and a margin around it: real programs overrun their arrays a little, and the hardware lets them. */
enum {
    PAGE_BYTES = 2 << 20,
    UNIT_BYTES = 512,
    SLAB_UNITS = PAGE_BYTES / UNIT_BYTES,
    LARGEST_IN_SLAB = PAGE_BYTES / 2,
    MARGIN_BYTES = 64 << 10,
    LARGEST_IN_HUGE_PAGES = 1 << 30, /* above this, programs often touch only a few scattered bytes */
};

typedef struct Region {
    char *base;
    size_t size;
    const Gpu *gpu; /* NULL for memory that every GPU sees */
    bool managed;
    Object *object; /* the one allocation that it holds in the checker's window, or NULL */
    int file;       /* that backs it once it is shared, or -1 */
    uint8_t *taken; /* of a slab: 1 for each unit in use */
    size_t free_units;
    size_t touched_bytes; /* the rest of a slab is still zero */
} Region;

typedef VEC(Region *) Regions;

static void *allocations; /* a search tree, by address */
static Regions slabs, large_regions;

static int compare_ranges(const void *left, const void *right)
{
    const Allocation *a = left, *b = right;
    if ((uintptr_t)a->base < (uintptr_t)b->base)
        return (uintptr_t)b->base - (uintptr_t)a->base >= a->size ? -1 : 0;
    return (uintptr_t)a->base - (uintptr_t)b->base >= b->size;
}

static Allocation *find_overlap(const void *address, size_t size)
{
    Allocation **found = tfind(&(Allocation){.base = (char *)address, .size = size}, &allocations, compare_ranges);
    return found ? *found : NULL;
}

Allocation *memory_find(const void *address)
{
    return find_overlap(address, 1);
}

bool allocation_holds(const Allocation *allocation, const void *address, size_t size)
{
    return size <= allocation->size - (size_t)((const char *)address - allocation->base);
}

bool allocation_is_on_host(const Allocation *allocation)
{
    return allocation->kind == ALLOCATION_PINNED || allocation->kind == ALLOCATION_REGISTERED;
}

static void show_range(const Gpu *viewer, char *base, size_t size, bool shown)
{
    if (shown)
        exec_memory_map(viewer->memory, base, size);
    else
        exec_memory_unmap(viewer->memory, base);
}

static void show_region(const Gpu *viewer, const Region *region, bool shown)
{
    show_range(viewer, region->base - MARGIN_BYTES, region->size + 2 * (size_t)MARGIN_BYTES, shown);
}

static void show_region_to_all(const Region *region, bool shown)
{
    for (const Gpu *viewer = runtime.gpus; viewer < runtime.gpus + runtime.gpu_count; viewer++)
        if (!region->gpu || region->gpu == viewer || viewer->peers >> region->gpu->ordinal & 1)
            show_region(viewer, region, shown);
}

void memory_set_peer(Gpu *gpu, const Gpu *peer, bool allowed)
{
    if ((gpu->peers >> peer->ordinal & 1) == allowed)
        return;
    gpu->peers ^= UINT64_C(1) << peer->ordinal;
    const Regions *lists[] = {&slabs, &large_regions};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (lists[list]->items[i]->gpu == peer)
                show_region(gpu, lists[list]->items[i], allowed);
}

/* A region starts on a page boundary, a page or more into address space that is reserved with it. */
static char *map_pages(size_t size)
{
    const size_t span = size + 3 * (size_t)PAGE_BYTES;
    char *mapping = mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    const size_t skipped = ROUND_UP((uintptr_t)mapping, PAGE_BYTES) - (uintptr_t)mapping;
    char *base = mapping + skipped + PAGE_BYTES;
    if (skipped)
        munmap(mapping, skipped);
    munmap(base + size + PAGE_BYTES, PAGE_BYTES - skipped);
    return base;
}

static void unmap_pages(char *base, size_t size)
{
    munmap(base - PAGE_BYTES, size + 2 * (size_t)PAGE_BYTES);
}

static Region *region_add(const Region *description, Regions *list)
{
    Region *region = alloc_zeroed(1, sizeof *region);
    *region = *description;
    VEC_PUSH(*list, region);
    show_region_to_all(region, true);
    return region;
}

static Region *region_create(const Gpu *gpu, bool managed, size_t wanted, Regions *list)
{
    const size_t size = ROUND_UP(wanted, PAGE_BYTES);
    char *base = map_pages(size);
    if (!base)
        return NULL;
    if (managed && !managed_add(base, size)) {
        unmap_pages(base, size);
        return NULL;
    }
    if (!managed && size <= LARGEST_IN_HUGE_PAGES)
        madvise(base, wanted / PAGE_BYTES * PAGE_BYTES, MADV_HUGEPAGE);
    return region_add(&(Region){.base = base, .size = size, .gpu = gpu, .managed = managed, .file = -1}, list);
}

static void region_destroy(Region *region, Regions *list)
{
    show_region_to_all(region, false);
    if (region->managed)
        managed_remove(region->base);
    if (region->object)
        window_free(region->object, region->file >= 0);
    else
        unmap_pages(region->base, region->size);
    VEC_DROP(*list, region);
    if (region->file >= 0)
        close(region->file);
    free(region->taken);
    free(region);
}

static size_t units_of(size_t size)
{
    return ROUND_UP(size, UNIT_BYTES) / UNIT_BYTES;
}

static bool carve(Region *slab, Allocation *allocation)
{
    static const uint8_t FREE_RUN[LARGEST_IN_SLAB / UNIT_BYTES];
    const size_t units = units_of(allocation->size);
    uint8_t *run = slab->free_units >= units ? memmem(slab->taken, SLAB_UNITS, FREE_RUN, units) : NULL;
    if (!run)
        return false;
    memset(run, 1, units);
    slab->free_units -= units;
    const size_t offset = (size_t)(run - slab->taken) * UNIT_BYTES;
    if (offset < slab->touched_bytes)
        memset(slab->base + offset, 0, units * UNIT_BYTES);
    slab->touched_bytes = MAX_OF(slab->touched_bytes, offset + units * UNIT_BYTES);
    allocation->region = slab;
    allocation->base = slab->base + offset;
    return true;
}

static bool is_on_device(AllocationKind kind)
{
    return kind == ALLOCATION_DEVICE || kind == ALLOCATION_ARRAY;
}

static bool place_for_checker(Allocation *allocation, const Gpu *gpu)
{
    const Object description = check_describe(allocation);
    allocation->object = window_allocate(&description);
    if (!allocation->object)
        return false;
    guard_install();
    allocation->base = (char *)(uintptr_t)allocation->object->base;
    const size_t size = ROUND_UP(allocation->size, (size_t)getpagesize());
    allocation->region = region_add(
        &(Region){.base = allocation->base, .size = size, .gpu = gpu, .object = allocation->object, .file = -1},
        &large_regions);
    return true;
}

static bool place(Allocation *allocation)
{
    const Gpu *gpu = is_on_device(allocation->kind) ? allocation->gpu : NULL;
    const bool managed = allocation->kind == ALLOCATION_MANAGED;
    if (checking() && allocation->kind != ALLOCATION_ARRAY)
        return place_for_checker(allocation, gpu);
    if (allocation->size > LARGEST_IN_SLAB) {
        allocation->region = region_create(gpu, managed, allocation->size, &large_regions);
        allocation->base = allocation->region ? allocation->region->base : NULL;
        return allocation->region;
    }
    for (size_t i = slabs.count; i-- > 0;)
        if (slabs.items[i]->gpu == gpu && slabs.items[i]->managed == managed && carve(slabs.items[i], allocation))
            return true;
    Region *slab = region_create(gpu, managed, PAGE_BYTES, &slabs);
    if (!slab)
        return false;
    slab->taken = alloc_zeroed(SLAB_UNITS, 1);
    slab->free_units = SLAB_UNITS;
    return carve(slab, allocation);
}

static bool has_spare_slab(const Region *besides)
{
    VEC_EACH (slab, slabs)
        if (*slab != besides && (*slab)->gpu == besides->gpu && (*slab)->managed == besides->managed &&
            (*slab)->free_units == SLAB_UNITS)
            return true;
    return false;
}

static void unplace(const Allocation *allocation)
{
    Region *region = allocation->region;
    if (region->managed)
        managed_freed(allocation->base, allocation->size);
    if (!region->taken) {
        region_destroy(region, &large_regions);
        return;
    }
    const size_t units = units_of(allocation->size);
    memset(region->taken + (allocation->base - region->base) / UNIT_BYTES, 0, units);
    region->free_units += units;
    if (region->free_units == SLAB_UNITS && has_spare_slab(region))
        region_destroy(region, &slabs);
}

static Allocation *enrol(const Allocation *description)
{
    static uint64_t enrolled;
    Allocation *allocation = alloc_zeroed(1, sizeof *allocation);
    *allocation = *description;
    allocation->id = ++enrolled;
    if (checking() && !allocation->object && allocation->kind != ALLOCATION_VARIABLE) {
        Object object = check_describe(allocation);
        object.base = (uintptr_t)allocation->base;
        object.bytes = allocation->base;
        allocation->object = object_add(&object);
    }
    allocation_revive(allocation);
    if (!tsearch(allocation, &allocations, compare_ranges))
        abort();
    return allocation;
}

static uint64_t device_bytes(const Allocation *allocation)
{
    if (!is_on_device(allocation->kind))
        return 0;
    return ROUND_UP(allocation->size, allocation->size > LARGEST_IN_SLAB ? (size_t)PAGE_BYTES : UNIT_BYTES);
}

uint64_t gpu_free_bytes(const Gpu *gpu)
{
    return runtime.device.memory_bytes - MIN_OF(gpu->used_bytes, runtime.device.memory_bytes);
}

cudaError_t memory_allocate_on(Gpu *gpu, Context *owner, AllocationKind kind, size_t size, Allocation **allocation)
{
    Allocation description = {.size = size, .kind = kind, .gpu = gpu, .owner = owner};
    if (size > SIZE_MAX / 2 || device_bytes(&description) > gpu_free_bytes(gpu))
        return cudaErrorMemoryAllocation;
    if (!place(&description)) {
        log_note(runtime.log, NOTE_FAULT, LOG_UNKNOWN,
                 "An allocation of %zu bytes failed because the host has no room for it.", size);
        return cudaErrorMemoryAllocation;
    }
    if (kind == ALLOCATION_MANAGED)
        managed_allocated(description.base, size);
    gpu->used_bytes += device_bytes(&description);
    *allocation = enrol(&description);
    return cudaSuccess;
}

cudaError_t memory_allocate(AllocationKind kind, size_t size, Allocation **allocation)
{
    RETURN_ON_ERROR(memory_allocate_on(caller.context->gpu, caller.context, kind, size, allocation));
    allocation_charge_call(*allocation);
    return cudaSuccess;
}

static MemoryKind memory_kind_of(const Allocation *allocation)
{
    return allocation_is_on_host(allocation)        ? MEMORY_PINNED
           : allocation->kind == ALLOCATION_MANAGED ? MEMORY_MANAGED
                                                    : MEMORY_DEVICE;
}

static PageKind page_kind_of(const Allocation *allocation)
{
    switch (allocation->kind) {
    case ALLOCATION_MANAGED: return PAGES_MANAGED;
    case ALLOCATION_PINNED: return PAGES_PINNED;
    case ALLOCATION_REGISTERED: return PAGES_REGISTERED;
    default: return PAGES_DEVICE;
    }
}

/* The pages that CUDA gets from the system for it: none if it shares them with another allocation. */
static size_t own_page_bytes(const Allocation *allocation)
{
    const Region *region = allocation->region;
    if (!region || !region->taken)
        return allocation->size;
    return region->free_units + units_of(allocation->size) == SLAB_UNITS ? PAGE_BYTES : 0;
}

void allocation_charge_call(const Allocation *allocation)
{
    const PageKind pages = page_kind_of(allocation);
    const size_t bytes = allocation->pool ? 0 : own_page_bytes(allocation);
    call_concerns_memory(memory_kind_of(allocation), allocation->base, allocation->size);
    if (bytes)
        call_spend(caller.call.event.kind == EVENT_FREE ? cost_of_unmapping(pages, bytes)
                                                        : cost_of_mapping(pages, bytes));
}

/* The seals mark a file as one of ours, and keep its size fixed. */
enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL };

/* Takes the file over. */
static bool back_with_file(Region *region, int file)
{
    void *bytes = host_bytes(region->base);
    if (mmap(bytes, region->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) {
        close(file);
        return false;
    }
    region->file = file;
    return true;
}

bool allocation_is_shared(const Allocation *allocation)
{
    return allocation->region->file >= 0;
}

cudaError_t allocation_share(const Allocation *allocation, SharedPlace *place)
{
    Region *region = allocation->region;
    if (!allocation_is_shared(allocation)) {
        const int file = memfd_create("lanewise", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (file < 0)
            return cudaErrorOperatingSystem;
        if (!file_write_all(file, host_bytes(region->base), region->size) || fcntl(file, F_ADD_SEALS, SEALS) != 0) {
            close(file);
            return cudaErrorMemoryAllocation;
        }
        if (!back_with_file(region, file))
            return cudaErrorMemoryAllocation;
    }
    if (allocation->object) /* another process may write to it */
        marks_set(&allocation->object->marks, 0, allocation->size);
    *place = (SharedPlace){region->file, region->size, (size_t)(allocation->base - region->base), allocation->size};
    return cudaSuccess;
}

bool shared_place_is_valid(const SharedPlace *place)
{
    struct stat status;
    const int seals = fcntl(place->file, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS && fstat(place->file, &status) == 0 &&
           (size_t)status.st_size == place->file_bytes && place->file_bytes % (size_t)getpagesize() == 0 &&
           place->size && place->size <= place->file_bytes && place->offset <= place->file_bytes - place->size;
}

cudaError_t memory_import(const SharedPlace *place, Allocation **allocation)
{
    Region *region = region_create(NULL, false, place->file_bytes, &large_regions);
    if (!region) {
        close(place->file);
        return cudaErrorMemoryAllocation;
    }
    if (!back_with_file(region, place->file)) {
        region_destroy(region, &large_regions);
        return cudaErrorMemoryAllocation;
    }
    *allocation = enrol(&(Allocation){.base = region->base + place->offset,
                                      .size = place->size,
                                      .kind = ALLOCATION_IMPORTED,
                                      .gpu = caller.context->gpu,
                                      .owner = caller.context,
                                      .region = region});
    return cudaSuccess;
}

static void show_if_registered(const Allocation *allocation, bool shown)
{
    if (allocation->kind == ALLOCATION_REGISTERED)
        for (int i = 0; i < runtime.gpu_count; i++)
            show_range(&runtime.gpus[i], allocation->base, allocation->size, shown);
}

Allocation *memory_adopt(AllocationKind kind, Gpu *gpu, Context *owner, void *base, size_t size)
{
    if (find_overlap(base, size))
        return NULL;
    Allocation *allocation = enrol(&(Allocation){.base = base, .size = size, .kind = kind, .gpu = gpu, .owner = owner});
    show_if_registered(allocation, true);
    return allocation;
}

Allocation *allocation_retain(Allocation *allocation)
{
    allocation->references++;
    return allocation;
}

void allocation_release(Allocation *allocation)
{
    if (--allocation->references)
        return;
    tdelete(allocation, &allocations, compare_ranges);
    allocation->gpu->used_bytes -= device_bytes(allocation);
    show_if_registered(allocation, false);
    if (allocation->object && !allocation->object->margin)
        object_remove(allocation->object);
    if (allocation->region)
        unplace(allocation);
    free(allocation);
}

void allocation_join_pool(Allocation *allocation, Pool *pool)
{
    allocation->pool = pool;
    pool->used_bytes += allocation->size;
    pool->used_high = MAX_OF(pool->used_high, pool->used_bytes);
    pool->reserved_bytes = MAX_OF(pool->reserved_bytes, ROUND_UP(pool->used_bytes, PAGE_BYTES));
    pool->reserved_high = MAX_OF(pool->reserved_high, pool->reserved_bytes);
}

void allocation_revive(Allocation *allocation)
{
    if (allocation->live)
        return;
    allocation->live = true;
    allocation_retain(allocation);
    if (allocation->pool)
        allocation_join_pool(allocation, allocation->pool);
}

void allocation_free(Allocation *allocation)
{
    if (!allocation->live)
        return;
    allocation->live = false;
    if (allocation->object) {
        allocation->object->must_be_freed = false;
        allocation->object->freed_at = check_call_trace();
    }
    Pool *pool = allocation->pool;
    if (pool) {
        pool->used_bytes -= allocation->size;
        const uint64_t needed = ROUND_UP(pool->used_bytes, PAGE_BYTES);
        pool->reserved_bytes = MIN_OF(pool->reserved_bytes, MAX_OF(needed, pool->release_threshold));
    }
    allocation_release(allocation);
}

typedef struct Owned {
    const Context *owner;
    VEC(Allocation *) found;
} Owned;

static void collect_owned(void *item, void *closure)
{
    Allocation *allocation = item;
    Owned *owned = closure;
    if (allocation->owner == owned->owner)
        VEC_PUSH(owned->found, allocation);
}

void memory_release(const Context *context)
{
    Owned owned = {.owner = context};
    tree_visit(allocations, collect_owned, &owned);
    VEC_EACH (allocation, owned.found) {
        if ((*allocation)->object && (*allocation)->kind != ALLOCATION_ARRAY)
            check_leak((*allocation)->object, "when its device is reset");
        allocation_free(*allocation);
    }
    VEC_FREE(owned.found);
    if (context == context->gpu->primary)
        for (Gpu *other = runtime.gpus; other < runtime.gpus + runtime.gpu_count; other++) {
            memory_set_peer(context->gpu, other, false);
            memory_set_peer(other, context->gpu, false);
        }
}
