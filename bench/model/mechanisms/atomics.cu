/* Atomics on global and shared memory, from one address to many. */
#include "cases.h"

template <typename T> __global__ void count_global(T *bins, unsigned mask, int count)
{
    for (int i = 0; i < count; i++)
        atomicAdd(&bins[scramble(thread_index() * count + i) & mask], (T)(1 + (threadIdx.x & 1)));
}

template <typename T> __global__ void add_to_one(T *total, const T *in)
{
    atomicAdd(total, in[thread_index()]);
}

__global__ void add_by_lane(float *out, unsigned mask, unsigned lane_mask, int count)
{
    for (int i = 0; i < count; i++)
        if (!(threadIdx.x & lane_mask))
            atomicAdd(&out[thread_index() & mask], 1.f);
}

__global__ void take_tickets(unsigned *counter, unsigned *out, int count)
{
    for (int i = 0; i < count; i++)
        out[atomicAdd(counter, 1) & 0xfffff] = i;
}

template <typename T> __global__ void count_shared(T *out, unsigned mask, int count)
{
    __shared__ T bins[1024];
    for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x)
        bins[i] = 0;
    __syncthreads();
    for (int i = 0; i < count; i++)
        atomicAdd(&bins[scramble(thread_index() * count + i) & mask], (T)(1 + (threadIdx.x & 1)));
    __syncthreads();
    out[thread_index()] = bins[threadIdx.x];
}

__global__ void count_shared_ones(unsigned *out, unsigned mask, int count)
{
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = 0; i < count; i++)
        atomicAdd(&bins[scramble(thread_index() * count + i) & mask], 1);
    __syncthreads();
    out[thread_index()] = bins[threadIdx.x];
}

static void all_cases(Buffers buffers)
{
    float *out = buffers.out;
    unsigned *words = (unsigned *)buffers.out;
    const Shape full = {8 * SMS, 256};
    for (unsigned bins : {1, 8, 32, 256, 4096, 1 << 18, 1 << 25}) {
        const int count = bins < 256 ? 1 : 4;
        run(label("atomic/%u int bins", bins), count_global<unsigned>, full, words, bins - 1, count);
        run(label("atomic/%u float bins", bins), count_global<float>, full, out, bins - 1, count);
        if (bins < 1 << 25)
            run(label("atomic/%u double bins", bins), count_global<double>, full, (double *)out, bins - 1, count);
    }
    run("atomic/one int", add_to_one<unsigned>, {4096, 256}, words, (unsigned *)buffers.a);
    run("atomic/one float", add_to_one<float>, {1024, 256}, out, buffers.a);
    run("atomic/one double", add_to_one<double>, {1024, 256}, (double *)out, (double *)buffers.a);
    for (unsigned bins : {32, 1024, 1 << 20})
        run(label("atomic/%u consecutive", bins), add_by_lane, full, out, bins - 1, 0, 16);
    run("atomic/a lane of each warp", add_by_lane, full, out, 0, 31, 8);
    run("atomic/tickets", take_tickets, full, words, words + 1024, 4);
    run("atomic/tickets, one warp", take_tickets, {1, 32}, words, words + 1024, 256);
    for (unsigned bins : {1, 8, 64, 1024}) {
        run(label("shared atomic/%u int bins", bins), count_shared<unsigned>, full, words, bins - 1, 32);
        run(label("shared atomic/%u float bins", bins), count_shared<float>, full, out, bins - 1, 8);
        run(label("shared atomic/%u int bins, one warp", bins), count_shared<unsigned>, {1, 32}, words, bins - 1, 512);
        run(label("shared atomic/%u float bins, one warp", bins), count_shared<float>, {1, 32}, out, bins - 1, 128);
        run(label("shared atomic/%u counters", bins), count_shared_ones, full, words, (bins - 1) & 255, 32);
    }
}

static const Group group("atomics", all_cases);
