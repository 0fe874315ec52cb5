#include "measure/sensor.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

/* How old a load must be for a new reading to hold nothing else. docs/devices.md has the sensor's response. */
enum { INSTANT_SETTLE_MS = 70, AVERAGE_SETTLE_MS = 1100, POLL_MS = 2, STEADY_MS = 1200 };

/* NVML comes with the driver, but its header is a package of its own, so these repeat nvml.h. 0 is success. */
enum { FIELD_POWER_INSTANT = 186 };

typedef struct FieldValue {
    unsigned field, scope;
    long long timestamp_us, latency_us;
    int type, status;
    union {
        unsigned milliwatts;
        uint64_t widest;
    };
} FieldValue;

struct Sensor {
    int (*fields)(void *device, int count, FieldValue *values); /* NULL where only the average is to be had */
    int (*average)(void *device, unsigned *milliwatts);
    void *device;
    pthread_t watcher;
    atomic_bool closing;
    atomic_uint milliwatts;
    atomic_uint_fast64_t changed_ns; /* stored after the milliwatts */
};

static bool read_milliwatts(const Sensor *sensor, unsigned *milliwatts)
{
    if (!sensor->fields)
        return sensor->average(sensor->device, milliwatts) == 0;
    FieldValue value = {.field = FIELD_POWER_INSTANT};
    const bool ok = sensor->fields(sensor->device, 1, &value) == 0 && value.status == 0;
    *milliwatts = value.milliwatts;
    return ok;
}

static void *watch(void *self)
{
    Sensor *sensor = self;
    while (!sensor->closing) {
        const uint64_t asked_ns = clock_now_ns();
        unsigned milliwatts;
        if (read_milliwatts(sensor, &milliwatts) && milliwatts != sensor->milliwatts) {
            sensor->milliwatts = milliwatts;
            sensor->changed_ns = asked_ns;
        }
        usleep(1000 * POLL_MS);
    }
    return NULL;
}

static bool connect_to(Sensor *sensor, CUdevice handle, Error *error)
{
    int (*init)(void) = NULL, (*find)(const char *bus, void **device) = NULL;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library || !(init = dlsym(library, "nvmlInit_v2")) ||
        !(find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2")) ||
        !(sensor->average = dlsym(library, "nvmlDeviceGetPowerUsage")))
        return error_set(error, "there is no NVML (libnvidia-ml.so.1)");
    char bus[32];
    if (!CUDA_OK(error, cuDeviceGetPCIBusId, bus, sizeof bus, handle))
        return false;
    if (init() != 0 || find(bus, &sensor->device) != 0)
        return error_set(error, "NVML does not know the GPU at %s", bus);
    unsigned milliwatts = 0;
    sensor->fields = dlsym(library, "nvmlDeviceGetFieldValues");
    if (!read_milliwatts(sensor, &milliwatts))
        sensor->fields = NULL;
    if (!read_milliwatts(sensor, &milliwatts) || !milliwatts)
        return error_set(error, "this GPU does not report its power");
    sensor->milliwatts = milliwatts;
    return pthread_create(&sensor->watcher, NULL, watch, sensor) == 0 || error_set(error, "cannot start a thread");
}

Sensor *sensor_open(CUdevice handle, Error *error)
{
    Sensor *sensor = alloc_zeroed(1, sizeof *sensor);
    if (connect_to(sensor, handle, error))
        return sensor;
    free(sensor);
    return NULL;
}

void sensor_close(Sensor *sensor)
{
    if (!sensor)
        return;
    sensor->closing = true;
    pthread_join(sensor->watcher, NULL);
    free(sensor);
}

double sensor_watts_since(Sensor *sensor, uint64_t since_ns)
{
    const uint64_t settled_ns = since_ns + UINT64_C(1000000) * (sensor->fields ? INSTANT_SETTLE_MS : AVERAGE_SETTLE_MS);
    /* A new reading that equals the last cannot be seen. */
    const bool is_steady = clock_now_ns() > settled_ns + UINT64_C(1000000) * STEADY_MS;
    return sensor->changed_ns > settled_ns || is_steady ? sensor->milliwatts / 1000.0 : NAN;
}
