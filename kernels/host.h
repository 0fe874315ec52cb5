/* What the library's entry points share: argument checks, launches, and what they know of the device. */
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>

#define TRY(call)                           \
    do {                                    \
        const cudaError_t failure = (call); \
        if (failure != cudaSuccess)         \
            return failure;                 \
    } while (0)

namespace lanewise
{

inline bool is_element_pointer(const void *pointer)
{
    return pointer && reinterpret_cast<uintptr_t>(pointer) % sizeof(float) == 0;
}

inline bool is_leading_dimension(int ld, int rows)
{
    return ld >= 1 && ld >= rows;
}

inline cudaError_t first_error(cudaError_t first, cudaError_t second)
{
    return first != cudaSuccess ? first : second;
}

/* A count too large for a grid gives an empty one, which launch() refuses. No GPU has the memory for so much work. */
inline dim3 grid_of(int64_t blocks)
{
    return blocks <= INT32_MAX ? unsigned(blocks) : 0;
}

cudaError_t launch_early(const void *kernel, dim3 blocks, dim3 threads, void **arguments, size_t shared_bytes,
                         cudaStream_t stream);

/* With START_EARLY a kernel may begin before the one ahead of it has ended, and must await_previous_kernel(). */
enum Start { START_IN_TURN, START_EARLY };

/* Unlike <<< >>>, gives this launch's own status and leaves an earlier error for the caller to find. */
template <Start START = START_IN_TURN, typename... Parameters, typename... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, size_t shared_bytes, cudaStream_t stream,
                   Arguments... arguments)
{
    return [&](Parameters... converted) {
        void *pointers[] = {&converted...};
        if (START == START_EARLY)
            return launch_early(reinterpret_cast<const void *>(kernel), blocks, threads, pointers, shared_bytes,
                                stream);
        return cudaLaunchKernel(kernel, blocks, threads, pointers, shared_bytes, stream);
    }(arguments...);
}

struct Device {
    int multiprocessors;
    int threads, shared_bytes; /* per multiprocessor */
};

cudaError_t current_device(Device *device);

/* Device memory for work queued on `stream`. Give it back with cudaFreeAsync(). */
cudaError_t borrow_workspace(void **memory, size_t bytes, cudaStream_t stream);

} // namespace lanewise
