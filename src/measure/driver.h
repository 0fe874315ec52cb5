/* The functions of the CUDA driver that measurements call. It is found at run time. */
#pragma once

#include <cuda.h>

#include "base/error.h"

/* cuda.h turns some of these names into those of their newest versions, here and wherever they are used. */
#define MEASURE_FUNCTIONS(F)       \
    F(cuCtxSetCurrent)             \
    F(cuCtxSynchronize)            \
    F(cuDeviceGet)                 \
    F(cuDeviceGetPCIBusId)         \
    F(cuDevicePrimaryCtxRelease)   \
    F(cuDevicePrimaryCtxRetain)    \
    F(cuEventCreate)               \
    F(cuEventDestroy)              \
    F(cuEventRecord)               \
    F(cuEventSynchronize)          \
    F(cuGetErrorName)              \
    F(cuGraphDestroy)              \
    F(cuGraphExecDestroy)          \
    F(cuGraphInstantiateWithFlags) \
    F(cuGraphLaunch)               \
    F(cuInit)                      \
    F(cuLaunchKernel)              \
    F(cuMemAlloc)                  \
    F(cuMemAllocHost)              \
    F(cuMemFree)                   \
    F(cuMemFreeHost)               \
    F(cuMemcpyDtoD)                \
    F(cuMemcpyDtoHAsync)           \
    F(cuMemcpyHtoDAsync)           \
    F(cuModuleGetFunction)         \
    F(cuModuleLoadData)            \
    F(cuStreamBeginCapture)        \
    F(cuStreamCreate)              \
    F(cuStreamEndCapture)          \
    F(cuStreamSynchronize)         \
    F(cuTexObjectCreate)

typedef struct CudaDriver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define FUNCTION(name) __typeof__(name) *name;
    MEASURE_FUNCTIONS(FUNCTION)
#undef FUNCTION
    CUresult (*elapsed_ms)(float *milliseconds, CUevent start, CUevent end); /* the version that all drivers have */
} CudaDriver;

extern CudaDriver cuda;

bool cuda_load(Error *error);
bool cuda_ok(CUresult result, const char *call, Error *error);

/* Whether a call of the driver succeeds. If not, the error names it. */
#define CUDA_OK(error, name, ...) cuda_ok(cuda.name(__VA_ARGS__), #name, (error))
