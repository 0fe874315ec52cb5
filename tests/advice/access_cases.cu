// Kernels for the rules on accesses and branches. A line that must raise a finding ends with a comment of two slashes,
// an exclamation mark, the rule and words of its evidence or fix. No other line may raise one of those rules.
#include <initializer_list>
#include <stdio.h>

#define KERNEL __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

enum { THREADS = 1024, SIDE = 64, WORDS = THREADS * 64 };

struct Particle {
    float x, y, z, mass, charge;
};

// clang-format off

// Global memory

KERNEL strided(const float *in, float *out)
{
    out[INDEX] = in[INDEX * 4]; //! uncoalesced-global: The index grows by 4
}

KERNEL structs(const float *in, float *out)
{
    const Particle *particles = (const Particle *)in;
    out[INDEX] = particles[INDEX].x; //! uncoalesced-global: array of structs
}

KERNEL interleaved(const float *in, float *out)
{
    out[INDEX] = in[2 * INDEX] * in[2 * INDEX + 1]; //! uncoalesced-global: float2
}

KERNEL row_per_thread(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[INDEX * n + k]; //! uncoalesced-global: its own row or chunk of 64
    out[INDEX] = sum;
}

KERNEL x_picks_row(const float *in, float *out, int n)
{
    const int row = INDEX, column = blockIdx.y * blockDim.y + threadIdx.y;
    out[row * n + column] = in[row * n + column] + 1; //! uncoalesced-global: Swap the roles
}

KERNEL transposes(const float *in, float *out, int n)
{
    const int column = INDEX, row = blockIdx.y * blockDim.y + threadIdx.y;
    out[column * n + row] = in[row * n + column]; //! uncoalesced-global: __shared__ tile
}

KERNEL unused_y(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[INDEX * n + k]; //! uncoalesced-global: its own row
    out[INDEX] = sum;
}

KERNEL narrow_block(const float *in, float *out, int n)
{
    const int at = (blockIdx.y * blockDim.y + threadIdx.y) * n + INDEX;
    out[at] = in[at]; //! uncoalesced-global: Make blockDim.x 32 instead of 4
}

KERNEL misaligned_rows(const float *in, float *out, int n)
{
    const int at = (blockIdx.y * blockDim.y + threadIdx.y) * n + INDEX;
    out[at] = in[at + 1]; //! uncoalesced-global: middle of a sector
}

KERNEL gathers(const float *in, float *out)
{
    out[INDEX] = in[(int)(in[INDEX] * 4000)]; //! uncoalesced-global: come from data
}

KERNEL through_header(const float *in, float *out)
{
    out[INDEX] = __ldg(&in[INDEX * 8]); //! uncoalesced-global: 32 sectors a request where 4 would do
}

KERNEL two_fields(const float *in, float *out)
{
    const Particle *particles = (const Particle *)in;
    const float mass = particles[INDEX].mass; //! uncoalesced-global: array of structs
    out[INDEX] = mass * particles[INDEX].charge; //! uncoalesced-global: array of structs
}

KERNEL channels(const float *in, float *out)
{
    out[INDEX] = in[3 * INDEX] + in[3 * INDEX + 1] + in[3 * INDEX + 2]; //! uncoalesced-global: fields or channels
}

KERNEL lists(const float *in, float *out)
{
    const int first = (int)(in[INDEX] * 4000), length = 32 + first % 2;
    float sum = 0;
    for (int k = first; k < first + length; k++)
        sum += in[k]; //! uncoalesced-global: lanes share a list
    out[INDEX] = sum;
}

KERNEL long_rows(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[INDEX * n + k]; //! uncoalesced-global: each row of `in` to a warp
    out[INDEX] = sum;
}

KERNEL swap_cures_both(const float *in, float *out, int n)
{
    const int row = INDEX, column = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < 8; k++)
        sum += in[row * 8 + k] * in[k * n + column]; //! uncoalesced-global: Swap the roles
    out[row * n + column] = sum; //! uncoalesced-global: Swap the roles
}

KERNEL stencil(const float *in, float *out)
{
    const char *bytes = (const char *)in;
    out[INDEX] = in[INDEX] + in[INDEX + 1] + in[INDEX + 2] + bytes[INDEX + 1];
}

KERNEL histogram(const float *in, float *out)
{
    __shared__ float total;
    total = 0;
    __syncthreads();
    atomicAdd(&out[(int)(in[INDEX] * 4000)], 1);
    atomicAdd((int *)&total, (int)(in[INDEX] * 9));
}

// Shared memory

#define FILL_TILE                                  \
    __shared__ float tile[THREADS * 2];            \
    const unsigned t = threadIdx.x;                \
    for (int i = t; i < THREADS * 2; i += 64)      \
        tile[i] = in[i];                           \
    __syncthreads()

