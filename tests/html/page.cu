// A program with a little of everything that the page shows, and with text that must stay text.
#include <cstdlib>

#include <nvtx3/nvToolsExt.h>

enum { SIDE = 1024, TILE = 32, STEPS = 200 };

__global__ void columns(const float *in, float *out)
{
    const int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    out[x * SIDE + y] = 2 * in[y * SIDE + x]; // </script><img src=x onerror="window.owned=1"><!--<script>
}

__global__ void tiles(const float *in, float *out)
{
    __shared__ float tile[TILE][TILE];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * TILE + threadIdx.y) * SIDE + blockIdx.x * TILE + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * TILE + threadIdx.y) * SIDE + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

// Shared atomics take a pass for each lane, also on one word; and only some lanes take part.
__global__ void tally(int *out)
{
    __shared__ int sums[2];
    if (threadIdx.x < 2)
        sums[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x % 3)
        atomicAdd(&sums[threadIdx.x % 2], threadIdx.x);
    __syncthreads();
    out[threadIdx.x] = sums[threadIdx.x % 2];
}

struct script {
};

template <typename Tag> __global__ void step(float *data)
{
    data[threadIdx.x] += 1;
}

int main()
{
    const size_t bytes = SIDE * SIDE * sizeof(float);
    float *host = (float *)calloc(1, bytes), *in, *out;
    cudaStream_t stream;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaStreamCreate(&stream);
    nvtxRangePushA("</script><b>range</b>");
    cudaMemcpy(in, host, bytes, cudaMemcpyHostToDevice);
    const dim3 grid(SIDE / TILE, SIDE / TILE), block(TILE, TILE);
    columns<<<grid, block>>>(in, out);
    tiles<<<grid, block>>>(in, out);
    tally<<<1, 32>>>((int *)out);
    nvtxRangePushA("steps");
    for (int i = 0; i < STEPS; i++)
        step<script><<<1, 32 + 32 * (i % 2), 0, stream>>>(out);
    nvtxRangePop();
    cudaMemcpy(host, out, bytes, cudaMemcpyDeviceToHost);
    nvtxRangePop();
    free(host);
    return cudaDeviceSynchronize() != cudaSuccess;
}
