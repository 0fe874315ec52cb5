/* Counting bytes. Atomics on one address queue, so each rung keeps more of them close to home. */
#include "ladder.h"

#include <algorithm>

constexpr int THREADS = 256, BINS = 256, MOST_BLOCKS = 528;

/* Every thread of the GPU goes to the same 256 words. */
__global__ void count_in_global(const unsigned char *bytes, unsigned *counts)
{
    atomicAdd(&counts[bytes[blockIdx.x * THREADS + threadIdx.x]], 1);
}

__device__ void clear(unsigned *own)
{
    own[threadIdx.x] = 0;
    __syncthreads();
}

__device__ void add_up(const unsigned *own, unsigned *counts)
{
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

/* A block counts in its own table, and adds that at the end. Now a warp waits for 32 bytes at a time. */
__global__ void count_in_shared(int n, const unsigned char *bytes, unsigned *counts)
{
    __shared__ unsigned own[BINS];
    clear(own);
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS)
        atomicAdd(&own[bytes[i]], 1);
    add_up(own, counts);
}

__global__ void count_in_fours(int n, const uchar4 *fours, unsigned *counts)
{
    __shared__ unsigned own[BINS];
    clear(own);
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n / 4; i += gridDim.x * THREADS) {
        const uchar4 four = fours[i];
        for (const unsigned char byte : {four.x, four.y, four.z, four.w})
            atomicAdd(&own[byte], 1);
    }
    add_up(own, counts);
}

template <typename Launch> void counting_rung(const char *name, const std::vector<unsigned> &expected, Launch launch)
{
    std::vector<unsigned> found(BINS);
    unsigned *counts;
    float microseconds = 0;
    CHECK(cudaMalloc(&counts, BINS * sizeof *counts));
    for (int run = 0; run < 2; run++) { /* the first also loads code */
        CHECK(cudaMemset(counts, 0, BINS * sizeof *counts));
        microseconds = microseconds_of([&] { launch(counts); });
    }
    CHECK(cudaMemcpy(found.data(), counts, BINS * sizeof *counts, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(counts));
    if (found != expected) {
        fprintf(stderr, "%s: the counts are wrong\n", name);
        exit(1);
    }
    print_rung(name, microseconds);
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 1 << 23, THREADS, 1 << 30), blocks = std::min(n / THREADS, MOST_BLOCKS);
    std::vector<unsigned char> values(n);
    std::vector<unsigned> expected(BINS);
    for (unsigned char &value : values)
        expected[value = rand() % BINS]++;

    unsigned char *bytes;
    CHECK(cudaMalloc(&bytes, n));
    CHECK(cudaMemcpy(bytes, values.data(), n, cudaMemcpyHostToDevice));
    counting_rung("global atomics", expected,
                  [&](unsigned *counts) { count_in_global<<<n / THREADS, THREADS>>>(bytes, counts); });
    counting_rung("a table for each block", expected,
                  [&](unsigned *counts) { count_in_shared<<<blocks, THREADS>>>(n, bytes, counts); });
    counting_rung("four bytes at a time", expected,
                  [&](unsigned *counts) { count_in_fours<<<blocks, THREADS>>>(n, (const uchar4 *)bytes, counts); });
    CHECK(cudaFree(bytes));
}
