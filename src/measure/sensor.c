#include "measure/sensor.h"

#include <dlfcn.h>
#include <math.h>
#include <stdint.h>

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

static struct {
    int (*init)(void);
    int (*find)(const char *bus, void **device);
    int (*fields)(void *device, int count, FieldValue *values);
} nvml;

bool sensor_open(Sensor *sensor, CUdevice handle, Error *error)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library || !(nvml.init = dlsym(library, "nvmlInit_v2")) ||
        !(nvml.find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2")) ||
        !(nvml.fields = dlsym(library, "nvmlDeviceGetFieldValues")))
        return error_set(error, "there is no NVML (libnvidia-ml.so.1)");
    char bus[32];
    if (!CUDA_OK(error, cuDeviceGetPCIBusId, bus, sizeof bus, handle))
        return false;
    if (nvml.init() != 0 || nvml.find(bus, &sensor->device) != 0)
        return error_set(error, "NVML does not know the GPU at %s", bus);
    return !isnan(sensor_watts(sensor)) || error_set(error, "this GPU does not report its power");
}

double sensor_watts(const Sensor *sensor)
{
    FieldValue value = {.field = FIELD_POWER_INSTANT};
    return nvml.fields(sensor->device, 1, &value) == 0 && value.status == 0 ? value.milliwatts / 1000.0 : NAN;
}
