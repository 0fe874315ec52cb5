#include "measure/driver.h"

#include <dlfcn.h>

#define SPELLING(name) #name
#define FIND(name) &&(cuda.name = (__typeof__(cuda.name))find(library, SPELLING(name), error))

CudaDriver cuda;

static void *find(void *library, const char *name, Error *error)
{
    void *function = dlsym(library, name);
    if (!function)
        error_set(error, "the NVIDIA driver lacks %s; measuring needs one for CUDA 11.4 or newer", name);
    return function;
}

bool cuda_load(Error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return error_set(error, "there is no NVIDIA driver (libcuda.so.1)");
    cuda.elapsed_ms = (__typeof__(cuda.elapsed_ms))find(library, "cuEventElapsedTime", error);
    return cuda.elapsed_ms MEASURE_FUNCTIONS(FIND);
}

bool cuda_ok(CUresult result, const char *call, Error *error)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    cuda.cuGetErrorName(result, &name);
    return error_set(error, "%s failed with %s", call, name ? name : "an unknown error");
}
