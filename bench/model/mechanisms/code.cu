/* What ptxas and the front end add: long code, spills, calls, asynchronous copies, and waits across the grid. */
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <vector>

#include "cases.h"

template <int STEPS> __global__ void long_code(unsigned *out, unsigned p, int count)
{
    unsigned a = threadIdx.x, b = p;
    float x = a, y = b;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            a = a * a + (step + 1);
            b = (b ^ a) | (step & b);
            x = x * x + step;
            y = y * y - step;
        }
    }
    out[thread_index()] = a + b + x + y;
}

template <int VALUES, int BLOCKS> __global__ void __launch_bounds__(256, BLOCKS) spilling(float *out, int count)
{
    float x[VALUES], sum = 0;
    for (int v = 0; v < VALUES; v++)
        x[v] = threadIdx.x + v;
#pragma unroll 1
    for (int i = 0; i < count; i++)
        for (int round = 0; round < 2; round++)
            for (int v = 0; v < VALUES; v++)
                x[v] = x[v] * 0.5f + x[(v + 7) % VALUES];
    for (int v = 0; v < VALUES; v++)
        sum += x[v];
    out[thread_index()] = sum;
}

__device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__global__ void recursion(int *out, int depth, int mask)
{
    out[thread_index()] = fibonacci(depth + (threadIdx.x & mask));
}

__global__ void packed_halves(half2 *out, int count)
{
    half2 x = __float2half2_rn(threadIdx.x), y = __float2half2_rn(0.5f), z = y;
    for (int i = 0; i < count; i++) {
        x = __hfma2(x, y, y);
        z = __hfma2(z, y, z);
    }
    out[thread_index()] = x + z;
}

/* Each thread has SIDE by SIDE results. */
template <int SIDE, bool ASYNC>
__global__ void __launch_bounds__(256) product_in_registers(float *c, const float *a, const float *b, int n)
{
    constexpr int TILE = 16 * SIDE, DEPTH = 16;
    __shared__ __align__(16) float left[2][DEPTH][TILE], right[2][DEPTH][TILE];
    const int x = threadIdx.x % 16, y = threadIdx.x / 16;
    const auto fetch = [&](int k) {
        for (int part = 0; part < SIDE; part += 4) {
            float4 *to[] = {(float4 *)&left[k / DEPTH & 1][y][part * 16 + x * 4],
                            (float4 *)&right[k / DEPTH & 1][y][part * 16 + x * 4]};
            const float *from[] = {a + blockIdx.y * TILE, b + blockIdx.x * TILE};
            for (int side = 0; side < 2; side++) {
                const float4 *source = (const float4 *)(from[side] + (k + y) * n + part * 16 + x * 4);
                if (ASYNC)
                    __pipeline_memcpy_async(to[side], source, 16);
                else
                    *to[side] = *source;
            }
        }
        if (ASYNC)
            __pipeline_commit();
    };
    float sum[SIDE][SIDE] = {};
    fetch(0);
    for (int k = 0; k < 256; k += DEPTH) {
        if (ASYNC)
            __pipeline_wait_prior(0);
        __syncthreads();
        fetch(k + DEPTH);
        for (int i = 0; i < DEPTH; i++)
            for (int row = 0; row < SIDE; row++)
                for (int column = 0; column < SIDE; column++)
                    sum[row][column] += left[k / DEPTH & 1][i][row / 4 * 64 + y * 4 + row % 4] *
                                        right[k / DEPTH & 1][i][column / 4 * 64 + x * 4 + column % 4];
    }
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            c[(blockIdx.y * TILE + row * 16 + y) * n + blockIdx.x * TILE + column * 16 + x] = sum[row][column];
}

__global__ void across_the_grid(float *out, int count)
{
    for (int i = 0; i < count; i++) {
        out[thread_index()] += i;
        cooperative_groups::this_grid().sync();
    }
}

__global__ void raise_by_swapping(int *bins, unsigned mask)
{
    int *bin = &bins[scramble(thread_index()) & mask];
    for (int seen = *bin, was = seen + 1; seen != was;) {
        was = seen;
        seen = atomicCAS(bin, was, was + 1);
    }
}

__global__ void specialised(float *out, int count)
{
    float x = threadIdx.x;
    for (int i = 0; i < count; i++) {
        if (threadIdx.x < 64)
            x = logf(x + 2) + expf(-x);
        else
            x = tanhf(x) + 1 / (x + 3);
        __syncthreads();
    }
    out[thread_index()] = x;
}

__global__ void triangle(float *out, const float *in)
{
    float sum = 0;
    for (unsigned i = 0; i < thread_index() / 32; i++)
        sum += sqrtf(in[i] + threadIdx.x);
    out[thread_index()] = sum;
}

