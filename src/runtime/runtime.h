/* The state of the virtual GPUs in one process. One lock guards all of it: the gate takes it for every call, and it
 * is released only to wait and to run work. Errors are CUDA's own codes. Everything starts out zeroed, because
 * a program's libraries may call in before our constructors have run. */
#pragma once

#include <cuda_runtime_api.h>
#include <pthread.h>

#include "base/vec.h"
#include "exec/exec.h"
#include "model/target.h"
#include "record/events.h"
#include "runtime/engine.h"
#include "runtime/entry/gate.h"
#include "runtime/host_clock.h"
#include "symbol/symbol.h"

#define RETURN_ON_ERROR(call)                \
    do {                                     \
        const cudaError_t failure_ = (call); \
        if (failure_)                        \
            return failure_;                 \
    } while (0)

/* Removes the first item that equals `value`, and keeps the order of the rest. */
#define VEC_DROP(vec, value)                                     \
    do {                                                         \
        size_t at_ = 0;                                          \
        while (at_ < (vec).count && (vec).items[at_] != (value)) \
            at_++;                                               \
        if (at_ < (vec).count)                                   \
            VEC_REMOVE(vec, at_);                                \
    } while (0)

/* CUDA's opaque handles are pointers to our objects. */
typedef struct CUctx_st Context;
typedef struct CUstream_st Stream;
typedef struct CUevent_st Event;
typedef struct CUmod_st Module;
typedef struct CUfunc_st Function;
typedef struct CUmemPoolHandle_st Pool;
typedef struct CUgraph_st Graph;
typedef struct CUgraphNode_st Node;
typedef struct CUgraphExec_st GraphExec;
typedef struct cudaArray Array;

enum { MAX_GPUS = 64, DRIVER_VERSION = 13000 };

typedef struct Gpu {
    int ordinal; /* as the program sees it */
    int slot;    /* among all, before CUDA_VISIBLE_DEVICES */
    ExecMemory *memory;
    Context *primary;
    uint64_t used_bytes;
    uint64_t peers; /* a bit for each ordinal whose memory this one may touch */
    GpuEngine compute, upload, download;
    Pool *default_pool, *current_pool, *graph_pool;
} Gpu;

typedef struct Runtime {
    pthread_mutex_t lock;
    bool started;
    bool forked;   /* from a process that had started */
    Device device; /* every GPU is of this kind */
    ModelTarget target;
    Gpu gpus[MAX_GPUS];
    int gpu_count;
    VEC(Context *) contexts;
    LogWriter *_Atomic log;
    KernelFilter filter;
    Text output; /* from kernels' printf, not yet shown */
} Runtime;

typedef struct Call {
    const Entry *entry;
    const void *return_address;
    Moment began;
    LogEvent event; /* filled in as the call goes, and logged at its end */
    uint32_t site;  /* only under `lanewise check` */
    bool explained; /* the checker has reported why it fails */
} Call;

/* The state of a host thread. */
typedef struct Caller {
    Call call;
    cudaError_t last_error;
    Context *context;
    bool in_callback;
    enum cudaStreamCaptureMode capture_mode;
    uint64_t id;     /* 0 until caller_id gives it one */
    uint32_t thread; /* the system's id, once an event has needed it */
    HostClock clock;
} Caller;

extern Runtime runtime;
extern _Thread_local Caller caller;

void runtime_lock(void);
void runtime_unlock(void);
/* Initialises CUDA, once. */
cudaError_t runtime_start(void);
/* The log, opened if need be. */
LogWriter *runtime_log(void);
/* NULL for an ordinal that no GPU has. */
Gpu *runtime_gpu(int ordinal);
/* Writes what kernels have printed to the program's standard output. */
void runtime_flush_output(void);
uint64_t caller_id(void);

/* Records that the program asked for something that we do not support, and returns cudaErrorNotSupported. */
cudaError_t runtime_refuse(const char *format, ...) PRINTF_LIKE(1, 2);
/* The same for a feature, such as "sparse arrays", of the call in progress. */
cudaError_t refuse_feature(const char *feature);

/* The register of valid handles, so that a stale or wild one is an error and not a crash. */
typedef enum HandleKind {
    HANDLE_CONTEXT,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_MODULE,
    HANDLE_FUNCTION,
    HANDLE_SYMBOL,
    HANDLE_POOL,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_GRAPH_EXEC,
    HANDLE_ARRAY,
    HANDLE_MIPMAP,
    HANDLE_TEXTURE,
    HANDLE_LINK,
    HANDLE_PIECE,
    HANDLE_KIND_COUNT
} HandleKind;

/* A NULL object takes the handle back. */
void handle_set(HandleKind kind, const void *handle, void *object);
void *handle_get(HandleKind kind, const void *handle);
/* A zeroed object that is its own handle, and its end. */
void *handle_new(HandleKind kind, size_t size);
void handle_delete(HandleKind kind, void *object);
