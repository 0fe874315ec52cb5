/* A stand-in for the CUDA driver and CUPTI, on top of the executor, so that the injected library is tested
 * without a GPU. It has one context, runs every launch at once, and is not thread-safe but for CUPTI's flush. */
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cudaProfiler.h>
#include <cupti.h>
#pragma GCC visibility pop

#include <stdbool.h>

#include "base/warp.h"

#define MOCK_CONTEXT ((CUcontext)0x10)
#define MOCK_HOLLOW_STREAM ((CUstream)0x18) /* its kernels are recorded, and do nothing */
enum {
    MOCK_KERNEL_NS = 1234,
    MOCK_SERIAL_KERNEL_NS = 1111,
    MOCK_COPY_NS = 567,
    MOCK_REGISTERS = 24,
    MOCK_DEFAULT_STREAM = 7
};

/* A call that CUPTI reports. */
typedef struct MockCall {
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    CUresult result;
} MockCall;

#define MOCK_BEGIN(name, symbol, ...)    \
    name##_params given = {__VA_ARGS__}; \
    MockCall call = mock_begin(CUPTI_DRIVER_TRACE_CBID_##name, &given, symbol)

MockCall mock_begin(CUpti_CallbackId id, const void *parameters, const char *symbol);
CUresult mock_end(MockCall *call, CUresult result);

/* Activity records. A kernel that has not `ended` never does. */
void mock_record_kernel(const MockCall *call, const char *symbol, Dim3 grid, Dim3 block, CUstream stream, bool ended);
void mock_record_upload(const MockCall *call, size_t bytes, CUstream stream);
void mock_record_migration(size_t bytes);
