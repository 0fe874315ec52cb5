// A program before a change. ../new/app.cu is the same one after it, in another checkout.
enum { SIDE = 512, TILE = 32 };

namespace
{

__global__ void scale(float *data)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

} // namespace

template <int BLOCK> __global__ void fill(float *data)
{
    data[blockIdx.x * BLOCK + threadIdx.x] = 1;
}

__global__ void transpose(const float *in, float *out)
{
    __shared__ float tile[TILE][TILE];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * TILE + threadIdx.y) * SIDE + blockIdx.x * TILE + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * TILE + threadIdx.y) * SIDE + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void gather(const float *in, float *out)
{
    const int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    const float first = in[x * SIDE + y];
    const float second = in[(SIDE - 1 - x) * SIDE + y];
    out[y * SIDE + x] = first + second;
}

__global__ void multiply(const float *a, const float *b, float *c, int n)
{
    const int column = blockIdx.x * TILE + threadIdx.y, row = blockIdx.y * TILE + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void drain(float *data, int *next, int count)
{
    for (int i = atomicAdd(next, 1); i < count; i = atomicAdd(next, 1))
        data[i] += 1;
}

template <typename Body> __global__ void each(Body body)
{
    body(blockIdx.x * blockDim.x + threadIdx.x);
}

void lambdas(float *data, int count)
{
    each<<<count / 256, 256>>>([=] __device__(int i) { data[i] = 1; });
    each<<<count / 256, 256>>>([=] __device__(int i) { data[i] = sqrtf(data[i]) / (data[i] + 3); });
}

#include "../scenes.cuh"
