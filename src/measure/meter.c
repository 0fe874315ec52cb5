#include "measure/meter.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"

/* Two batches are queued at a time, so that the GPU never waits for us and yet stops soon. */
static const double BATCH_NS = 1e6, SHORTEST_PERIOD_NS = 4000;

static bool run_batches(Sensor *sensor, const Load *load, unsigned readings, const CUevent ends[2], Draw *draw,
                        Error *error)
{
    const unsigned batch = (unsigned)ceil(BATCH_NS / fmax(load->launch_ns, SHORTEST_PERIOD_NS));
    const uint64_t begin_ns = clock_now_ns();
    uint64_t batches = 0, since_ns = begin_ns;
    double sum = 0;
    for (unsigned taken = 0; taken < readings; batches++) {
        for (unsigned i = 0; i < batch; i++)
            if (!cuda_ok(load->launch(load->context), "a launch", error))
                return false;
        if (!CUDA_OK(error, cuEventRecord, ends[batches % 2], load->stream) ||
            !CUDA_OK(error, cuEventSynchronize, ends[(batches + 1) % 2]))
            return false;
        const double watts = sensor_watts_since(sensor, since_ns);
        if (!isnan(watts)) {
            sum += watts;
            taken++;
            since_ns = clock_now_ns();
        }
    }
    if (!CUDA_OK(error, cuStreamSynchronize, load->stream))
        return false;
    *draw = (Draw){sum / readings, (double)(clock_now_ns() - begin_ns) / (double)(batches * batch)};
    return true;
}

bool meter_load(Sensor *sensor, const Load *load, unsigned readings, Draw *draw, Error *error)
{
    CUevent ends[2] = {0};
    const bool ok = CUDA_OK(error, cuEventCreate, &ends[0], CU_EVENT_DISABLE_TIMING) &&
                    CUDA_OK(error, cuEventCreate, &ends[1], CU_EVENT_DISABLE_TIMING) &&
                    run_batches(sensor, load, readings, ends, draw, error);
    for (int i = 0; i < 2 && ends[i]; i++)
        cuda.cuEventDestroy(ends[i]);
    return ok;
}

double meter_idle(Sensor *sensor)
{
    enum { COOLING_NS = 200000000, POLL_US = 5000 };
    const uint64_t since_ns = clock_now_ns() + COOLING_NS;
    while (isnan(sensor_watts_since(sensor, since_ns)))
        usleep(POLL_US);
    return sensor_watts_since(sensor, since_ns);
}
