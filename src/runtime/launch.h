/* Kernel launches: their limits, their running and their record. */
#pragma once

#include "device/occupancy.h"
#include "runtime/module.h"
#include "runtime/task.h"

/* A launch as the program asks for it. */
typedef struct LaunchRequest {
    const void *function; /* a handle or a host stub */
    Dim3 grid, block;
    size_t dynamic_shared_bytes;
    bool cooperative;
    void **arguments; /* a pointer to each */
    void **extra;     /* or the driver API's list that names one packed buffer */
} LaunchRequest;

static inline Dim3 dim3_of(dim3 size)
{
    return (Dim3){size.x, size.y, size.z};
}

/* Checks a request against the GPU's limits, and copies its arguments. */
cudaError_t launch_plan(const LaunchRequest *request, Context *context, Task *task);
/* Applies the attributes of an extended launch. Hints have no effect. */
cudaError_t launch_apply_attributes(LaunchRequest *request, const cudaLaunchAttribute *attributes, unsigned count);
cudaError_t launch_submit(const LaunchRequest *request, cudaStream_t handle);
/* As task_run. */
Moment launch_run(const Task *task, const Job *job, Moment earliest);

/* The largest block that a function's registers and bounds allow. */
uint32_t function_max_threads(const Function *function);
uint32_t function_max_dynamic_shared(const Function *function, const Kernel *kernel);
Occupancy function_occupancy(const Function *function, uint32_t threads, uint32_t dynamic_shared_bytes);
