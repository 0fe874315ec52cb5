/* The implementations of CUDA's functions. The gate has checked what each one's row says it needs.
 * Those of OWN rows take their types from CUDA's headers. The rest are in prototypes.h. */
#pragma once

#include <cuda.h>

#include "runtime/api/prototypes.h"

#define OWN(name, streams, needs) __typeof__(name) api_##name;
#define AS(name, streams, version, needs, function)
#define REFUSED(name, streams)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include "runtime/entry/driver.def"
#include "runtime/entry/runtime.def"
#pragma GCC diagnostic pop
#undef OWN
#undef AS
#undef REFUSED

/* Stores a result through a pointer that the program must give. */
#define ANSWER(pointer, value) ((pointer) ? (*(pointer) = (value), cudaSuccess) : cudaErrorInvalidValue)

/* False for an attribute that CUDA does not have. */
bool gpu_attribute(const Gpu *gpu, int attribute, int *value);
void gpu_name(char *name, size_t size);
cudaUUID_t gpu_uuid(const Gpu *gpu);
/* Waits for the work that may use the memory. `kinds` has a bit for each AllocationKind that the call may free. */
cudaError_t free_after_work(const void *pointer, unsigned kinds);
cudaError_t enable_peer(const Gpu *peer, unsigned flags);
cudaError_t disable_peer(const Gpu *peer);
/* The buffer, if any, in which a program asks for a compiler's errors. */
typedef struct JitLog {
    char *buffer;
    size_t size;
} JitLog;

/* Also answers the other options that are outputs. */
JitLog jit_log_open(unsigned count, const CUjit_option *options, void **values);
void jit_log_write(JitLog log, const char *message);
/* That they are all nodes of the graph. */
cudaError_t check_nodes(const Graph *graph, Node *const *nodes, size_t count);
/* With the numbers of CUfunction_attribute, which cudaFuncAttribute shares. */
cudaError_t function_attribute(Context *context, const void *handle, int attribute, int *value);
cudaError_t function_set_attribute(Context *context, const void *handle, int attribute, int value);
