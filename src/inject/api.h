/* The functions of the CUDA driver and of CUPTI that we call. Both libraries are found at run time. */
#pragma once

#include <cuda.h>
#include <cupti.h>

#include "base/error.h"

/* cuda.h turns some of these names into those of their newest versions, here and wherever they are used. */
#define DRIVER_FUNCTIONS(F)                        \
    F(cuCtxGetDevice)                              \
    F(cuCtxGetLimit)                               \
    F(cuCtxSetCurrent)                             \
    F(cuCtxSetLimit)                               \
    F(cuCtxSynchronize)                            \
    F(cuDeviceGetAttribute)                        \
    F(cuDeviceGetName)                             \
    F(cuDriverGetVersion)                          \
    F(cuFuncGetAttribute)                          \
    F(cuFuncGetModule)                             \
    F(cuFuncSetAttribute)                          \
    F(cuGetErrorName)                              \
    F(cuGraphChildGraphNodeGetGraph)               \
    F(cuGraphGetNodes)                             \
    F(cuGraphKernelNodeGetAttribute)               \
    F(cuGraphKernelNodeGetParams)                  \
    F(cuGraphNodeGetType)                          \
    F(cuKernelGetFunction)                         \
    F(cuLaunchKernelEx)                            \
    F(cuLinkAddData)                               \
    F(cuLinkComplete)                              \
    F(cuLinkCreate)                                \
    F(cuLinkDestroy)                               \
    F(cuLibraryGetKernel)                          \
    F(cuMemAlloc)                                  \
    F(cuMemAllocFromPoolAsync)                     \
    F(cuMemFree)                                   \
    F(cuMemFreeAsync)                              \
    F(cuMemGetAddressRange)                        \
    F(cuMemGetInfo)                                \
    F(cuMemPoolCreate)                             \
    F(cuMemPoolSetAttribute)                       \
    F(cuMemPoolTrimTo)                             \
    F(cuMemcpyAsync)                               \
    F(cuMemcpyDtoHAsync)                           \
    F(cuMemcpyHtoDAsync)                           \
    F(cuMemsetD32Async)                            \
    F(cuModuleGetFunction)                         \
    F(cuModuleGetGlobal)                           \
    F(cuModuleLoadDataEx)                          \
    F(cuModuleUnload)                              \
    F(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
    F(cuPointerGetAttribute)                       \
    F(cuStreamCreate)                              \
    F(cuStreamGetCtx)                              \
    F(cuStreamIsCapturing)                         \
    F(cuStreamQuery)                               \
    F(cuStreamSynchronize)

#define CUPTI_FUNCTIONS(F)                        \
    F(cuptiActivityConfigureUnifiedMemoryCounter) \
    F(cuptiActivityDisable)                       \
    F(cuptiActivityEnable)                        \
    F(cuptiActivityFlushAll)                      \
    F(cuptiActivityGetNextRecord)                 \
    F(cuptiActivityRegisterCallbacks)             \
    F(cuptiActivityRegisterTimestampCallback)     \
    F(cuptiActivitySetAttribute)                  \
    F(cuptiEnableCallback)                        \
    F(cuptiGetCallbackName)                       \
    F(cuptiGetResultString)                       \
    F(cuptiGetStreamIdEx)                         \
    F(cuptiGetVersion)                            \
    F(cuptiSubscribe)

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define API_FIELD(name) __typeof__(name) *name;

typedef struct Api {
    DRIVER_FUNCTIONS(API_FIELD)
    CUPTI_FUNCTIONS(API_FIELD)
    CUresult (*cuKernelGetLibrary)(CUlibrary *library, CUkernel kernel); /* NULL before CUDA 12.5 */
    CUresult (*cuFuncGetName)(const char **name, CUfunction function);   /* NULL before CUDA 12.3 */
} Api;

extern Api api;

bool api_load(Error *error);

/* Whether a call succeeded. If not, the error reads "`doing` failed with CUDA_ERROR_...". */
bool driver_ok(CUresult result, const char *doing, Error *error);
bool cupti_ok(CUptiResult result, const char *doing, Error *error);

/* 0 if the driver does not know it. */
uint32_t function_attribute(CUfunction function, CUfunction_attribute attribute);
