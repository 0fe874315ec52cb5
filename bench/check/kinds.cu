// kinds [NAME]: runs one kind of kernel that strains the checker in its own way, or lists them. All are correct.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_pipeline.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 256, WARP = 32, ROUNDS = 16, BLOCKS = 1024, COUNT = BLOCKS * ROUNDS * THREADS, LAUNCHES = 4 };

#define INDEX (blockIdx.x * THREADS + threadIdx.x)
#define ITEM(round) ((blockIdx.x * ROUNDS + (round)) * THREADS + threadIdx.x)
#define LANE (threadIdx.x % WARP)

__device__ unsigned scrambled(unsigned index)
{
    index *= 2654435761u;
    return index ^ index >> 15;
}

__global__ void fill(float *in, float *)
{
    for (int round = 0; round < ROUNDS; round++)
        in[ITEM(round)] = scrambled(ITEM(round)) % 1000;
}

__global__ void warp_tiles(float *in, float *out)
{
    __shared__ float tile[THREADS];
    float sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        tile[threadIdx.x] = in[ITEM(round)];
        __syncwarp();
        for (int k = 0; k < WARP; k++)
            sum = sum * 0.5f + tile[threadIdx.x - LANE + k];
        __syncwarp();
    }
    out[INDEX] = sum;
}

__global__ void warp_sums(float *in, float *out)
{
    __shared__ float sums[THREADS];
    float total = 0;
    for (int round = 0; round < ROUNDS; round++) {
        sums[threadIdx.x] = in[ITEM(round)];
        for (int step = WARP / 2; step; step /= 2) {
            __syncwarp();
            if (LANE < step)
                sums[threadIdx.x] += sums[threadIdx.x + step];
        }
        __syncwarp();
        total += sums[threadIdx.x - LANE];
        __syncwarp();
    }
    out[INDEX] = total;
}

__global__ void block_scan(float *in, float *out)
{
    __shared__ float sums[THREADS];
    for (int round = 0; round < ROUNDS; round++) {
        sums[threadIdx.x] = in[ITEM(round)];
        for (int step = 1; step < THREADS; step *= 2) {
            __syncthreads();
            const float before = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
            __syncthreads();
            sums[threadIdx.x] += before;
        }
        out[ITEM(round)] = sums[threadIdx.x];
    }
}

__global__ void bitonic_sort(float *in, float *out)
{
    __shared__ float keys[THREADS];
    keys[threadIdx.x] = in[INDEX];
    for (unsigned size = 2; size <= THREADS; size *= 2)
        for (unsigned step = size / 2; step; step /= 2) {
            __syncthreads();
            const unsigned other = threadIdx.x ^ step;
            if (other > threadIdx.x && (keys[threadIdx.x] > keys[other]) == !(threadIdx.x & size)) {
                const float own = keys[threadIdx.x];
                keys[threadIdx.x] = keys[other];
                keys[other] = own;
            }
        }
    __syncthreads();
    out[INDEX] = keys[threadIdx.x];
}

__global__ void interleaved_sum(float *in, float *out)
{
    __shared__ float sums[THREADS];
    for (int round = 0; round < ROUNDS; round++) {
        sums[threadIdx.x] = in[ITEM(round)];
        for (unsigned step = 1; step < THREADS; step *= 2) {
            __syncthreads();
            if (threadIdx.x % (2 * step) == 0)
                sums[threadIdx.x] += sums[threadIdx.x + step];
        }
        out[ITEM(round)] = threadIdx.x ? 0 : sums[0];
        __syncthreads();
    }
}

__global__ void staged_copies(float *in, float *out)
{
    __shared__ float stages[2][THREADS];
    float sum = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        if (round < ROUNDS)
            __pipeline_memcpy_async(&stages[round % 2][threadIdx.x], &in[ITEM(round)], sizeof *in);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int k = 0; round > 0 && k < WARP; k++)
            sum += stages[(round - 1) % 2][(threadIdx.x + k) % THREADS];
        __syncthreads();
    }
    out[INDEX] = sum;
}