#define FILL_ROWS(rows, pitch)                     \
    __shared__ float tile[rows][pitch];            \
    const unsigned x = threadIdx.x, y = threadIdx.y; \
    tile[y][x] = in[y * (rows) + x];               \
    __syncthreads()

KERNEL columns_32(const float *in, float *out)
{
    FILL_ROWS(32, 32);
    out[y * 32 + x] = tile[x][y]; //! bank-conflict: `tile` from 32 to 33
}

KERNEL columns_16(const float *in, float *out)
{
    FILL_ROWS(16, 16);
    out[y * 16 + x] = tile[x][y]; //! bank-conflict: from 16 to 18
}

KERNEL columns_padded(const float *in, float *out)
{
    FILL_ROWS(32, 33);
    out[y * 32 + x] = tile[x][y];
}

KERNEL half_rows(const float *in, float *out)
{
    FILL_ROWS(16, 32); //! bank-conflict: grow to 48
    out[y * 16 + x] = tile[0][x];
}

KERNEL diagonal(const float *in, float *out)
{
    FILL_ROWS(32, 33);
    out[y * 32 + x] = tile[x][31 - x]; //! bank-conflict: by 1 element,
}

KERNEL flat_columns(const float *in, float *out)
{
    FILL_TILE;
    out[t] = tile[t % 32 * 32 + t / 32]; //! bank-conflict: grow to 33; otherwise index it with i + i / 32
}

KERNEL doubling_stride(const float *in, float *out)
{
    FILL_TILE;
    for (unsigned step = 1; step <= blockDim.x; step *= 2) {
        if (2 * step * t < 2 * blockDim.x)
            tile[2 * step * t] += tile[2 * step * t + step]; //! bank-conflict: in a reduction
        __syncthreads();
    }
    out[t] = tile[0];
}

KERNEL looks_up(const float *in, float *out)
{
    FILL_TILE;
    out[t] = tile[(int)(in[t] * 2000)]; //! bank-conflict: Padding cannot help
}

// ptxas makes one wide access of each of these.
KERNEL merged_pair(const float *in, float *out)
{
    FILL_TILE;
    out[t] = tile[2 * t] + tile[2 * t + 1];
}

KERNEL merged_three(const float *in, float *out)
{
    FILL_TILE;
    out[t] = tile[4 * t + 1] + tile[4 * t + 2] + tile[4 * t + 3];
}

KERNEL merged_stores(const float *in, float *out)
{
    __shared__ float tile[THREADS];
    for (int k = 0; k < 4; k++)
        tile[4 * threadIdx.x + k] = in[threadIdx.x] + k;
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x];
}

KERNEL merged_with_conflict(const float *in, float *out)
{
    FILL_TILE;
    out[t] = tile[8 * t] + tile[8 * t + 1]; //! bank-conflict: 8 passes through the banks a request where 2 would do
}

// These it cannot merge: the pair is not aligned, its alignment is not known, or a barrier lies between.
KERNEL unmerged(const float *in, float *out, int two)
{
    FILL_TILE;
    float sum = tile[2 * t + 201] * tile[2 * t + 202]; //! bank-conflict: 8 bytes apart
    sum += tile[two * t] * tile[two * t + 1]; //! bank-conflict: 8 bytes apart
    sum += tile[2 * t + 400]; //! bank-conflict: 8 bytes apart
    __syncthreads();
    out[t] = sum * tile[2 * t + 401]; //! bank-conflict: 8 bytes apart
}

// Branches

template <int STEPS> __device__ float work(float v, float k)
{
#pragma unroll
    for (int i = 0; i < STEPS; i++)
        v = fmaf(v, v, k);
    return v;
}

// Not like `work`, so that the compiler cannot share code between the two.
__device__ float other_work(float v)
{
#pragma unroll
    for (int i = 0; i < 16; i++)
        v = fmaxf(v * v, 0.5f);
    return v;
}

__device__ __noinline__ float called(float v)
{
    return work<64>(v, 0.1f);
}

KERNEL odd_and_even(const float *in, float *out)
{
    float v = in[INDEX];
    if (threadIdx.x % 2) //! divergence: thread's index
        v = work<32>(v, 0.1f);
    else
        v = other_work(v);
    out[INDEX] = v;
}

KERNEL half_warps(const float *in, float *out)
{
    float v = in[INDEX];
    if (threadIdx.x % 32 < 16) //! divergence: 16 of 32 lanes
        v = work<32>(v, 0.1f);
    else
        v = other_work(v);
    out[INDEX] = v;
}

KERNEL by_data(const float *in, float *out)
{
    if (INDEX >= THREADS - 5)
        return;
    float v = in[INDEX];
    if (v < 0.25f) //! divergence: each thread's data
        v = called(v);
    out[INDEX] = v;
}

