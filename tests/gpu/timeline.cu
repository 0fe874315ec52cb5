// One of each thing that the timeline shows.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 1 << 20, BYTES = WORDS * sizeof(int), BLOCK = 256, GRID = WORDS / BLOCK };

template <int STEP> __global__ void add(int *words)
{
    words[blockIdx.x * BLOCK + threadIdx.x] += STEP;
}

int main()
{
    nvtxRangePushA("all");
    int *pageable = (int *)calloc(WORDS, sizeof(int)), *pinned, *device, *managed;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&device, BYTES);
    cudaMallocHost(&pinned, BYTES);
    cudaMemcpy(device, pageable, BYTES, cudaMemcpyHostToDevice);
    add<1><<<GRID, BLOCK>>>(device);

    nvtxRangePushA("step");
    cudaMemsetAsync(device, 0, BYTES / 2, stream);
    add<2><<<GRID, BLOCK, 0, stream>>>(device);
    cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    nvtxRangePop();

    cudaProfilerStop();
    add<3><<<GRID, BLOCK>>>(device);
    cudaMemcpy(pageable, device, BYTES, cudaMemcpyDeviceToHost);
    cudaProfilerStart();

    cudaMallocManaged(&managed, BYTES);
    for (int i = 0; i < WORDS; i++)
        managed[i] = i;
    add<4><<<GRID, BLOCK>>>(managed);
    cudaDeviceSynchronize();
    printf("%d %d %d\n", pinned[WORDS - 1], pageable[WORDS - 1], managed[WORDS - 1]);
    cudaFree(managed);
    cudaFree(device);
    cudaFreeHost(pinned);
    return cudaGetLastError() != cudaSuccess;
}
