/* What a kernel's PTX costs as machine code, whatever the launch and the GPU. Open it once per kernel and keep it. */
#pragma once

#include "ptx/ir.h"

typedef struct ModelKernel ModelKernel;

/* The module must outlive it. It never changes, so threads may share it. */
ModelKernel *model_kernel_open(const PtxModule *module, const PtxFunction *kernel);
/* Takes NULL. */
void model_kernel_close(ModelKernel *kernel);
const PtxModule *model_kernel_module(const ModelKernel *kernel);
