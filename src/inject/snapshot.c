/* All of the context's memory is saved, whatever the kernel seems to use: a pointer may be offset beyond its
 * allocation, and a kernel may overrun one. */
#include "inject/snapshot.h"

#include <sys/mman.h>
#include <unistd.h>

#include "inject/mend.h"
#include "inject/transfers.h"
#include "ptx/flow.h"

enum { COPY_ALIGNMENT = 256, POOLED_SHARE = 8 };

static atomic_uint hazards;

void snapshot_expect(MemoryHazard hazard)
{
    hazards |= hazard;
}

static bool is_mapped_on_the_host(uint64_t address)
{
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    unsigned char resident;
    return mincore((void *)(uintptr_t)(address / page * page), 1, &resident) == 0;
}

static int pointer_attribute(uint64_t address, CUpointer_attribute attribute)
{
    uint64_t value = 0; /* wide enough for any of them */
    return api.cuPointerGetAttribute(&value, attribute, address) == CUDA_SUCCESS ? (int)value : -1;
}

/* Moves the range that holds an address to the end. What is restored last stays in the L2 cache, as if the
 * program had just used it. */
static bool move_last(Ranges *ranges, uint64_t address)
{
    VEC_EACH (range, *ranges)
        if (address - range->start < range->size) {
            const Range moved = *range;
            memmove(range, range + 1, (size_t)(ranges->items + ranges->count - range - 1) * sizeof *range);
            ranges->items[ranges->count - 1] = moved;
            return true;
        }
    return false;
}

/* `word` is eight bytes of a parameter, which may or may not be a pointer. */
static bool add_pointee(Ranges *ranges, const Context *context, uint64_t word, Error *reason)
{
    if (move_last(ranges, word))
        return true;
    const int type = pointer_attribute(word, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    if (type <= 0)
        return !(context->reads_pageable_memory && is_mapped_on_the_host(word)) ||
               error_set(reason, "it is given host memory");
    if (pointer_attribute(word, CU_POINTER_ATTRIBUTE_IS_MANAGED) > 0)
        return error_set(reason, "it is given managed memory");
    if (type != CU_MEMORYTYPE_DEVICE)
        return error_set(reason, "it is given host memory");
    if (pointer_attribute(word, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) != context->ordinal)
        return error_set(reason, "it is given another GPU's memory");
    Range range;
    if (!driver_ok(api.cuMemGetAddressRange(&range.start, &range.size, word), "sizing an allocation", reason))
        return false;
    VEC_PUSH(*ranges, range);
    return true;
}

static bool add_parameters(Ranges *ranges, const Kernel *kernel, const Launch *launch, Error *reason)
{
    Words words = launch_parameter_words(launch, kernel->entry);
    bool ok = true;
    VEC_EACH (word, words)
        ok = ok && add_pointee(ranges, kernel->context, *word, reason);
    VEC_FREE(words);
    return ok;
}

/* The kernel's module's variables that it names, or with `all` the rest too. */
static bool list_variables(Ranges *ranges, const Kernel *kernel, bool all, Error *reason)
{
    Arena arena = {0};
    const PtxReach reach = ptx_reach(kernel->ptx, kernel->entry, &arena);
    bool ok = true;
    for (uint32_t i = 0; i < kernel->ptx->variable_count; i++) {
        const PtxVariable *variable = kernel->ptx->variables[i];
        Range range;
        if (variable->space != PTX_GLOBAL || !(reach.variables[i] || all))
            continue;
        if (variable->managed)
            ok = error_set(reason, "it can reach the managed variable %s", variable->name);
        else if (api.cuModuleGetGlobal(&range.start, &range.size, kernel->module, variable->name) == CUDA_SUCCESS)
            VEC_PUSH(*ranges, range);
    }
    arena_free(&arena);
    return ok;
}

void snapshot_expect_variables(const Kernel *kernel)
{
    Ranges named = {0};
    Error managed;
    if (!list_variables(&named, kernel, false, &managed)) {
        snapshot_expect(MEMORY_UNTRACKED);
        transfers_expect_migrations();
    }
    VEC_EACH (range, named)
        context_add_variable(kernel->context, *range);
    VEC_FREE(named);
}

/* A loaded pointer may lead to any variable whose address the host or an earlier kernel has had. */
static bool add_variables(Ranges *ranges, const Kernel *kernel, Error *reason)
{
    Ranges known = {0};
    bool ok = list_variables(ranges, kernel, kernel->traits.follows_pointers, reason);
    if (kernel->traits.follows_pointers)
        context_list_variables(kernel->context, &known);
    VEC_EACH (range, known)
        if (ok && pointer_attribute(range->start, CU_POINTER_ATTRIBUTE_IS_MANAGED) > 0)
            ok = error_set(reason, "it writes through pointers that may lead to a managed variable");
        else if (pointer_attribute(range->start, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_DEVICE)
            VEC_PUSH(*ranges, *range);
    VEC_FREE(known);
    return ok;
}

static bool can_be_undone(const Kernel *kernel, Error *reason)
{
    const TwinTraits *traits = &kernel->traits;
    if (traits->irreversible)
        return error_set(reason, "it changes the device heap or a surface");
    if (hazards & MEMORY_SHARED)
        return error_set(reason, "the program shares device memory with another process or API");
    if (((hazards & MEMORY_UNTRACKED) || kernel->context->reads_pageable_memory) && traits->follows_pointers)
        return error_set(reason, "it writes through pointers that may lead out of the GPU's own allocations");
    return true;
}

static bool transfer(const Snapshot *snapshot, Context *context, bool restores, Error *error)
{
    const char *doing = restores ? "restoring memory" : "saving memory";
    CUdeviceptr copy = snapshot->copy;
    VEC_EACH (range, snapshot->ranges) {
        const CUresult result = restores ? mend(context, *range, copy)
                                         : api.cuMemcpyAsync(copy, range->start, range->size, context->work_stream);
        if (!driver_ok(result, doing, error))
            return false;
        copy += ROUND_UP(range->size, COPY_ALIGNMENT);
    }
    return driver_ok(api.cuStreamSynchronize(context->work_stream), doing, error);
}

/* Freeing memory empties the GPU's caches of address translations, which can cost the next kernel 60 us. A pool keeps
 * what is freed, and the driver takes that back if the program needs it. NULL where there are no pools. */
static CUmemoryPool pool_of(Context *context)
{
    const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, context->ordinal}};
    CUmemoryPool pool;
    if (!context->pool && api.cuMemPoolCreate(&pool, &properties) == CUDA_SUCCESS) {
        api.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX});
        context->pool = pool;
    }
    return context->pool;
}

