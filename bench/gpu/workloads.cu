// Kernels that load the gpu engine in different ways: workloads KERNEL|kernels|empty [LAUNCHES]. Each prints its name
// and its mean time in microseconds, by the program's own events.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define INDEX (blockIdx.x * BLOCK + threadIdx.x)

enum { SIDE = 4096, CELLS = SIDE * SIDE, PRODUCT_SIDE = 1024, TILE = 16, BLOCK = 256, LAUNCHES = 10 };

__global__ void scatter(unsigned *indices)
{
    indices[INDEX] = INDEX * 2654435761u % CELLS;
}

// Only indices steer these, so their twins run dry.

__global__ void product(const float *a, const float *b, float *c)
{
    const int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < PRODUCT_SIDE; k++)
        sum += a[row * PRODUCT_SIDE + k] * b[k * PRODUCT_SIDE + column];
    c[row * PRODUCT_SIDE + column] = sum;
}

__global__ void stencil(const float *in, float *out)
{
    if (INDEX >= SIDE && INDEX < CELLS - SIDE)
        out[INDEX] = (in[INDEX - SIDE] + in[INDEX - 1] + in[INDEX + 1] + in[INDEX + SIDE]) / 4;
}

__global__ void rows(const float *in, float *out)
{
    for (int k = 0; k < SIDE; k++)
        out[INDEX] += in[INDEX * SIDE + k];
}

__global__ void columns(const float *in, float *out)
{
    for (int k = 0; k < SIDE; k++)
        out[INDEX] += in[k * SIDE + INDEX];
}

__global__ void scale(const float *in, float *out)
{
    out[INDEX] += 2 * in[INDEX];
}

// Data steer these, so their twins are rehearsed.

__global__ void gather(const unsigned *indices, const float *in, float *out)
{
    out[INDEX] += in[indices[INDEX]];
}

// All that it reads fits in the L2 cache.
__global__ void chase(const unsigned *indices, float *out)
{
    unsigned at = INDEX;
    for (int step = 0; step < 32; step++)
        at = (indices[at] + step) % (CELLS / 8);
    out[INDEX] = at;
}

// Its counts differ from launch to launch.
__global__ void decay(float *values)
{
    if (values[INDEX] > 1e-9f * INDEX)
        values[INDEX] *= 0.9f;
}

__global__ void empty()
{
}

static const char *chosen;

template <typename Launch> static void repeat(const char *name, int launches, Launch launch)
{
    if (strcmp(chosen, name) != 0 && (strcmp(chosen, "kernels") != 0 || strcmp(name, "empty") == 0))
        return;
    cudaEvent_t start, end;
    float milliseconds;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    launch();
    cudaEventRecord(start);
    for (int i = 1; i < launches; i++)
        launch();
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&milliseconds, start, end);
    printf("%s %.2f\n", name, 1000 * milliseconds / (launches - 1));
}

static void run_kernels()
{
    float *in, *out;
    unsigned *indices;
    cudaMalloc(&in, CELLS * sizeof *in);
    cudaMalloc(&out, CELLS * sizeof *out);
    cudaMalloc(&indices, CELLS * sizeof *indices);
    cudaMemset(in, 0x3c, CELLS * sizeof *in);
    cudaMemset(out, 0x3c, CELLS * sizeof *out);
    scatter<<<CELLS / BLOCK, BLOCK>>>(indices);
    const dim3 tiles(PRODUCT_SIDE / TILE, PRODUCT_SIDE / TILE);
    repeat("product", LAUNCHES, [&] { product<<<tiles, dim3(TILE, TILE)>>>(in, in, out); });
    repeat("stencil", LAUNCHES, [&] { stencil<<<CELLS / BLOCK, BLOCK>>>(in, out); });
    repeat("rows", LAUNCHES, [&] { rows<<<SIDE / BLOCK, BLOCK>>>(in, out); });
    repeat("columns", LAUNCHES, [&] { columns<<<SIDE / BLOCK, BLOCK>>>(in, out); });
    repeat("scale", LAUNCHES, [&] { scale<<<CELLS / BLOCK, BLOCK>>>(in, out); });
    repeat("gather", LAUNCHES, [&] { gather<<<CELLS / BLOCK, BLOCK>>>(indices, in, out); });
    repeat("chase", LAUNCHES, [&] { chase<<<CELLS / 64 / BLOCK, BLOCK>>>(indices, out); });
    repeat("decay", LAUNCHES, [&] { decay<<<CELLS / BLOCK, BLOCK>>>(in); });
}

static void run_empty(int launches)
{
    repeat("empty", launches, [] { empty<<<1, 1>>>(); });
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("kilobytes %ld\n", usage.ru_maxrss);
}

int main(int argc, char **argv)
{
    chosen = argc > 1 ? argv[1] : "kernels";
    if (strcmp(chosen, "empty") == 0)
        run_empty(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 100000);
    else
        run_kernels();
    const cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess)
        fprintf(stderr, "workloads: %s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}