template <int STREAMS> __global__ void many_streams(float *out, const float *in, unsigned count)
{
    float values[STREAMS], sum = 0;
    for (int s = 0; s < STREAMS; s++)
        sum += values[s] = in[s * count + thread_index()];
    for (int s = 0; s < STREAMS; s++)
        out[s * count + thread_index() + s % 3] = values[s] / sum;
}

__global__ void read_once(float *out, const float4 *in)
{
    if (in[thread_index()].x < 0)
        *out = 1;
}

/* What a copy from the host, or a fill, leaves in L2. */
static void arrival_cases(Buffers buffers)
{
    static const std::vector<float> host(64 * MIB / 4, 1);
    for (unsigned mib : {1, 4, 16, 64}) {
        cool();
        cudaMemcpy(buffers.b, host.data(), mib * MIB, cudaMemcpyHostToDevice);
        run(label("arrival/copied %u MiB", mib), read_once, {mib * 256, 256}, buffers.out, (float4 *)buffers.b);
        cool();
        cudaMemset(buffers.out, 0, mib * MIB);
        run(label("arrival/filled %u MiB", mib), read_once, {mib * 256, 256}, buffers.out, (float4 *)buffers.out);
    }
}

template <int STEPS> static void long_code_cases(unsigned *out)
{
    run(label("code/%d instructions once, one warp", 4 * STEPS), long_code<STEPS>, {1, 32}, out, 3, 1);
    run(label("code/%d instructions once", 4 * STEPS), long_code<STEPS>, {SMS, 128}, out, 3, 1);
    run(label("code/%d instructions, one warp", 4 * STEPS), long_code<STEPS>, {1, 32}, out, 3, 16384 / STEPS);
    run(label("code/%d instructions, few warps", 4 * STEPS), long_code<STEPS>, {SMS, 128}, out, 3, 16384 / STEPS);
    run(label("code/%d instructions, many blocks", 4 * STEPS), long_code<STEPS>, {SMS * 16384 / STEPS, 128}, out, 3, 1);
}

static void all_cases(Buffers buffers)
{
    float *out = buffers.out;
    long_code_cases<128>((unsigned *)out);
    long_code_cases<1024>((unsigned *)out);
    long_code_cases<4096>((unsigned *)out);
    for (unsigned blocks : {1 * SMS, 8 * SMS}) {
        run(label("spill/none, %u blocks", blocks), spilling<64, 1>, {blocks, 256}, out, 16);
        run(label("spill/some, %u blocks", blocks), spilling<64, 4>, {blocks, 256}, out, 16);
        run(label("spill/most, %u blocks", blocks), spilling<64, 8>, {blocks, 256}, out, 16);
        run(label("code/recursion, %u blocks", blocks), recursion, {blocks, 128}, (int *)out, 10, 0);
        run(label("code/uneven recursion, %u blocks", blocks), recursion, {blocks, 128}, (int *)out, 6, 3);
        run(label("code/halves, %u blocks", blocks), packed_halves, {blocks, 256}, (half2 *)out, 1024);
        run(label("code/specialised warps, %u blocks", blocks), specialised, {blocks, 128}, out, 128);
        run(label("tail/triangle, %u blocks", blocks), triangle, {blocks, 32}, out, buffers.a);
    }
    for (unsigned n : {512, 2048}) {
        run(label("product/registers 4, %u", n), product_in_registers<4, false>, {dim3(n / 64, n / 64), 256}, out,
            buffers.a, buffers.b, n);
        run(label("product/registers 8, %u", n), product_in_registers<8, false>, {dim3(n / 128, n / 128), 256}, out,
            buffers.a, buffers.b, n);
        run(label("product/copied ahead, %u", n), product_in_registers<4, true>, {dim3(n / 64, n / 64), 256}, out,
            buffers.a, buffers.b, n);
        run(label("stream/19 arrays of %u Ki", n / 2), many_streams<19>, {2 * n, 256}, out, buffers.a, 512 * n);
    }
    for (unsigned bins : {256, 65536})
        run(label("atomic/swaps on %u bins", bins), raise_by_swapping, {64, 256}, (int *)out, bins - 1);
    for (unsigned blocks : {8, 64}) {
        int count = 32;
        void *arguments[] = {&out, &count};
        announce(label("code/grid barrier of %u", blocks), (void *)across_the_grid, {blocks, 128});
        cudaLaunchCooperativeKernel((void *)across_the_grid, blocks, 128, arguments);
    }
    arrival_cases(buffers);
}

static const Group group("code", all_cases);
