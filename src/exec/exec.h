/* The executor: runs PTX kernels on the host's cores, and counts. Everything here is thread-safe. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/text.h"
#include "cache/stream.h"
#include "device/device.h"
#include "record/counts.h"

/* The memory that kernels may touch. A device address is the host address of the same byte.
 * Ranges must not overlap, and stay mapped while a launch may use them. */
typedef struct ExecMemory ExecMemory;

ExecMemory *exec_memory_create(void);
void exec_memory_destroy(ExecMemory *memory);
void exec_memory_map(ExecMemory *memory, void *base, size_t size);
void exec_memory_unmap(ExecMemory *memory, void *base);
/* Tells the cache model that a copy or a fill has gone over these bytes. Those that are not mapped are ignored. */
void exec_memory_touched(ExecMemory *memory, CacheStream *caches, const void *base, size_t size);
/* Gives kernels a texture or surface handle for a description that outlives it; NULL takes the handle back. */
struct IsaTexture;
void exec_memory_bind_texture(ExecMemory *memory, uint64_t handle, const struct IsaTexture *texture);

/* A module on one device: its variables, allocated, initialised and mapped, and its decoded kernels. */
typedef struct ExecModule ExecModule;
typedef struct ExecKernel ExecKernel;

/* `placed`, if not NULL, has an entry per variable index: storage that the caller has mapped and initialised
 * already, as for a managed variable that several devices share, or NULL. `ptx` and `memory` outlive the module. */
ExecModule *exec_module_load(const PtxModule *ptx, const Device *device, ExecMemory *memory, void *const *placed,
                             Error *error);
void exec_module_unload(ExecModule *module);
/* Of a global or constant variable. */
void *exec_variable_address(const ExecModule *module, const PtxVariable *variable);
/* Prepares a kernel, once. An instruction that we cannot run ends the launch that reaches it. */
ExecKernel *exec_kernel(ExecModule *module, const PtxFunction *function, Error *error);

/* Shared with other threads while a launch runs. */
typedef struct ExecProgress {
    atomic_uint_fast64_t blocks_done;
    atomic_bool interrupt; /* set it, from a signal handler too, to stop the launch soon */
    atomic_bool awaited;   /* set while the host is blocked on the launch, and so will not end a spin-wait in it */
    atomic_bool polling;   /* the executor sets it once a block has had to wait for a value */
} ExecProgress;

typedef struct ExecLaunch {
    Dim3 grid, block; /* already checked against the device's limits */
    uint32_t dynamic_shared_bytes;
    const void *parameters; /* laid out by ptx_parameter_offset */
    bool cooperative;       /* the executor provides the workspace of a grid-wide barrier */
    uint64_t heap_bytes;    /* the limit of device malloc; 0 for CUDA's default */
    uint64_t start_ns;      /* the device's clock, from which %globaltimer and %clock count on */
    uint32_t registers;     /* of a thread, as they limit the blocks that share an L1 cache; 0 if unknown */
    CacheStream *caches;    /* of the stream that it runs in; NULL leaves out the cache model */
    ExecProgress *progress; /* may be NULL */

    /* Only under `lanewise check`. */
    const char *launched_at;       /* a Trace */
    bool beside_others;            /* other streams have work that it may race with */
    struct Footprints *footprints; /* gets what it touches */
} ExecLaunch;

typedef enum ExecStatus {
    EXEC_OK,
    EXEC_ILLEGAL_ADDRESS,
    EXEC_MISALIGNED_ADDRESS,
    EXEC_ILLEGAL_INSTRUCTION,
    EXEC_STACK_OVERFLOW,
    EXEC_TRAP,
    EXEC_ASSERT,
    EXEC_DEADLOCK,
    EXEC_UNSUPPORTED, /* the kernel reached an instruction or function that we refuse */
    EXEC_INTERRUPTED,
} ExecStatus;

/* Zero it before first use. A launch overwrites it and reuses its memory. */
typedef struct ExecResult {
    ExecStatus status;
    Error error;     /* unless EXEC_OK: what happened, with the source line, thread and block */
    CountSet counts; /* partial unless EXEC_OK */
    Text output;     /* what printf wrote, in order of block */
    Text asserts;    /* the messages of failed assertions, worded as CUDA's */
    /* The most of any block: how far a clock that it kept reading ran, and how long it asked to sleep. */
    uint64_t clock_ns, slept_ns;
} ExecResult;

/* Runs a grid to its end, on the calling thread and the shared workers. Launches from different threads
 * make progress side by side. Works in a forked child. */
void exec_launch(ExecKernel *kernel, const ExecLaunch *request, ExecResult *result);
void exec_result_free(ExecResult *result);
/* Whether some launch is doing nothing but wait for a value to change. */
bool exec_is_waiting(void);
