#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.inc"
#include "side.h"
#include "workloads.h"

static void (*kernel)(const float *, const float *, float *, int);
static Problem problem;
static float *arrays[3];

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

void side_prepare(const Problem *wanted)
{
    problem = *wanted;
#define WORKLOAD(name, n, dimensions, peers) kernel = strcmp(problem.kernel, #name) == 0 ? name : kernel;
    WORKLOADS(WORKLOAD)
    WORKLOAD(empty, 0, 0, 0)
    check(kernel ? cudaSuccess : cudaErrorInvalidDeviceFunction);
    for (int i = 0; i < 3; i++)
        check(cudaMalloc(&arrays[i], problem.bytes));
    check(cudaMemcpy(arrays[0], problem.a, problem.bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(arrays[1], problem.b, problem.bytes, cudaMemcpyHostToDevice));
    check(cudaMemset(arrays[2], 0, problem.bytes));
}

void side_run(void)
{
    const dim3 block(problem.block[0], problem.block[1]);
    const dim3 grid(problem.threads[0] / block.x, problem.threads[1] / block.y);
    kernel<<<grid, block>>>(arrays[0], arrays[1], arrays[2], problem.n);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
}

void side_read(float *c)
{
    check(cudaMemcpy(c, arrays[2], problem.bytes, cudaMemcpyDeviceToHost));
    for (float *array : arrays)
        check(cudaFree(array));
}
