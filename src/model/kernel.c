#include "model/kernel.h"

#include <stdlib.h>

#include "base/alloc.h"

struct ModelKernel {
    const PtxModule *module;
    const PtxFunction *function;
};

ModelKernel *model_kernel_open(const PtxModule *module, const PtxFunction *kernel)
{
    ModelKernel *self = alloc_zeroed(1, sizeof *self);
    *self = (ModelKernel){module, kernel};
    return self;
}

void model_kernel_close(ModelKernel *kernel)
{
    free(kernel);
}

const PtxModule *model_kernel_module(const ModelKernel *kernel)
{
    return kernel->module;
}
