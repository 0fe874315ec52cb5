// usage: launches COUNT alike|varied. Makes that many launches, and prints its peak resident memory in KiB.
// Varied launches use two kernels, two streams and eight shapes, and the counts of half of them seldom repeat.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

__global__ void touch(unsigned *cells, unsigned seed)
{
    cells[threadIdx.x] = seed;
}

__global__ void wander(unsigned *cells, unsigned seed)
{
    unsigned state = (seed + threadIdx.x) * 2654435761u;
    for (unsigned step = state >> 29; step; step--)
        state = state * 1664525u + 1013904223u + cells[1024 + (state >> 22)];
    if (state & 1 << 20)
        cells[state >> 22] = seed;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
    const bool varied = strcmp(argv[2], "varied") == 0;
    unsigned *cells;
    cudaStream_t streams[2];
    cudaMalloc(&cells, 2048 * sizeof *cells);
    cudaMemset(cells, 0, 2048 * sizeof *cells);
    for (cudaStream_t &stream : streams)
        cudaStreamCreate(&stream);
    for (unsigned i = 0; i < count; i++) {
        if (varied && i % 2)
            wander<<<1, 32 + i / 2 % 4 * 8, 0, streams[1]>>>(cells, i * 64);
        else
            touch<<<1, varied ? 32 + i / 2 % 4 * 8 : 32, 0, streams[0]>>>(cells, i);
    }
    const cudaError_t status = cudaDeviceSynchronize();
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
    return status != cudaSuccess;
}