KERNEL uneven_loop(const float *in, float *out)
{
    float v = in[INDEX];
    const int steps = (int)(v * 100);
    for (int i = 0; i < steps; i++) //! divergence: leave the loop
        v = work<4>(v, 0.1f);
    out[INDEX] = v;
}

KERNEL branch_in_even_loop(const float *in, float *out, int n)
{
    float v = in[INDEX];
    for (int i = 0; i < n; i++)
        if ((threadIdx.x + i) % 4 == 0) //! divergence: 8 of 32 lanes
            v = work<24>(v, 0.1f);
    out[INDEX] = v;
}

KERNEL chooses(const float *in, float *out)
{
    float v = in[INDEX];
    switch (threadIdx.x % 4) { //! divergence: thread's index
    case 0: v = work<30>(v, 0.1f); break;
    case 1: v = work<32>(v + 1, -0.2f); break;
    case 2: v = work<34>(v + 2, -0.3f); break;
    default: v = work<36>(v + 3, -0.4f);
    }
    out[INDEX] = v;
}

KERNEL in_math_library(const float *in, float *out)
{
    out[INDEX] = tanh(1.2 * in[INDEX]); //! divergence: inside a function
}

KERNEL by_warp(const float *in, float *out)
{
    out[INDEX] = threadIdx.x / 32 % 2 ? work<32>(in[INDEX], 0.1f) : other_work(in[INDEX]);
}

KERNEL predicated(const float *in, float *out, int n)
{
    float v = in[INDEX];
    for (int i = 0; i < n; i++) {
        if ((threadIdx.x + i) & 1)
            out[INDEX] = v = work<5>(v, 0.1f);
        __syncthreads();
    }
}

KERNEL bounds_check(const float *in, float *out, int n)
{
    if (INDEX < n)
        out[INDEX] = work<64>(in[INDEX], 0.1f);
}

KERNEL loop_tail(const float *in, float *out, int n)
{
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += 32)
        sum += work<16>(in[i], 0.1f);
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        sum += work<16>(in[i], 0.2f);
    out[INDEX] = sum;
}

KERNEL lone_loop(const float *in, float *out, int n)
{
    if (threadIdx.x == 0) { //! divergence: One thread runs a loop
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += in[i];
        out[blockIdx.x] = sum;
    }
}

KERNEL leader(const float *in, float *out)
{
    if (threadIdx.x % 32 == 0)
        out[INDEX] = work<64>(in[INDEX], 0.1f);
}

// clang-format on

int main()
{
    float *in, *out;
    if (cudaMallocManaged(&in, WORDS * sizeof *in) || cudaMalloc(&out, WORDS * sizeof *out))
        return 1;
    for (unsigned i = 0; i < WORDS; i++)
        in[i] = (float)(i * i * 2654435761u >> 22) / 1024;

    for (auto kernel :
         {strided, channels, lists, structs, two_fields, interleaved, gathers, through_header, stencil, histogram,
          odd_and_even, half_warps, by_data, uneven_loop, chooses, in_math_library, by_warp, leader})
        kernel<<<THREADS / 128, 128>>>(in, out);
    for (auto kernel : {row_per_thread, lone_loop, branch_in_even_loop, predicated})
        kernel<<<THREADS / 128, 128>>>(in, out, SIDE);
    for (auto kernel :
         {flat_columns, doubling_stride, looks_up, merged_pair, merged_three, merged_stores, merged_with_conflict})
        kernel<<<1, 64>>>(in, out);
    long_rows<<<2, 128>>>(in, out, 256);
    swap_cures_both<<<dim3(SIDE / 16, SIDE / 16), dim3(16, 16)>>>(in, out, SIDE);
    unmerged<<<1, 64>>>(in, out, 2);
    x_picks_row<<<dim3(SIDE / 16, SIDE / 16), dim3(16, 16)>>>(in, out, SIDE);
    transposes<<<dim3(SIDE / 32, SIDE / 8), dim3(32, 8)>>>(in, out, SIDE);
    unused_y<<<2, dim3(32, 8)>>>(in, out, SIDE);
    narrow_block<<<dim3(SIDE / 4, SIDE / 16), dim3(4, 16)>>>(in, out, SIDE);
    misaligned_rows<<<dim3(SIDE / 8, SIDE / 8), dim3(8, 8)>>>(in, out, SIDE);
    for (auto kernel : {columns_32, columns_padded, diagonal})
        kernel<<<1, dim3(32, 32)>>>(in, out);
    for (auto kernel : {columns_16, half_rows})
        kernel<<<1, dim3(16, 16)>>>(in, out);
    bounds_check<<<1, 64>>>(in, out, 10);
    for (int n : {40, 100})
        loop_tail<<<1, 32>>>(in, out, n);

    const cudaError_t error = cudaDeviceSynchronize();
    if (error)
        fprintf(stderr, "%s\n", cudaGetErrorName(error));
    return error != cudaSuccess;
}
