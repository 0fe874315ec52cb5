#include "train/workload.h"

#include <math.h>

#include "device/ceilings.h"
#include "device/files.h"
#include "measure/meter.h"
#include "measure/rig.h"

enum { ITEM_BYTES = 16, TIMINGS = 3, HOLD_CLOCKS = 100000 };

extern const EmbeddedFile workload_kernels[];

typedef struct Launch {
    Rig *rig;
    Case of;
    CUfunction function;
} Launch;

static void open_rig(Rig *rig, const Device *device, int ordinal)
{
    rig_open(rig, device, ordinal, workload_kernels->begin, (size_t)3 * CASE_ARRAY_BYTES);
    const CUDA_RESOURCE_DESC floats = {.resType = CU_RESOURCE_TYPE_LINEAR,
                                       .res.linear = {rig->data, CU_AD_FORMAT_FLOAT, 1, CASE_ARRAY_BYTES}};
    RIG_CALL(rig, cuTexObjectCreate, &rig->texture, &floats, &(CUDA_TEXTURE_DESC){0}, NULL);
}

static bool close_rig(Rig *rig, Error *error)
{
    RIG_CALL(rig, cuStreamSynchronize, rig->stream);
    rig_close(rig);
    *error = rig->error;
    return !rig->failed;
}

static CUdeviceptr array_at(const Rig *rig, size_t position)
{
    return rig->data + position * CASE_ARRAY_BYTES;
}

static Launch launch_of(Rig *rig, Case of)
{
    return (Launch){rig, of, rig_function(rig, of.kernel)};
}

static CUresult queue(void *context)
{
    Launch *launch = context;
    const Dim3 grid = launch->of.grid, block = launch->of.block;
    CUdeviceptr a = array_at(launch->rig, 0), b = array_at(launch->rig, 1), out = array_at(launch->rig, 2);
    void *parameters[] = {&a, &b, &out, &launch->of.n, &launch->of.m, &launch->rig->texture};
    return cuda.cuLaunchKernel(launch->function, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0,
                               launch->rig->stream, parameters, NULL);
}

static void queue_once(Launch *launch)
{
    Rig *rig = launch->rig;
    rig->failed = rig->failed || !cuda_ok(queue(launch), launch->of.kernel, &rig->error);
}

/* Leaves the inputs in L2 as far as they fit, as the kernel or copy that made them would in a real program. */
static void prepare_inputs(Rig *rig, Case of)
{
    for (size_t i = 0; i < COUNT_OF(of.inputs); i++) {
        CUdeviceptr array = array_at(rig, i);
        uint32_t items = (uint32_t)(ROUND_UP(of.inputs[i].bytes, ITEM_BYTES) / ITEM_BYTES);
        void *parameters[] = {&array, &items, &of.inputs[i].content, &of.grain};
        if (items)
            RIG_CALL(rig, cuLaunchKernel, rig_function(rig, "prepare"), (items - 1) / FIXED_BLOCK + 1, 1, 1,
                     FIXED_BLOCK, 1, 1, 0, rig->stream, parameters, NULL);
    }
}

bool workload_launch(const Cases *cases, Error *error)
{
    Rig rig;
    open_rig(&rig, NULL, 0);
    VEC_EACH (of, *cases) {
        Launch launch = launch_of(&rig, *of);
        prepare_inputs(&rig, *of);
        queue_once(&launch);
    }
    return close_rig(&rig, error);
}

static Case one_thread(const char *kernel, int32_t n)
{
    return (Case){.kernel = kernel, .grid = {1, 1, 1}, .block = {1, 1, 1}, .n = n};
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The median time between two events around the launch. All three are queued before the GPU gets to the first. */
static double bracketed_ns(Launch *launch)
{
    Rig *rig = launch->rig;
    Launch hold = launch_of(rig, one_thread("hold", HOLD_CLOCKS));
    double times[TIMINGS];
    for (int i = 0; i < TIMINGS; i++) {
        prepare_inputs(rig, launch->of);
        queue_once(&hold);
        rig_start(rig);
        queue_once(launch);
        times[i] = rig_stop_ns(rig);
    }
    qsort(times, TIMINGS, sizeof *times, by_value);
    return times[TIMINGS / 2];
}

static Reading read_case(Launch *launch, double empty_kernel_ns, Sensor *sensor, unsigned power_readings)
{
    Rig *rig = launch->rig;
    Launch empty = launch_of(rig, one_thread("empty", 0));
    const double beyond_empty_ns = bracketed_ns(launch) - bracketed_ns(&empty);
    const Load load = {queue, launch, rig->stream, empty_kernel_ns + fmax(0, beyond_empty_ns)};
    Draw draw = {NAN, NAN};
    rig->failed = rig->failed || (sensor && !meter_load(sensor, &load, power_readings, &draw, &rig->error));
    return (Reading){.grid = launch->of.grid,
                     .block = launch->of.block,
                     .time_ns = load.launch_ns,
                     .power_w = draw.watts,
                     .period_ns = draw.period_ns};
}

bool workload_record(const Cases *cases, Recording *recording, Error *error)
{
    Ceilings ceilings;
    if (!ceilings_of(recording->device, &ceilings, error))
        return false;
    Rig rig;
    open_rig(&rig, recording->device, recording->ordinal);
    Sensor *sensor = recording->power_readings && !rig.failed ? sensor_open(rig.handle, &recording->no_power) : NULL;
    Launch wake = launch_of(&rig, one_thread("empty", 0));
    bracketed_ns(&wake);
    const double idle_w = sensor ? meter_idle(sensor) : NAN;
    for (size_t i = 0; i < cases->count && !rig.failed; i++) {
        recording->progress(i, cases->count);
        Launch launch = launch_of(&rig, cases->items[i]);
        Reading reading = read_case(&launch, ceilings.kernel_ns, sensor, recording->power_readings);
        if (rig.failed) {
            error_prefix(&rig.error, "running %s", launch.of.kernel);
            break;
        }
        reading.idle_w = idle_w;
        reading.symbol = alloc_string(launch.of.kernel);
        VEC_PUSH(recording->readings, reading);
    }
    sensor_close(sensor);
    return close_rig(&rig, error);
}
