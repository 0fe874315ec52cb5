/* Saves the memory that a rehearsal may change, and puts it back. */
#pragma once

#include "inject/catalog.h"
#include "inject/launch.h"

typedef enum MemoryHazard {
    MEMORY_UNTRACKED =
        1,             /* kernels can reach memory that is not a context's own: managed, pinned, a peer's, the heap */
    MEMORY_SHARED = 2, /* another process or API may use device memory while we do */
} MemoryHazard;

/* The program has done something that makes the hazard possible, for good. */
void snapshot_expect(MemoryHazard hazard);
/* For each kernel with PTX, before its first launch: it may store the addresses of the variables that it names. */
void snapshot_expect_variables(const Kernel *kernel);

typedef struct Snapshot {
    Ranges ranges;
    CUdeviceptr copy;
    bool is_pooled;
} Snapshot;

/* Fails, with the reason, if the launch could change something that cannot be put back. */
bool snapshot_take(Snapshot *snapshot, const Kernel *kernel, const Launch *launch, Error *reason);
bool snapshot_restore(const Snapshot *snapshot, Context *context, Error *error);
void snapshot_free(Snapshot *snapshot, const Context *context);
/* What is kept for the next snapshot must not show when the program asks how much is free. */
void snapshot_give_back_memory(const Context *context);
