#include "ptx/source.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"

/* Goes by the path alone, so that a profile reads the same on any machine. */
bool ptx_is_system_file(const char *path)
{
    static const char *const folders[] = {
        "/usr/include/*",
        "*/include/c++/*",
        "*/lib/clang/*/include/*",
        "*/lib/gcc/*/include/*",
        /* As nvcc names its own folder, and as toolkits are laid out. */
        "*/bin/../include/*",
        "*/bin/..//include/*",
        "*/targets/*-linux/include/*",
        "*/nvidia/cu*/include/*",
        "/usr/local/cuda/include/*",
        "/usr/local/cuda-[0-9]*/include/*",
        "/opt/cuda/include/*",
        /* The toolkit's libraries, wherever they are. */
        "*/include/cccl/*",
        "*/include/crt/*",
        "*/include/cub/*",
        "*/include/thrust/*",
        "*/include/cuda/std/*",
        "*/include/cuda/__*",
        "*/cub/cub/*",
        "*/thrust/thrust/*",
        "*cooperative_groups/details/*",
        "*/include/nvtx3/*",
        /* What Python's compilers inline into a kernel. */
        "*-packages/triton/*",
        "*-packages/numba/*",
        "*-packages/numba_cuda/*",
        "*-packages/cupy/_core/include/*",
        "*-packages/torch/_inductor/runtime/*",
        "*-packages/torch/include/*",
    };
    static const char *const names[] = {
        "sm_[0-9][0-9]_*.h",
        "sm_[0-9][0-9]_*.hpp",
        "cuda_fp[0-9]*.h",
        "cuda_fp[0-9]*.hpp",
        "cuda_bf16.h",
        "cuda_bf16.hpp",
        "device_atomic_functions.hpp",
        "vector_functions.hpp",
        "vector_types.h",
        "*_indirect_functions.h",
        "cuComplex.h",
        "cooperative_groups.h",
        "cuda_pipeline_helpers.h",
        "cuda_pipeline_primitives.h",
        "cuda_awbarrier*.h",
        "curand_kernel.h",
        "curand_normal.h",
        "curand_uniform.h",
        "curand_philox4x32_x.h",
        "__clang_cuda_*",
        "__nv_nvrtc_builtin_header.h",
    };
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (fnmatch(folders[i], path, 0) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fnmatch(names[i], basename(path), 0) == 0)
            return true;
    return false;
}

const PtxLocation *ptx_user_location(const PtxModule *module, const PtxInsn *insn)
{
    return insn->user_location == PTX_NONE ? NULL : &module->locations[insn->user_location];
}
