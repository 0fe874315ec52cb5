#include "inject/context.h"

#include <pthread.h>
#include <search.h>

#include "base/tree.h"
#include "inject/session.h"
#include "inject/streams.h"

enum { MAX_DEVICES = 256 };

/* No call into CUDA is made under this lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(Context *) contexts;
static const Device *_Atomic devices[MAX_DEVICES];

static uint32_t device_attribute(CUdevice ordinal, CUdevice_attribute attribute)
{
    int value = 0;
    return api.cuDeviceGetAttribute(&value, attribute, ordinal) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

/* The driver's limits hold for GPUs that the table lacks, and for slices of one. */
static Device ask_driver(CUdevice ordinal)
{
    Device device = {
        .sm = 10 * device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .multiprocessors = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .shared_per_sm = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .max_threads_per_sm = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .max_blocks_per_sm = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        .registers_per_sm = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        .max_shared_per_block = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .reserved_shared_per_block = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
    api.cuDeviceGetName(device.name, sizeof device.name - 1, ordinal);
    return device;
}

static const Device *add_device(CUdevice ordinal, const Device *asked)
{
    if (!devices[ordinal]) {
        Device *device = alloc_zeroed(1, sizeof *device), row;
        *device = *asked;
        const bool known = device_match(device->name, device->sm, device->multiprocessors, &row);
        log_device(session.log, &(LogDevice){(uint32_t)ordinal, known ? row.name : device->name, device->sm,
                                             device->multiprocessors});
        devices[ordinal] = device;
    }
    return devices[ordinal];
}

const Device *context_device(uint32_t ordinal)
{
    return ordinal < MAX_DEVICES ? devices[ordinal] : NULL;
}

static Context *find(CUcontext handle)
{
    VEC_EACH (context, contexts)
        if ((*context)->handle == handle)
            return *context;
    return NULL;
}

Context *context_known(CUcontext handle)
{
    static _Thread_local Context *last;
    if (!last || last->handle != handle || last->destroyed) {
        pthread_mutex_lock(&lock);
        last = find(handle);
        pthread_mutex_unlock(&lock);
    }
    return last;
}

Context *context_of(CUcontext handle)
{
    Context *context = context_known(handle);
    CUdevice ordinal;
    if (context || !handle || api.cuCtxGetDevice(&ordinal) != CUDA_SUCCESS || ordinal >= MAX_DEVICES)
        return context;
    const Device device = ask_driver(ordinal);
    const bool pageable = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
    streams_add_context(handle);

    pthread_mutex_lock(&lock);
    context = find(handle);
    if (!context) {
        context = alloc_zeroed(1, sizeof *context);
        *context = (Context){.handle = handle,
                             .ordinal = ordinal,
                             .device = add_device(ordinal, &device),
                             .reads_pageable_memory = pageable};
        VEC_PUSH(contexts, context);
    }
    pthread_mutex_unlock(&lock);
    return context;
}

void context_destroyed(CUcontext handle)
{
    pthread_mutex_lock(&lock);
    VEC_EACH (context, contexts)
        if ((*context)->handle == handle) {
            (*context)->destroyed = true;
            tdestroy((*context)->allocations, free);
            (*context)->allocations = NULL;
            *context = contexts.items[--contexts.count];
            break;
        }
    pthread_mutex_unlock(&lock);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b)
{
    const Range *first = a, *second = b;
    return (first->start >= second->start + second->size) - (second->start >= first->start + first->size);
}

static void remove_overlaps(const Range *range)
{
    VEC_EACH (context, contexts)
        for (Range **found; (found = tfind(range, &(*context)->allocations, compare_ranges));) {
            Range *old = *found;
            tdelete(old, &(*context)->allocations, compare_ranges);
            free(old);
        }
}

void context_add_memory(Context *context, Range range)
{
    if (!range.size)
        return;
    Range *kept = alloc_zeroed(1, sizeof *kept);
    *kept = range;
    pthread_mutex_lock(&lock);
    remove_overlaps(kept);
    tsearch(kept, &context->allocations, compare_ranges);
    pthread_mutex_unlock(&lock);
}

void context_remove_memory(Range range)
{
    pthread_mutex_lock(&lock);
    remove_overlaps(&range);
    pthread_mutex_unlock(&lock);
}

static void list_range(void *range, void *ranges)
{
    VEC_PUSH(*(Ranges *)ranges, *(const Range *)range);
}

void context_list_memory(const Context *context, Ranges *ranges)
{
    pthread_mutex_lock(&lock);
    tree_visit(context->allocations, list_range, ranges);
    pthread_mutex_unlock(&lock);
}

void context_add_variable(Context *context, Range range)
{
    pthread_mutex_lock(&lock);
    size_t at = 0;
    while (at < context->variables.count && context->variables.items[at].start != range.start)
        at++;
    if (at == context->variables.count)
        VEC_PUSH(context->variables, range);
    else
        context->variables.items[at] = range;
    pthread_mutex_unlock(&lock);
}

void context_list_variables(const Context *context, Ranges *ranges)
{
    pthread_mutex_lock(&lock);
    VEC_EACH (range, context->variables)
        VEC_PUSH(*ranges, *range);
    pthread_mutex_unlock(&lock);
}
