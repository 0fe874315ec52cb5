// Each call that a test looks for has a comment on its line.
#include <cuda_runtime.h>

template <typename T> __global__ void fill(T *out)
{
    out[threadIdx.x] = 1;
}

namespace app
{
static inline __attribute__((always_inline)) void upload(void *device, const void *host)
{
    cudaMemcpy(device, host, 4, cudaMemcpyHostToDevice); // inlined
}

__attribute__((noinline)) void launch(float *data)
{
    fill<<<1, 32>>>(data); // launch
    cudaGetLastError();
}
} // namespace app

int main()
{
    float *data, host = 0;
    cudaMallocManaged(&data, 128); // template
    app::upload(data, &host);
    app::launch(data);
    return cudaDeviceSynchronize();
}
