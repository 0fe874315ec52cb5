/* Measures the power of an unmodified program's kernels; record.py loads it through CUDA_INJECTION64_PATH.
 * At the first launch of each kernel and shape in the readings POWER_WANTED, it saves device memory, repeats the launch
 * under the meter, and restores the memory. Rows go to POWER_OUT, and the program is ended after the last. */
#include "measure/meter.h"

#include <cupti.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "train/readings.h"

typedef struct Allocation {
    CUdeviceptr address, saved;
    size_t bytes;
} Allocation;

static VEC(Allocation) allocations;
static Readings wanted;
static Error error;
static _Thread_local bool is_ours; /* the call that CUPTI reports */

static void must(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "power meter: %s\n", error.message);
    _exit(1);
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    must(value || error_set(&error, "%s is not set", name));
    return value;
}

/* Programs start up side by side, and then have the GPU one at a time. A byte in POWER_TURN says that this one waits.
 */
static void wait_for_turn(void)
{
    const int turn = open(setting("POWER_TURN"), O_WRONLY | O_APPEND);
    must((write(turn, ".", 1) == 1 && flock(turn, LOCK_EX) == 0) || error_set(&error, "cannot lock POWER_TURN"));
}

static CUresult launch_again(void *context)
{
    const cuLaunchKernel_params *p = context;
    return cuda.cuLaunchKernel(p->f, p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX, p->blockDimY, p->blockDimZ,
                               p->sharedMemBytes, p->hStream, p->kernelParams, p->extra);
}

static void measure(cuLaunchKernel_params launch, Reading *reading)
{
    static Sensor *sensor;
    CUdevice device;
    must(sensor || (CUDA_OK(&error, cuDeviceGet, &device, 0) && (sensor = sensor_open(device, &error))));
    must(CUDA_OK(&error, cuCtxSynchronize));
    VEC_EACH (each, allocations)
        must(CUDA_OK(&error, cuMemAlloc, &each->saved, each->bytes) &&
             CUDA_OK(&error, cuMemcpyDtoD, each->saved, each->address, each->bytes));
    const Load load = {launch_again, &launch, launch.hStream, reading->time_ns};
    Draw draw;
    must(CUDA_OK(&error, cuCtxSynchronize) &&
         meter_load(sensor, &load, (unsigned)strtoul(setting("POWER_READINGS"), NULL, 10), &draw, &error));
    VEC_EACH (each, allocations)
        must(CUDA_OK(&error, cuMemcpyDtoD, each->address, each->saved, each->bytes) &&
             CUDA_OK(&error, cuCtxSynchronize) && CUDA_OK(&error, cuMemFree, each->saved));
    reading->power_w = draw.watts;
    reading->period_ns = draw.period_ns;
}

static void append_row(const Reading *reading)
{
    Text row = {0};
    reading_print(reading, &row);
    const int out = open(setting("POWER_OUT"), O_WRONLY | O_APPEND);
    must(file_write_all(out, row.bytes, row.length) || error_set(&error, "cannot write POWER_OUT"));
    close(out);
    text_free(&row);
}

static void before_launch(const char *symbol, const cuLaunchKernel_params *launch)
{
    static bool has_turn;
    if (!has_turn) {
        must(cuda_load(&error) && CUDA_OK(&error, cuCtxSynchronize));
        wait_for_turn();
        has_turn = true;
    }
    const Dim3 grid = {launch->gridDimX, launch->gridDimY, launch->gridDimZ};
    const Dim3 block = {launch->blockDimX, launch->blockDimY, launch->blockDimZ};
    for (size_t i = 0; i < wanted.count; i++) {
        if (!reading_is_of(&wanted.items[i], symbol, grid, block))
            continue;
        measure(*launch, &wanted.items[i]);
        append_row(&wanted.items[i]);
        VEC_REMOVE(wanted, i);
        break;
    }
    if (!wanted.count)
        _exit(0);
}

static void forget(CUdeviceptr address)
{
    for (size_t i = 0; i < allocations.count; i++)
        if (allocations.items[i].address == address)
            VEC_REMOVE(allocations, i);
}

static void after_call(CUpti_CallbackId id, const void *parameters)
{
    const cuMemAlloc_v2_params *plain = parameters;
    const cuMemAllocPitch_v2_params *pitched = parameters;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2 || id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged)
        VEC_PUSH(allocations, (Allocation){.address = *plain->dptr, .bytes = plain->bytesize});
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2)
        VEC_PUSH(allocations, (Allocation){.address = *pitched->dptr, .bytes = *pitched->pPitch * pitched->Height});
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2)
        forget(((const cuMemFree_v2_params *)parameters)->dptr);
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    (void)domain;
    const CUpti_CallbackData *call = data;
    if (is_ours)
        return;
    is_ours = true;
    if (call->callbackSite == CUPTI_API_EXIT && *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS)
        after_call(id, call->functionParams);
    else if (call->callbackSite == CUPTI_API_ENTER && id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)
        before_launch(call->symbolName, call->functionParams);
    is_ours = false;
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    static const CUpti_CallbackId calls[] = {
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
        CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged, CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2,
        CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2};
    must(readings_load(setting("POWER_WANTED"), &wanted, &error));
    void *cupti = dlopen("libcupti.so.13", RTLD_NOW);
    must(cupti || error_set(&error, "put the folder of libcupti.so.13 in LD_LIBRARY_PATH"));
    __typeof__(&cuptiSubscribe) subscribe = dlsym(cupti, "cuptiSubscribe");
    __typeof__(&cuptiEnableCallback) enable = dlsym(cupti, "cuptiEnableCallback");
    CUpti_SubscriberHandle subscriber;
    must(subscribe(&subscriber, on_call, NULL) == CUPTI_SUCCESS || error_set(&error, "another profiler holds CUPTI"));
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, calls[i]);
    return 1;
}