static bool save(Snapshot *snapshot, Context *context, Error *reason)
{
    size_t size = COPY_ALIGNMENT, free_bytes = 0, total_bytes;
    VEC_EACH (range, snapshot->ranges)
        size += ROUND_UP(range->size, COPY_ALIGNMENT);
    api.cuMemGetInfo(&free_bytes, &total_bytes);
    snapshot->is_pooled =
        size < free_bytes / POOLED_SHARE && pool_of(context) &&
        api.cuMemAllocFromPoolAsync(&snapshot->copy, size, context->pool, context->work_stream) == CUDA_SUCCESS;
    if (snapshot->is_pooled || api.cuMemAlloc(&snapshot->copy, size) == CUDA_SUCCESS)
        return transfer(snapshot, context, false, reason);
    snapshot->copy = 0;
    return error_set(reason, "the GPU has no room for a copy of the program's memory");
}

bool snapshot_take(Snapshot *snapshot, const Kernel *kernel, const Launch *launch, Error *reason)
{
    *snapshot = (Snapshot){0};
    context_list_memory(kernel->context, &snapshot->ranges);
    if (can_be_undone(kernel, reason) && add_variables(&snapshot->ranges, kernel, reason) &&
        add_parameters(&snapshot->ranges, kernel, launch, reason) && save(snapshot, kernel->context, reason))
        return true;
    snapshot_free(snapshot, kernel->context);
    return false;
}

bool snapshot_restore(const Snapshot *snapshot, Context *context, Error *error)
{
    return transfer(snapshot, context, true, error);
}

void snapshot_free(Snapshot *snapshot, const Context *context)
{
    if (snapshot->is_pooled && api.cuMemFreeAsync(snapshot->copy, context->work_stream) == CUDA_SUCCESS)
        api.cuStreamSynchronize(context->work_stream);
    else if (snapshot->copy)
        api.cuMemFree(snapshot->copy);
    VEC_FREE(snapshot->ranges);
    *snapshot = (Snapshot){0};
}

void snapshot_give_back_memory(const Context *context)
{
    if (context && context->pool)
        api.cuMemPoolTrimTo(context->pool, 0);
}
