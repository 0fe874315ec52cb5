#include "inject/api.h"

#include <dlfcn.h>

#include "toolchain/cupti.h"

#define SPELLING(name) #name
#define FIND(name) &&(api.name = (__typeof__(api.name))find(library, SPELLING(name), error))

Api api;

static void *find(void *library, const char *name, Error *error)
{
    void *function = dlsym(library, name);
    if (!function)
        error_set(error, "the gpu engine needs %s, and so a driver and CUPTI of CUDA 12 or newer", name);
    return function;
}

bool api_load(Error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return error_set(error, "cannot load the CUDA driver: %s", dlerror());
    int version = 0;
    if (!(true DRIVER_FUNCTIONS(FIND)) || !driver_ok(api.cuDriverGetVersion(&version), "asking for its version", error))
        return false;
    api.cuKernelGetLibrary = (__typeof__(api.cuKernelGetLibrary))dlsym(library, "cuKernelGetLibrary");
    api.cuFuncGetName = (__typeof__(api.cuFuncGetName))dlsym(library, "cuFuncGetName");
    library = locate_cupti(version / 1000, error);
    return library CUPTI_FUNCTIONS(FIND);
}

bool driver_ok(CUresult result, const char *doing, Error *error)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    api.cuGetErrorName(result, &name);
    return error_set(error, "%s failed with %s", doing, name ? name : "an unknown error");
}

bool cupti_ok(CUptiResult result, const char *doing, Error *error)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *name = NULL;
    api.cuptiGetResultString(result, &name);
    return error_set(error, "%s failed with %s", doing, name ? name : "an unknown error");
}

uint32_t function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    int value = 0;
    return api.cuFuncGetAttribute(&value, attribute, function) == CUDA_SUCCESS ? (uint32_t)value : 0;
}
