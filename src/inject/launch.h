/* A kernel launch, whichever call asked for it. */
#pragma once

#include "base/vec.h"
#include "inject/api.h"
#include "ptx/ir.h"

typedef struct LaunchShape {
    Dim3 grid, block;
    uint32_t dynamic_shared_bytes;
} LaunchShape;

typedef struct Launch {
    CUfunction *function; /* within the call's parameters, where a stand-in replaces it; may be a CUkernel */
    LaunchShape shape;
    CUstream stream;
    void **parameters, **extra;
    bool cooperative;
    bool starts_early;                /* it may overlap the kernel before it in its stream */
    const CUlaunchAttribute *cluster; /* or NULL */
} Launch;

Launch launch_of_plain(const CUpti_CallbackData *call);
Launch launch_of_cooperative(const CUpti_CallbackData *call);
Launch launch_of_extended(const CUpti_CallbackData *call);
/* Its `function` is NULL. */
Launch launch_of_node(const CUDA_KERNEL_NODE_PARAMS *node);

/* Launches another function with the same shape and parameters. */
CUresult launch_again(const Launch *launch, CUfunction function, CUstream stream);

/* The bytes of a parameter. NULL if the call lacks them. */
const void *launch_parameter(const Launch *launch, const PtxFunction *kernel, uint32_t position);

typedef VEC(uint64_t) Words;

/* The aligned words of all parameters that are large enough to be pointers. The caller frees them. */
Words launch_parameter_words(const Launch *launch, const PtxFunction *kernel);
