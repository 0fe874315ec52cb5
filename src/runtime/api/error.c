#include "runtime/api/api.h"
#include "runtime/recording.h"

typedef struct Code {
    int value;
    const char *runtime_name, *driver_name, *description; /* each may be NULL */
} Code;

static const Code CODES[] = {
#define CODE(value, runtime_name, driver_name, description) {value, runtime_name, driver_name, description},
#include "runtime/api/codes.def"
#undef CODE
};

static const char UNKNOWN_CODE[] = "unrecognized error code";

static Code code_of(int value)
{
    for (size_t i = 0; i < COUNT_OF(CODES); i++)
        if (CODES[i].value == value)
            return CODES[i];
    return (Code){0};
}

const char *api_cudaGetErrorName(cudaError_t error)
{
    const char *name = code_of((int)error).runtime_name;
    return name ? name : UNKNOWN_CODE;
}

const char *api_cudaGetErrorString(cudaError_t error)
{
    const char *description = code_of((int)error).description;
    return description ? description : api_cudaGetErrorName(error);
}

CUresult api_cuGetErrorName(CUresult error, const char **name)
{
    if (!name)
        return CUDA_ERROR_INVALID_VALUE;
    *name = code_of((int)error).driver_name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuGetErrorString(CUresult error, const char **description)
{
    const CUresult result = api_cuGetErrorName(error, description);
    if (!result && code_of((int)error).description)
        *description = code_of((int)error).description;
    return result;
}

cudaError_t api_cudaPeekAtLastError(void)
{
    return caller.last_error;
}

cudaError_t api_cudaGetLastError(void)
{
    const cudaError_t error = caller.last_error;
    caller.last_error = cudaSuccess;
    return error;
}

cudaError_t api_refused(void)
{
    return runtime_refuse(
        "The program called %s, which the cpu engine does not support. Run it on a GPU, with --engine gpu.",
        caller.call.entry->name);
}

cudaError_t api_profiler_start(void)
{
    recording_start();
    return cudaSuccess;
}

cudaError_t api_profiler_stop(void)
{
    recording_stop();
    return cudaSuccess;
}

/* For hints about caches, which change no result. */
cudaError_t api_no_effect(void)
{
    return cudaSuccess;
}
