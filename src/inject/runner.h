/* A twin that is loaded on the GPU. Everything here happens between quiet_begin and quiet_end. */
#pragma once

#include "inject/series.h"

typedef struct Runner {
    TwinOptions options;
    Twin *twin;
    CUmodule module;
    CUfunction function;
    CUdeviceptr buffer;
    LaunchShape shape;         /* of the launch that it was last prepared for */
    size_t former_stack_bytes; /* while the context's limit is raised; else 0 */
} Runner;

/* Makes the context's own streams, once. */
bool runner_open_streams(Context *context, Error *error);

/* The kernel's twin for such a launch, which is made on first use. */
Runner *runner_for(Kernel *kernel, TwinMode mode, const Launch *launch, Error *error);
/* The kernel's code is being unloaded. */
void runner_unload_all(Kernel *kernel);

/* Clears the counters, and gives the twin the kernel's variables and attributes. */
bool runner_prepare(Runner *runner, const Kernel *kernel, const Launch *launch, Error *error);
/* Undoes what runner_prepare did to the context. */
void runner_release(Runner *runner);

/* Waits for the twin. CUDA_ERROR_NOT_READY if it may be waiting for something else and our patience ran out. */
CUresult runner_wait(const Kernel *kernel, CUstream stream);
/* Ends a rehearsal that is still running, and waits for that. */
CUresult runner_cancel(const Runner *runner, const Kernel *kernel);

/* Logs the counts of the launch that has ended. */
bool runner_log_counts(const Runner *runner, const Kernel *kernel, Counted *counted, Error *error);
