/* A GPU with some kernels loaded, and ways to time them.
 * The first failure is kept, and after it every call does nothing and gives a time of 1. */
#pragma once

#include "device/device.h"
#include "measure/driver.h"

typedef struct Rig {
    const Device *device;
    CUdevice handle;
    CUcontext context;
    CUmodule module;
    CUstream stream;
    CUevent start, end;
    CUdeviceptr data, sink;
    CUtexObject texture; /* for the owner to make, if its kernels need one */
    size_t data_bytes;
    bool failed;
    Error error;
} Rig;

/* A launch of one of kernels.cu. */
typedef struct Trial {
    const char *kernel;
    uint32_t blocks, threads, count;
} Trial;

#define RIG_CALL(rig, name, ...) (void)((rig)->failed = (rig)->failed || !CUDA_OK(&(rig)->error, name, __VA_ARGS__))

/* `kernels` is PTX. The device may be NULL if nothing is timed. Close the rig even after a failure. */
void rig_open(Rig *rig, const Device *device, int ordinal, const char *kernels, size_t data_bytes);
void rig_close(Rig *rig);

CUfunction rig_function(Rig *rig, const char *kernel);
void rig_queue(Rig *rig, CUfunction function, const Trial *trial, uint32_t rounds);
/* The GPU's time for what is queued between these two. */
void rig_start(Rig *rig);
double rig_stop_ns(Rig *rig);
/* The shortest of a few launches. */
double rig_launch_ns(Rig *rig, const Trial *trial, uint32_t rounds);
/* What one more round adds to a launch, which leaves the fixed costs out. */
double rig_round_ns(Rig *rig, const Trial *trial);
