#include "timeline/library.h"

/* The first row that is part of a name decides. Small helpers come before the families that they are named after. */
static const struct {
    const char *part;
    RunBound bound;
} FAMILIES[] = {
    {"ncclDevKernel", RUN_TRANSFERS},
    {"ncclKernel", RUN_TRANSFERS},

    {"splitKreduce", RUN_MEMORY},
    {"gemv2", RUN_MEMORY},
    {"gemvx", RUN_MEMORY},
    {"nchwToNhwc", RUN_MEMORY},
    {"nhwcToNchw", RUN_MEMORY},
    {"cudnn::bn_", RUN_MEMORY},
    {"flash_bwd_convert", RUN_MEMORY},
    {"flash_bwd_dot_do_o", RUN_MEMORY},
    {"flash_fwd_splitkv", RUN_MEMORY},

    {"nvjet_", RUN_COMPUTE},
    {"_xmma_", RUN_COMPUTE},
    {"cutlass", RUN_COMPUTE},
    {"volta_", RUN_COMPUTE},
    {"turing_", RUN_COMPUTE},
    {"ampere_", RUN_COMPUTE},
    {"implicit_convolve", RUN_COMPUTE},
    {"flash_fwd_kernel", RUN_COMPUTE},
    {"flash_bwd_", RUN_COMPUTE},
    {"fmha_", RUN_COMPUTE},
    {"cudnn_generated_", RUN_COMPUTE},
    {"triton_tem_", RUN_COMPUTE},

    {"at::native::", RUN_MEMORY},
    {"triton_poi_", RUN_MEMORY},
    {"triton_red_", RUN_MEMORY},
    {"triton_per_", RUN_MEMORY},
    {"cupy_", RUN_MEMORY},
};

RunBound library_kernel_bound(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        if (strstr(name, FAMILIES[i].part))
            return FAMILIES[i].bound;
    return RUN_KERNELS;
}
