#include "measure/rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

enum { OLDEST_SM = 75 /* that nvcc compiles for */, SINK_BYTES = 256, REPEATS = 3, MOST_ROUNDS = 1 << 24 };

/* Long enough to hide the grain of the timer, and in clocks so that it suits a GPU of any speed. */
static const double TRIAL_CLOCKS_PER_SM = 1e4;

/* PTX 7.0 has all that the kernels need but a hint, so drivers older than our toolkit can take them. */
static char *portable_ptx(const char *ptx, bool for_ampere)
{
    Text text = {0};
    char *lines = alloc_string(ptx);
    for (char *rest = lines; rest;) {
        const char *line = strsep(&rest, "\n");
        if (string_starts_with(line, ".version"))
            line = ".version 7.0";
        else if (for_ampere && string_starts_with(line, ".target"))
            line = ".target sm_80";
        else if (strstr(line, "used_bytes_mask") || (!for_ampere && strstr(line, ".m16n8k16.")))
            line = "";
        text_printf(&text, "%s\n", line);
    }
    free(lines);
    return text.bytes;
}

void rig_open(Rig *rig, const Device *device, int ordinal, const char *kernels, size_t data_bytes)
{
    *rig = (Rig){.device = device, .data_bytes = data_bytes};
    if (device && device->sm < OLDEST_SM) {
        rig->failed = !error_set(&rig->error, "this needs compute capability 7.5 or newer, and the %s has %u.%u",
                                 device->name, device->sm / 10, device->sm % 10);
        return;
    }
    rig->failed = !cuda_load(&rig->error);
    RIG_CALL(rig, cuInit, 0);
    RIG_CALL(rig, cuDeviceGet, &rig->handle, ordinal);
    RIG_CALL(rig, cuDevicePrimaryCtxRetain, &rig->context, rig->handle);
    RIG_CALL(rig, cuCtxSetCurrent, rig->context);
    char *ptx = portable_ptx(kernels, device && device->sm >= 80);
    RIG_CALL(rig, cuModuleLoadData, &rig->module, ptx);
    free(ptx);
    RIG_CALL(rig, cuStreamCreate, &rig->stream, CU_STREAM_NON_BLOCKING);
    RIG_CALL(rig, cuEventCreate, &rig->start, CU_EVENT_DEFAULT);
    RIG_CALL(rig, cuEventCreate, &rig->end, CU_EVENT_DEFAULT);
    RIG_CALL(rig, cuMemAlloc, &rig->data, rig->data_bytes);
    RIG_CALL(rig, cuMemAlloc, &rig->sink, SINK_BYTES);
}

void rig_close(Rig *rig)
{
    if (rig->context)
        cuda.cuDevicePrimaryCtxRelease(rig->handle);
}

CUfunction rig_function(Rig *rig, const char *kernel)
{
    CUfunction function = NULL;
    RIG_CALL(rig, cuModuleGetFunction, &function, rig->module, kernel);
    return function;
}

void rig_queue(Rig *rig, CUfunction function, const Trial *trial, uint32_t rounds)
{
    uint32_t count = trial->count;
    void *parameters[] = {&rig->data, &rig->sink, &count, &rounds};
    RIG_CALL(rig, cuLaunchKernel, function, trial->blocks, 1, 1, trial->threads, 1, 1, 0, rig->stream, parameters,
             NULL);
}

void rig_start(Rig *rig)
{
    RIG_CALL(rig, cuEventRecord, rig->start, rig->stream);
}

double rig_stop_ns(Rig *rig)
{
    float milliseconds = 0;
    RIG_CALL(rig, cuEventRecord, rig->end, rig->stream);
    RIG_CALL(rig, cuEventSynchronize, rig->end);
    RIG_CALL(rig, elapsed_ms, &milliseconds, rig->start, rig->end);
    return rig->failed ? 1 : 1e6 * milliseconds;
}

double rig_launch_ns(Rig *rig, const Trial *trial, uint32_t rounds)
{
    CUfunction function = rig_function(rig, trial->kernel);
    double shortest = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        rig_start(rig);
        rig_queue(rig, function, trial, rounds);
        shortest = fmin(shortest, rig_stop_ns(rig));
    }
    return shortest;
}

double rig_round_ns(Rig *rig, const Trial *trial)
{
    const double enough_ns = TRIAL_CLOCKS_PER_SM * rig->device->multiprocessors * 1000 / rig->device->boost_mhz;
    double before = rig_launch_ns(rig, trial, 1);
    for (uint32_t rounds = 1; !rig->failed && rounds < MOST_ROUNDS; rounds *= 2) {
        const double after = rig_launch_ns(rig, trial, 2 * rounds);
        if (after - before >= enough_ns)
            return (after - before) / rounds;
        before = after;
    }
    if (!rig->failed)
        rig->failed = !error_set(&rig->error, "the time of %s does not grow with its work", trial->kernel);
    return 1;
}
