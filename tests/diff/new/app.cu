// ../old/app.cu after a change, and in another checkout:
// - every line has moved
// - transpose pads its tile, multiply is tiled, and gather silences one finding and gains one
// - there is a new lambda before the others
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
    __shared__ float tile[TILE][TILE + 1];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * TILE + threadIdx.y) * SIDE + blockIdx.x * TILE + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * TILE + threadIdx.y) * SIDE + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void gather(const float *in, float *out)
{
    const int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    const float first = in[x * SIDE + y];
    const float second = in[(SIDE - 1 - x) * SIDE + y]; // lanewise: ignore
    out[x * SIDE + y] = first + second;
}

__global__ void multiply(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    const int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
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
    each<<<1, 32>>>([=] __device__(int i) { data[i] = (float)(i * i); });
    each<<<count / 256, 256>>>([=] __device__(int i) { data[i] = 1; });
    each<<<count / 256, 256>>>([=] __device__(int i) { data[i] = sqrtf(data[i]) / (data[i] + 3); });
}

#include "../scenes.cuh"
