/* The memory that CUDA knows of. A device address is the host address of the same byte. */
#pragma once

#include "check/object.h"
#include "runtime/runtime.h"

typedef enum AllocationKind {
    ALLOCATION_DEVICE,
    ALLOCATION_MANAGED,
    ALLOCATION_PINNED,
    ALLOCATION_REGISTERED, /* the program's own, pinned in place */
    ALLOCATION_VARIABLE,   /* the executor's, for a module's variable */
    ALLOCATION_MAPPED,     /* through the driver's virtual memory calls */
    ALLOCATION_IMPORTED,   /* another process's */
    ALLOCATION_ARRAY,      /* behind a CUDA array */
} AllocationKind;

typedef struct Allocation {
    char *base;
    size_t size;
    AllocationKind kind;
    Gpu *gpu;
    Context *owner; /* whose reset frees it; may be NULL */
    unsigned flags; /* as the program gave them */
    uint64_t id;
    bool live; /* the program has not freed it. That is one reference; queued work and graphs may hold others */
    unsigned references;
    Pool *pool;
    struct Region *region; /* NULL if the memory is not ours */
    Object *object;        /* the checker's, or NULL */
} Allocation;

struct CUmemPoolHandle_st {
    Gpu *gpu;
    uint64_t max_bytes; /* 0 for no limit */
    uint64_t used_bytes, used_high, reserved_bytes, reserved_high, release_threshold;
    int reuse_policies[3];
    uint64_t accessible_to; /* a bit for each other GPU */
};

/* Zeroed memory of the caller's context, aligned as on a GPU. `size` is not 0. */
cudaError_t memory_allocate(AllocationKind kind, size_t size, Allocation **allocation);
cudaError_t memory_allocate_on(Gpu *gpu, Context *owner, AllocationKind kind, size_t size, Allocation **allocation);
/* Takes note of memory that exists already. NULL if it overlaps an allocation. */
Allocation *memory_adopt(AllocationKind kind, Gpu *gpu, Context *owner, void *base, size_t size);

/* The call in progress has made it, or is about to free it, and takes the time for that. memory_allocate does this. */
void allocation_charge_call(const Allocation *allocation);

Allocation *allocation_retain(Allocation *allocation);
void allocation_release(Allocation *allocation);
/* The program frees it, or a graph's node gives it out again. Both do nothing if it is so already. */
void allocation_free(Allocation *allocation);
void allocation_revive(Allocation *allocation);
void allocation_join_pool(Allocation *allocation, Pool *pool);
bool allocation_is_on_host(const Allocation *allocation);

/* The allocation that an address lies in, or NULL. */
Allocation *memory_find(const void *address);
/* Whether so many bytes from an address within it are within it too. */
bool allocation_holds(const Allocation *allocation, const void *address, size_t size);

/* Where an allocation lies in an anonymous file. */
typedef struct SharedPlace {
    int file;
    size_t file_bytes, offset, size;
} SharedPlace;

bool allocation_is_shared(const Allocation *allocation);
/* Moves it, with its neighbours, into a file that stays ours. No work may be using them. */
cudaError_t allocation_share(const Allocation *allocation, SharedPlace *place);
bool shared_place_is_valid(const SharedPlace *place);
/* Maps a valid place for every GPU, and takes its file over. */
cudaError_t memory_import(const SharedPlace *place, Allocation **allocation);

uint64_t gpu_free_bytes(const Gpu *gpu);
/* Lets one GPU's kernels touch another's memory, or no longer. */
void memory_set_peer(Gpu *gpu, const Gpu *peer, bool allowed);
/* Frees all that a context owns. */
void memory_release(const Context *context);
