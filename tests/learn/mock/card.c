/* Stands in for the driver and for NVML: a card that the table lacks, whose clock runs by simple rules.
 * MOCK_CARD=unmetered gives it no power sensor, and MOCK_CARD=failing breaks its atomics. */
#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "measure/shapes.h"

enum { SMS = 46, L2_BYTES = 36 << 20, DRAM_GBS = 400, L2_GBS = 2000, FP32_LANES = 100, EVENTS = 8 };

static const double GHZ = 1.5, START_NS = 1000;

static double now_ns, events[EVENTS];
static bool is_workload;
static atomic_uint load_mw = 30000;

static bool is_mode(const char *mode)
{
    return getenv("MOCK_CARD") && strcmp(getenv("MOCK_CARD"), mode) == 0;
}

static double round_ns(const char *kernel, double threads, double count)
{
    if (strcmp(kernel, "spin") == 0)
        return 1024 / GHZ;
    if (strcmp(kernel, "read_memory") == 0)
        return count * ITEM_BYTES / (count * ITEM_BYTES > L2_BYTES ? DRAM_GBS : L2_GBS);
    if (strcmp(kernel, "fp32_rate") == 0)
        return threads * STEPS * CHAINS / (SMS * FP32_LANES * GHZ);
    return STEPS * (20 + threads / 16) / GHZ;
}

/* A function's handle is its name. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    *hfunc = (CUfunction)name;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    const char *kernel = (const char *)f;
    const double threads = (double)gridDimX * gridDimY * blockDimX * blockDimY;
    if (is_mode("failing") && strstr(kernel, "atomics"))
        return CUDA_ERROR_LAUNCH_FAILED;
    if (is_workload)
        load_mw = 1000 * blockDimX;
    now_ns += START_NS + (is_workload ? threads
                                      : round_ns(kernel, threads, *(const uint32_t *)kernelParams[2]) *
                                            *(const uint32_t *)kernelParams[3]);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    is_workload = strstr(image, ".entry prepare(");
    return strstr(image, "\n.version 7.0\n") ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

/* The rig's two come first, and the meter's then take turns in the other places. */
CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    static unsigned timed, untimed;
    *phEvent = (CUevent)&events[Flags & CU_EVENT_DISABLE_TIMING ? 2 + untimed++ % (EVENTS - 2) : timed++ % 2];
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    *(double *)hEvent = now_ns += 500;
    return CUDA_SUCCESS;
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, const double *start, const double *end)
{
    *milliseconds = (float)((*end - *start) / 1e6);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) = 8, ATTRIBUTE(COMPUTE_CAPABILITY_MINOR) = 9,
        ATTRIBUTE(MULTIPROCESSOR_COUNT) = SMS,   ATTRIBUTE(CLOCK_RATE) = 2475000,
        ATTRIBUTE(MEMORY_CLOCK_RATE) = 10501000, ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 192,
        ATTRIBUTE(L2_CACHE_SIZE) = L2_BYTES,     ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = 1536,
    };
    *pi = values[attrib];
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "NVIDIA GeForce RTX 4070");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    *bytes = (size_t)12 << 30;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED" : NULL;
    return CUDA_SUCCESS;
}

int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts)
{
    return 3; /* not supported */
}

/* Each reading differs from the last, as a real sensor's do. */
int nvmlDeviceGetFieldValues(void *device, int count, unsigned *value)
{
    enum { MILLIWATTS = 8 }; /* words into an nvmlFieldValue_t */
    static unsigned readings;
    value[MILLIWATTS] = load_mw + readings++ % 2;
    return is_mode("unmetered");
}

static CUresult succeed(void)
{
    return CUDA_SUCCESS;
}

#define SUCCEEDS_AS(name) extern __typeof__(succeed) mock_##name __asm__(#name) __attribute__((alias("succeed")));
#define SUCCEEDS(name) SUCCEEDS_AS(name) /* after cuda.h has chosen the version */

/* clang-format off */
SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDeviceGetPCIBusId)
SUCCEEDS(cuDevicePrimaryCtxRelease) SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuEventDestroy)
SUCCEEDS(cuEventSynchronize) SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphExecDestroy) SUCCEEDS(cuGraphInstantiateWithFlags)
SUCCEEDS(cuGraphLaunch) SUCCEEDS(cuInit) SUCCEEDS(cuMemAlloc) SUCCEEDS(cuMemAllocHost) SUCCEEDS(cuMemFree)
SUCCEEDS(cuMemFreeHost) SUCCEEDS(cuMemcpyDtoD) SUCCEEDS(cuMemcpyDtoHAsync) SUCCEEDS(cuMemcpyHtoDAsync)
SUCCEEDS(cuStreamBeginCapture) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamEndCapture) SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuTexObjectCreate) SUCCEEDS(nvmlInit_v2) SUCCEEDS(nvmlDeviceGetHandleByPciBusId_v2)
    /* clang-format on */