__global__ void barrier_object(float *in, float *out)
{
    __shared__ float tile[THREADS];
    __shared__ uint64_t word;
    auto &barrier = reinterpret_cast<cuda::barrier<cuda::thread_scope_block> &>(word);
    if (threadIdx.x == 0)
        init(&barrier, THREADS);
    __syncthreads();
    float sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        tile[threadIdx.x] = in[ITEM(round)];
        barrier.arrive_and_wait();
        for (int k = 0; k < WARP; k++)
            sum += tile[(threadIdx.x + k) % THREADS];
        barrier.arrive_and_wait();
    }
    out[INDEX] = sum;
}

__global__ void half_block_barriers(float *in, float *out)
{
    __shared__ float tile[THREADS];
    const unsigned half = threadIdx.x / (THREADS / 2);
    float sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        tile[threadIdx.x] = in[ITEM(round)];
        asm volatile("bar.sync %0, %1;" ::"r"(1 + half), "n"(THREADS / 2) : "memory");
        for (int k = 0; k < WARP; k++)
            sum += tile[half * THREADS / 2 + (threadIdx.x + k) % (THREADS / 2)];
        asm volatile("bar.sync %0, %1;" ::"r"(1 + half), "n"(THREADS / 2) : "memory");
    }
    out[INDEX] = sum;
}

__global__ void scattered_atomics(float *in, float *out)
{
    for (int round = 0; round < ROUNDS; round++)
        atomicAdd(&out[scrambled(ITEM(round)) % COUNT], in[ITEM(round)]);
}

__global__ void scattered_stores(float *in, float *out)
{
    for (int round = 0; round < ROUNDS; round++)
        out[ITEM(round) * 2654435761u % COUNT] = in[ITEM(round)];
}

// One array holds both what is read and what is written.
__global__ void red_black(float *in, float *)
{
    for (int round = 0; round < ROUNDS; round++) {
        const unsigned at = ITEM(round);
        if (at % 2 && at + 1 < COUNT)
            in[at] = (in[at - 1] + in[at + 1]) / 2;
    }
}

__global__ void local_array(float *in, float *out)
{
    float bins[WARP] = {};
    for (int round = 0; round < ROUNDS; round++)
        for (int k = 0; k < 4; k++)
            bins[(int(in[ITEM(round)]) + k) % WARP] += 1;
    out[INDEX] = bins[LANE];
}

// What it moves has never been set.
__global__ void unset_copy(float *in, float *out)
{
    __shared__ float tile[THREADS];
    for (int round = 0; round < ROUNDS; round++) {
        tile[threadIdx.x] = in[COUNT + ITEM(round)];
        __syncthreads();
        out[ITEM(round)] = tile[THREADS - 1 - threadIdx.x];
        __syncthreads();
    }
}

#define KIND(name)  \
    {               \
#name, name \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*kernel)(float *, float *);
    } kinds[] = {KIND(block_scan),        KIND(bitonic_sort),     KIND(interleaved_sum), KIND(warp_tiles),
                 KIND(warp_sums),         KIND(staged_copies),    KIND(barrier_object),  KIND(half_block_barriers),
                 KIND(scattered_atomics), KIND(scattered_stores), KIND(red_black),       KIND(local_array),
                 KIND(unset_copy)};
    for (const auto &kind : kinds) {
        if (argc < 2)
            puts(kind.name);
        if (argc < 2 || strcmp(argv[1], kind.name) != 0)
            continue;
        float *in, *out;
        cudaMalloc(&in, 2 * COUNT * sizeof *in);
        cudaMalloc(&out, COUNT * sizeof *out);
        cudaMemset(out, 0, COUNT * sizeof *out);
        fill<<<BLOCKS, THREADS>>>(in, out);
        for (int i = 0; i < LAUNCHES; i++)
            kind.kernel<<<BLOCKS, THREADS>>>(in, out);
        cudaFree(in);
        cudaFree(out);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
