/* The program's contexts, their devices, and the device memory allocated in them. Thread-safe. */
#pragma once

#include <stdatomic.h>

#include "base/vec.h"
#include "device/device.h"
#include "inject/api.h"

typedef struct Range {
    CUdeviceptr start;
    size_t size;
} Range;

typedef VEC(Range) Ranges;

typedef struct StreamUse {
    _Atomic(CUstream) stream;
    atomic_uint generation; /* of handles; 0 for none */
} StreamUse;

/* It is never freed, so its address tells it from a later context with the same handle. */
typedef struct Context {
    CUcontext handle;
    CUdevice ordinal;
    const Device *device;
    bool reads_pageable_memory;
    atomic_bool destroyed;
    CUstream work_stream, control_stream; /* ours; NULL until the first twin */
    CUfunction mend;                      /* mend.c's */
    bool has_tried_mending;
    StreamUse recent_streams[2]; /* the last two that were launched in; quiet.c's */
    _Atomic(CUmemoryPool) pool;  /* ours, for snapshots; or NULL */
    void *allocations;           /* a tsearch tree of Range */
    Ranges variables;            /* of modules, whose addresses may have been stored anywhere; some may be gone */
} Context;

/* `handle` is the thread's current context. NULL if that is unusable. */
Context *context_of(CUcontext handle);
/* NULL if it has not been seen. */
Context *context_known(CUcontext handle);
void context_destroyed(CUcontext handle);

/* Its limits, once a context on it has been seen; else NULL. */
const Device *context_device(uint32_t ordinal);

void context_add_memory(Context *context, Range range);
/* Forgets the allocations that overlap the range, in whichever context. */
void context_remove_memory(Range range);
void context_list_memory(const Context *context, Ranges *ranges);

void context_add_variable(Context *context, Range range);
void context_list_variables(const Context *context, Ranges *ranges);
